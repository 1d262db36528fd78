//! Passes each answer to the request that waits for it.

use super::{Purpose, Relay, note};
use crate::mcp::Side;
use crate::mcp::clean;
use crate::mcp::cursors::{Cursor, EndlessError};
use crate::mcp::message::{Answer, Id};
use crate::mcp::methods::{self, SUBSCRIPTION_ID};
use crate::mcp::object::{FormError, Object};
use crate::mcp::refusal::Refusal;
use crate::mcp::result::{Stage, stage};
use crate::text::quoted;

type Adjusted = Result<Result<(), EndlessError>, FormError>;

/// Tells the operator what was wrong with an answer, and gives the refusal that stands in for it.
pub(super) fn malformed(from: Side, error: &FormError) -> Refusal {
    note(format!("refused an answer from the {from}: {error}"));
    Refusal::of_malformed_answer(from)
}

impl Relay {
    pub(super) fn answer(&mut self, from: Side, id: Option<&Id>, mut answer: Answer) {
        let number = id.and_then(Id::number).filter(|number| !self.is_parked(from.other(), *number));
        let Some(request) = number.and_then(|number| self.peer(from.other()).requests.take(number)) else {
            return note(format!("dropped an answer from the {from} that no request waits for"));
        };
        let answer = match request.purpose {
            Purpose::Call(call) => self.conclude(from, call, answer, request.is_late),
            Purpose::Listing(_) | Purpose::Approval { .. } if request.is_late => return,
            Purpose::Listing(listing) => return self.listed(listing, answer),
            Purpose::Approval { id, by } => {
                return self.record_answer(&id, &by, (!answer.is_error).then_some(&answer.body));
            }
            _ if answer.is_error => answer,
            purpose => match self.adjust(&purpose, request.id.as_ref(), &mut answer.body) {
                Ok(Ok(())) => answer,
                Ok(Err(endless)) => Refusal::of_lost_answer(endless).error(),
                Err(error) => malformed(from, &error).error(),
            },
        };
        if let Some(id) = request.id {
            self.send_answer(from.other(), &id, answer);
        }
    }

    /// Makes the result of a request that is no call true of the connection as the caller sees it.
    fn adjust(&mut self, purpose: &Purpose, id: Option<&Id>, result: &mut Object) -> Adjusted {
        if stage(result)? != Stage::Complete {
            return Err(FormError("only a call may take several rounds".into()));
        }
        match purpose {
            Purpose::Greeting => methods::withdraw_tasks(result),
            Purpose::Page { method, cursor } => return self.page(method, *cursor, result),
            Purpose::Subscription => {
                if let Some(id) = id.filter(|_| result.at(&["_meta", SUBSCRIPTION_ID]).is_some()) {
                    result.set_within("_meta", SUBSCRIPTION_ID, id.as_json());
                }
            }
            _ => {}
        }
        Ok(Ok(()))
    }

    fn page(&mut self, method: &str, cursor: Option<Cursor>, result: &mut Object) -> Adjusted {
        result.refuse_lookalikes(&["tools", "nextCursor"])?;
        if let Some(next) = result.string("nextCursor")? {
            match self.cursors.entry(method.to_owned()).or_default().admit(cursor, &next) {
                Ok(true) => {}
                Ok(false) => {
                    note(format!("ended `{method}` at the cursor {}, since its pages come round again", quoted(&next)));
                    result.remove(&["nextCursor"]);
                }
                Err(endless) => return Ok(Err(endless)),
            }
        }
        if method == methods::TOOLS_LIST {
            let contract = self.gate.contract();
            let tools = result.elements("tools")?.into_iter().filter(|tool| self.take_note_of(tool));
            let tools = tools.map(|tool| clean::listing(&contract, tool)).collect::<Result<Vec<_>, _>>()?;
            result.set("tools", format!("[{}]", tools.join(",")));
        }
        Ok(Ok(()))
    }
}
