//! The server's tools as they are now, to be compared with those that the contract was built from.
//!
//! A client need not list tools before it calls one, so the relay lists them itself when it has to know.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use aura_contract::json;
use aura_contract::manifest::Signature;
use aura_contract::schema::SchemaDigests;
use aura_engine::Contract;

use super::{Purpose, Relay, note};
use crate::limits::MAX_LISTED_TOOLS;
use crate::mcp::Side;
use crate::mcp::arguments::Intent;
use crate::mcp::cursors::{Cursor, Cursors, EndlessError};
use crate::mcp::message::{Answer, Invocation, METHOD_NOT_FOUND};
use crate::mcp::methods::{self, CLIENT_CAPABILITIES, CLIENT_INFO, Governed, PROTOCOL_VERSION};
use crate::mcp::object::{FormError, Object};
use crate::text::quoted;

/// Not every server announces its changes.
const LIFETIME: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Catalog {
    /// Also of the tools without a node, since a reload can give them one.
    schemas: HashMap<String, SchemaDigests>,
    /// `None` once the server has announced a change.
    fresh_until: Option<Instant>,
    is_listing: bool,
}

/// A listing of the relay's own.
#[derive(Default)]
pub struct Listing {
    params: Object,
    cursors: Cursors,
}

impl Catalog {
    pub fn expire(&mut self) {
        self.fresh_until = None;
    }

    /// Which of the tool's schemas has changed. A tool that the server does not list has none to compare.
    pub fn change(&self, tool: &str, built: &Signature) -> Option<&'static str> {
        built.schemas.changed_in(self.schemas.get(tool)?)
    }
}

impl Relay {
    /// Starts a listing if this call needs one. Calls queue behind a listing, and so keep their order.
    pub(super) fn must_await_catalog(&mut self, contract: &Contract, intent: &Intent, params: &Object) -> bool {
        let is_fresh = self.catalog.fresh_until.is_some_and(|until| Instant::now() < until);
        if self.catalog.is_listing || is_fresh || intent.kind != Governed::Tool {
            return self.catalog.is_listing;
        }
        let Some((_, signature)) = contract.route(&intent.node) else { return false };
        // Over HTTP, a modern call repeats in headers the arguments that its tool's schema marks.
        let needs_headers = methods::is_modern(params) && !self.settings.routes.is_local(Some(&intent.node));
        if signature.schemas == SchemaDigests::default() && !needs_headers {
            return false;
        }
        let mut listing = Listing::default();
        if let Ok(Some(mut meta)) = params.object("_meta").map(|meta| meta.filter(|_| methods::is_modern(params))) {
            meta.retain(|key| [PROTOCOL_VERSION, CLIENT_CAPABILITIES, CLIENT_INFO].contains(&key));
            listing.params.set("_meta", meta.to_string());
        }
        (self.catalog.is_listing, self.catalog.fresh_until) = (true, Some(Instant::now() + LIFETIME));
        self.list(listing);
        true
    }

    fn list(&mut self, listing: Listing) {
        let request = Invocation::new(methods::TOOLS_LIST, listing.params.clone());
        self.ask(Side::Server, None, request, Purpose::Listing(listing));
    }

    /// Takes in a page of the relay's own listing.
    pub(super) fn listed(&mut self, mut listing: Listing, answer: Answer) {
        let outcome = match answer.code() {
            Some(METHOD_NOT_FOUND) => Ok(()),
            _ if answer.is_error => Err("the server answered `tools/list` with an error".to_owned()),
            _ => match self.take_page(&mut listing, &answer.body) {
                Ok(Ok(true)) => return self.list(listing),
                Ok(Ok(false)) => Ok(()),
                Ok(Err(endless)) => Err(endless.to_string()),
                Err(_) => Err("the server's list of tools is malformed".to_owned()),
            },
        };
        self.finish_listing(outcome);
    }

    /// Says whether there is another page.
    fn take_page(&mut self, listing: &mut Listing, page: &Object) -> Result<Result<bool, EndlessError>, FormError> {
        for tool in page.elements("tools")? {
            self.take_note_of(tool);
        }
        let Some(next) = page.string("nextCursor")? else { return Ok(Ok(false)) };
        let is_new = listing.cursors.admit(listing.params.string("cursor")?.as_deref().map(Cursor::new), &next);
        listing.params.set("cursor", json::quote(&next));
        Ok(is_new)
    }

    pub(super) fn finish_listing(&mut self, outcome: Result<(), String>) {
        self.catalog.is_listing = false;
        if outcome.is_err() {
            self.catalog.expire();
        }
        self.release_for_catalog(&outcome);
    }

    /// Remembers a listed tool's schemas, and says whether a call to it could be allowed.
    pub(super) fn take_note_of(&mut self, tool: &str) -> bool {
        let Ok(tool) = Object::parse(tool, "a tool") else { return false };
        let is_clear = |name: &String| methods::is_tool_name(name) && tool.refuse_lookalikes(&["name"]).is_ok();
        let Some(name) = tool.string_at(&["name"]).filter(is_clear) else { return false };
        let contract = self.gate.contract();
        let live = SchemaDigests::new(tool.get("inputSchema"), tool.get("outputSchema"));
        let route = contract.route(&name);
        let change = route.and_then(|(_, signature)| signature.schemas.changed_in(&live));
        if let Some(schema) = change.filter(|_| self.catalog.schemas.get(&name) != Some(&live)) {
            note(format!(
                "the {schema} schema of {} has changed since the build, so the tool is refused",
                quoted(&name)
            ));
        }
        if self.catalog.schemas.len() >= MAX_LISTED_TOOLS {
            let is_imported = |(_, signature): (_, &Signature)| signature.schemas != SchemaDigests::default();
            self.catalog.schemas.retain(|name, _| contract.route(name).is_some_and(is_imported));
            // A reload could give a node to one that is now forgotten.
            self.catalog.expire();
        }
        self.catalog.schemas.insert(name, live);
        route.is_some() && change.is_none()
    }
}
