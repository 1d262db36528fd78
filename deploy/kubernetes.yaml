# Two replicas of the decision API on PostgreSQL, at https://aura:8700. First make what they read:
#
#   kubectl create configmap aura-contract --from-file=policy.wasm --from-file=aura.pub
#   kubectl create secret generic aura --from-env-file=aura.env    # AURA_STORE, AURA_TOKEN, AURA_ADMIN_TOKEN
#   kubectl create secret tls aura-tls --cert=tls.crt --key=tls.key
apiVersion: apps/v1
kind: Deployment
metadata:
  name: aura
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0 }
  selector:
    matchLabels: { app: aura }
  template:
    metadata:
      labels: { app: aura }
    spec:
      automountServiceAccountToken: false
      # Otherwise the Service below would add variables that begin with AURA_.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: aura
          image: aura-sidecar:0.1.0 # Wherever you pushed it.
          args:
            - serve
            - /etc/aura/contract/policy.wasm
            - --trust=/etc/aura/contract/aura.pub
            - --listen=0.0.0.0:8700
            - --tls-cert=/etc/aura/tls/tls.crt
            - --tls-key=/etc/aura/tls/tls.key
          envFrom:
            - secretRef: { name: aura }
          ports:
            - { name: https, containerPort: 8700 }
          # A new version takes in the ledger before it listens.
          startupProbe:
            httpGet: { path: /healthz, port: https, scheme: HTTPS }
            periodSeconds: 2
            failureThreshold: 900
          livenessProbe:
            httpGet: { path: /healthz, port: https, scheme: HTTPS }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: https, scheme: HTTPS }
            timeoutSeconds: 5
          # Requests go on arriving until the pod has left the Service.
          lifecycle:
            preStop:
              sleep: { seconds: 5 }
          resources:
            requests: { cpu: 100m, memory: 256Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: contract, mountPath: /etc/aura/contract, readOnly: true }
            - { name: tls, mountPath: /etc/aura/tls, readOnly: true }
      volumes:
        - name: contract
          configMap: { name: aura-contract }
        - name: tls
          secret: { secretName: aura-tls, defaultMode: 288 } # 0440
---
apiVersion: v1
kind: Service
metadata:
  name: aura
spec:
  selector: { app: aura }
  ports:
    - { name: https, port: 8700, targetPort: https }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: aura
spec:
  minAvailable: 1
  selector:
    matchLabels: { app: aura }
