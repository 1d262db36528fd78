//! Tells a chat that a call waits for a person. It runs beside the decisions, and its failures change none.

use std::sync::OnceLock;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::Duration;

use anyhow::{Result, anyhow};
use aura_engine::Approval;
use reqwest::Url;
use reqwest::blocking::ClientBuilder;
use serde_json::{Value, json};

use crate::approvals::view::ApprovalView;
use crate::http::client_for;
use crate::text::with_causes;

/// The variable that can hold the webhook's URL, which is a secret.
pub const VARIABLE: &str = "AURA_WEBHOOK";

const QUEUE: usize = 256;
/// For one post, and for all that are queued when the process ends.
const TIMEOUT: Duration = Duration::from_secs(3);
/// Slack refuses a section of more than 3,000.
const MAX_CHARACTERS: usize = 2_900;

/// Where to announce approvals.
#[derive(Clone, clap::Args)]
pub struct WebhookArgs {
    /// Post each new approval here, as JSON that suits a Slack incoming webhook
    #[arg(long, value_name = "URL", env = VARIABLE, hide_env_values = true)]
    webhook: Option<String>,
    /// The console's address as approvers reach it, for the link in those posts
    #[arg(long, value_name = "URL")]
    console_url: Option<Url>,
}

impl std::fmt::Debug for WebhookArgs {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("WebhookArgs").finish_non_exhaustive()
    }
}

/// A webhook. Its thread starts with the first announcement.
pub struct Webhook {
    url: Url,
    console: Option<Url>,
    courier: OnceLock<Courier>,
}

struct Courier {
    posts: SyncSender<Value>,
    /// Closes when the thread has sent everything.
    done: std::sync::Mutex<Receiver<()>>,
}

impl Webhook {
    /// The webhook, if there is one.
    pub fn new(args: &WebhookArgs) -> Result<Option<Self>> {
        let Some(url) = args.webhook.as_deref().filter(|url| !url.is_empty()) else { return Ok(None) };
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| anyhow!("the webhook is no `https://` or `http://` URL"))?;
        Ok(Some(Self { url, console: args.console_url.clone(), courier: OnceLock::new() }))
    }

    /// Queues a post, and returns at once.
    pub fn announce(&self, approval: &Approval) {
        let courier = self.courier.get_or_init(|| Courier::start(self.url.clone()));
        if courier.posts.try_send(message(&ApprovalView::new(approval), self.console.as_ref())).is_err() {
            tracing::warn!(approval = approval.id, "the webhook is too far behind to announce this approval");
        }
    }
}

impl Drop for Webhook {
    fn drop(&mut self) {
        if let Some(Courier { posts, done }) = self.courier.take() {
            drop(posts);
            _ = done.into_inner().map(|done| done.recv_timeout(TIMEOUT));
        }
    }
}

impl Courier {
    fn start(url: Url) -> Self {
        let ((posts, queued), (finished, done)) = (sync_channel::<Value>(QUEUE), sync_channel(0));
        // If there is no thread, the queue is closed, and each announcement says so.
        _ = std::thread::Builder::new().spawn(move || {
            let _finished = finished;
            let client = ClientBuilder::from(client_for(&url)).timeout(TIMEOUT).build();
            let Ok(client) = client.inspect_err(|error| tracing::warn!("the webhook cannot be used: {error}")) else {
                return;
            };
            for post in queued {
                // A redirect is no success either, since it is not followed.
                let cause = match client.post(url.clone()).json(&post).send() {
                    Ok(response) if response.status().is_success() => continue,
                    Ok(response) => format!("it answered with the HTTP status {}", response.status()),
                    Err(error) => with_causes(&error.without_url().into()),
                };
                tracing::warn!("the webhook did not take an announcement: {cause}");
            }
        });
        Self { posts, done: done.into() }
    }
}

/// Whatever an agent wrote goes into `plain_text`, in which Slack finds no mention, link or markup.
fn message(approval: &ApprovalView, console: Option<&Url>) -> Value {
    let whole = approval.lines().join("\n");
    let details = match whole.char_indices().nth(MAX_CHARACTERS) {
        Some((end, _)) => format!("{}… (cut short: read it whole before you answer)", &whole[..end]),
        None => whole,
    };
    let command = format!("`aura approvals approve {}`", approval.id);
    let ways = match console {
        Some(console) => {
            format!("Answer in <{}|the console>, or with {command}.", console.as_str().replace('&', "&amp;"))
        }
        None => format!("Answer in the console, or with {command}."),
    };
    let headline = format!("An agent's call waits for approval. {ways}");
    json!({
        "text": headline,
        "blocks": [
            {"type": "section", "text": {"type": "mrkdwn", "text": headline}},
            {"type": "section", "text": {"type": "plain_text", "text": details, "emoji": false}},
        ],
        "unfurl_links": false,
        "unfurl_media": false,
        "approval": {"id": approval.id, "policy": approval.policy, "expires_at": approval.expires_at},
    })
}
