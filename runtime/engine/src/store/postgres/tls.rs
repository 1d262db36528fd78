//! How far a server's certificate is checked.

use std::error::Error;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;

/// What the server must show.
#[derive(Debug, PartialEq)]
pub(super) enum Trust {
    Anyone,
    Issuer(Roots),
    IssuerAndName(Roots),
}

/// The authorities that may have issued its certificate.
#[derive(Debug, PartialEq)]
pub(super) enum Roots {
    System,
    File(String),
}

impl Trust {
    pub fn connector(&self) -> Result<MakeRustlsConnect, String> {
        let provider = Arc::new(cryptography());
        let algorithms = provider.signature_verification_algorithms;
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let builder = builder.map_err(|error| error.to_string())?;
        let any_name = |roots| Arc::new(AnyName { roots, algorithms });
        let builder = match self {
            Self::IssuerAndName(roots) => builder.with_root_certificates(roots.load()?),
            Self::Issuer(roots) => builder.dangerous().with_custom_certificate_verifier(any_name(Some(roots.load()?))),
            Self::Anyone => builder.dangerous().with_custom_certificate_verifier(any_name(None)),
        };
        let mut config = builder.with_no_client_auth();
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(MakeRustlsConnect::new(config))
    }
}

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds in seconds with any C compiler")]
fn cryptography() -> CryptoProvider {
    crypto::ring::default_provider()
}

impl Roots {
    fn load(&self) -> Result<RootCertStore, String> {
        let (certificates, source) = match self {
            Self::System => (rustls_native_certs::load_native_certs().certs, "the system".to_owned()),
            Self::File(path) => {
                let source = format!("`{}`", path.escape_debug());
                (read(path).map_err(|error| format!("cannot read {source}: {error}"))?, source)
            }
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates);
        if roots.is_empty() {
            return Err(format!("{source} has no certificate of an authority; name a PEM file as `sslrootcert`"));
        }
        Ok(roots)
    }
}

fn read(path: &str) -> Result<Vec<CertificateDer<'static>>, Box<dyn Error>> {
    let text = aura_contract::input::read_text(path.as_ref())?;
    Ok(CertificateDer::pem_slice_iter(text.as_bytes()).collect::<Result<_, _>>()?)
}

/// Checks that the server holds its certificate's key and, given roots, that one of them issued it.
#[derive(Debug)]
struct AnyName {
    roots: Option<RootCertStore>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for AnyName {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            let parsed = ParsedCertificate::try_from(certificate)?;
            rustls::client::verify_server_cert_signed_by_trust_anchor(
                &parsed,
                roots,
                intermediates,
                now,
                self.algorithms.all,
            )?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
