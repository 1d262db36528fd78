//! One OpenTelemetry span per call, from its decision to its result, by the GenAI conventions.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use aura_contract::{Event, EventKind, Verdict};
use aura_engine::Decision;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{Span as _, SpanKind, Status, Tracer as _, TracerProvider as _};
use opentelemetry::{Array, KeyValue, StringValue};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider, Span};
use parking_lot::Mutex;

use super::shown;

/// A result may go to another replica, and its span then never ends here. Past this many, all are ended.
const MAX_OPEN_SPANS: usize = 10_000;
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

/// The exporter, and the spans of running calls by session and id.
pub struct Spans {
    provider: SdkTracerProvider,
    tracer: SdkTracer,
    open: Mutex<HashMap<(String, String), Span>>,
}

impl Spans {
    /// An exporter of OTLP over HTTP, if the standard variables name an endpoint. Call it outside any async runtime.
    pub fn from_environment() -> Result<Option<Self>> {
        let is_set = |variable| std::env::var_os(variable).is_some_and(|value| !value.is_empty());
        if !is_set("OTEL_EXPORTER_OTLP_ENDPOINT") && !is_set("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") {
            return Ok(None);
        }
        crate::http::install_cryptography();
        let exporter =
            opentelemetry_otlp::SpanExporter::builder().with_http().build().context("cannot export spans")?;
        let resource = Resource::builder();
        let resource = if is_set("OTEL_SERVICE_NAME") { resource } else { resource.with_service_name("aura") };
        let provider =
            SdkTracerProvider::builder().with_resource(resource.build()).with_batch_exporter(exporter).build();
        Ok(Some(Self { tracer: provider.tracer("aura"), provider, open: Mutex::default() }))
    }

    /// Starts or ends the span of the event's call. `parent` is a W3C `traceparent`.
    pub fn record(&self, event: &Event<'_>, decision: Option<&Decision>, began: SystemTime, parent: Option<&str>) {
        let mut open = self.open.lock();
        let key = |id: &str| (event.session.to_string(), id.to_owned());
        let (mut span, error) = match (&event.kind, decision) {
            (EventKind::Call { id, tool, .. }, Some(decision)) => {
                let mut span = self.start(&event.session, id, tool, began, parent);
                describe(&mut span, "aura.verdict", "aura.rules", decision);
                if decision.started {
                    if open.len() >= MAX_OPEN_SPANS {
                        open.clear();
                    }
                    open.insert(key(id), span);
                    return;
                }
                (span, Some(if decision.verdict == Verdict::Ask { "approval_required" } else { "denied" }))
            }
            (EventKind::Result { id, error, .. }, Some(decision)) => {
                let tool = decision.tool.as_deref().unwrap_or_default();
                let mut span =
                    open.remove(&key(id)).unwrap_or_else(|| self.start(&event.session, id, tool, began, parent));
                describe(&mut span, "aura.result.verdict", "aura.result.rules", decision);
                (span, (decision.verdict == Verdict::Deny).then_some("result_denied").or(error.then_some("tool_error")))
            }
            (EventKind::Cancel { id }, _) => match open.remove(&key(id)) {
                Some(span) => (span, Some("cancelled")),
                None => return,
            },
            _ => return,
        };
        if let Some(error) = error {
            span.set_attribute(KeyValue::new("error.type", error));
            span.set_status(Status::error(error));
        }
        span.end();
    }

    fn start(&self, session: &str, id: &str, tool: &str, began: SystemTime, parent: Option<&str>) -> Span {
        let carrier: HashMap<_, _> =
            parent.map(|parent| ("traceparent".to_owned(), parent.to_owned())).into_iter().collect();
        let attributes = [
            KeyValue::new("gen_ai.operation.name", "execute_tool"),
            KeyValue::new("gen_ai.tool.name", shown(tool)),
            KeyValue::new("gen_ai.tool.call.id", shown(id)),
            KeyValue::new("gen_ai.conversation.id", shown(session)),
        ];
        let span = self.tracer.span_builder(format!("execute_tool {}", shown(tool))).with_kind(SpanKind::Internal);
        let parent = TraceContextPropagator::new().extract(&carrier);
        span.with_start_time(began).with_attributes(attributes).start_with_context(&self.tracer, &parent)
    }
}

fn describe(span: &mut Span, verdict_key: &'static str, rules_key: &'static str, decision: &Decision) {
    let rules = Array::String(decision.rules().into_iter().map(StringValue::from).collect());
    span.set_attribute(KeyValue::new(verdict_key, decision.verdict.name()));
    span.set_attribute(KeyValue::new(rules_key, opentelemetry::Value::Array(rules)));
}

impl Drop for Spans {
    fn drop(&mut self) {
        self.open.get_mut().clear();
        if let Err(error) = self.provider.shutdown_with_timeout(FLUSH_TIMEOUT) {
            tracing::warn!("the last spans were not exported: {error}");
        }
    }
}
