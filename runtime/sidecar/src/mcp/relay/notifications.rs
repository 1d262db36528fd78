//! Notifications, whose references to requests are put back into the receiver's terms.

use super::{Purpose, Relay, note};
use crate::mcp::message::{INVALID_REQUEST, Id, Invocation, Message, MessageError};
use crate::mcp::methods::{self, CANCELLED, PROGRESS, SUBSCRIPTION_ID};
use crate::mcp::object::Object;
use crate::mcp::{Lane, Side, clean};
use crate::text::quoted;

impl Relay {
    pub(super) fn notification(&mut self, from: Side, lane: Lane, mut notification: Invocation) {
        let Invocation { method, params, .. } = &mut notification;
        if !methods::is_notification(from, method) {
            note(format!("dropped the notification {} from the {from}", quoted(method)));
            if methods::request(from, method).is_some() {
                let error = MessageError::new(INVALID_REQUEST, format!("{} needs an `id`", quoted(method)));
                self.send_error(from, lane, None, &error);
            }
            return;
        }
        if method == "notifications/tools/list_changed" {
            self.catalog.expire();
        }
        if from == Side::Server && methods::is_report(method) {
            clean::report(&self.gate.contract(), params);
        }
        // `None`: it is about a request that is over.
        let lane = match (from, method.as_str()) {
            (_, CANCELLED) => self.cancellation(from, lane, params),
            (Side::Server, PROGRESS) if self.settings.is_multiplexed => self.restore_progress_token(params).map(Some),
            (Side::Server, _) if params.at(&["_meta", SUBSCRIPTION_ID]).is_some() => {
                self.restore_subscription_id(params).map(Some)
            }
            _ => Some(None),
        };
        if let Some(lane) = lane {
            self.send(from.other(), lane, Message::Notification(notification));
        }
    }

    fn cancellation(&mut self, from: Side, lane: Lane, params: &mut Object) -> Option<Option<Lane>> {
        let id = Id::parse(params.get("requestId")?)?.on(lane);
        // Over HTTP a client's cancellation comes by another exchange than its request.
        let own = if from == Side::Client { self.client.requests.find(&id) } else { self.server.requests.number(&id) };
        if let Some(number) = own {
            params.set("requestId", number.to_string());
            return self.give_up(from, number, None).then_some(None);
        }
        // A server ends a subscription by cancelling the client's request.
        let (number, id) = self.subscription(id.as_json()).filter(|_| from == Side::Server)?;
        self.restore_subscription_id(params);
        self.client.requests.take(number);
        params.set("requestId", id.as_json());
        Some(Some(id.lane))
    }

    fn restore_progress_token(&self, params: &mut Object) -> Option<Lane> {
        let number = params.get("progressToken")?.parse().ok()?;
        params.set("progressToken", self.client.requests.progress_token(number)?);
        Some(self.client.requests.get(number)?.0.lane)
    }

    /// A subscription goes by the id of the request that opened it.
    fn restore_subscription_id(&self, params: &mut Object) -> Option<Lane> {
        let (_, id) = self.subscription(params.at(&["_meta", SUBSCRIPTION_ID])?)?;
        params.set_within("_meta", SUBSCRIPTION_ID, id.as_json());
        Some(id.lane)
    }

    /// The number and the client's id of the open subscription that the server knows by this id.
    fn subscription(&self, raw: &str) -> Option<(u64, Id)> {
        let number = raw.parse().ok()?;
        let (id, purpose) = self.client.requests.get(number)?;
        matches!(purpose, Purpose::Subscription).then(|| (number, id.clone()))
    }
}
