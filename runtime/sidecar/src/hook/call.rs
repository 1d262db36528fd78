//! A tool is about to run.

use anyhow::{Context, Result};
use aura_contract::event::rule;
use aura_contract::manifest::RuleKind;
use aura_contract::{EventKind, Shape, Verdict, json};
use aura_engine::{ApprovalState, Asking, Decision, Prober, Store};

use super::input::Input;
use super::reply::Reply;
use super::session::Session;
use crate::defaults;
use crate::mcp::arguments::refuse_lookalikes;
use crate::mcp::clean;
use crate::text::{quoted, quoted_path};

/// Hexadecimal digits in each part of an id that Aura makes up.
const ID_DIGITS: usize = 16;

pub fn decide(session: &Session<'_>, input: &Input, queues_approvals: bool) -> Result<Reply> {
    let (agent, tool, args, cwd) = (session.agent, input.tool()?, input.arguments()?, input.cwd()?);
    json::check(&args).context("the tool's arguments cannot be read")?;
    let blocked =
        |why: &str| agent.deny(&format!("Aura blocked this call to {}, so it did not run.\n{why}", quoted(&tool)));
    let engine = session.service.engine();
    let shape = engine.contract().route(&tool).map(|(_, signature)| &signature.args);
    if let Some(Err(error)) = shape.map(|shape| refuse_lookalikes(&args, shape)) {
        return Ok(blocked(&format!("Give each argument once: {error}.")));
    }
    let is_mcp = is_mcp(input, &tool);
    if !clean::possible(engine.contract(), &tool).iter().all(|rewrite| agent.can_apply(rewrite, is_mcp)) {
        return Ok(blocked(
            "The policy cleans this tool's results, which this agent's hooks cannot do. Tell the user.",
        ));
    }
    let id = match input.call_id()? {
        Some(id) => id,
        None => format!("{}{:016x}", Likeness::of(&tool, &args, cwd.as_deref()).with_folder, getrandom::u64()?),
    };
    let delegates = !queues_approvals && agent.can_ask(input)? && !may_postpone_probe(session, &tool)?;
    let mut submission = session.submission();
    if delegates {
        submission.asking = Asking::Delegated { to: agent.name() };
    }
    let call = EventKind::Call { id: id.into(), tool: (&tool).into(), args: args.into(), cwd: cwd.map(Into::into) };
    let event = session.event(call);
    // Some agents take rewritten arguments only with an `allow`, and none says whether it took them.
    if let Some(denial) = defaults::denial(engine.contract(), &event) {
        return Ok(blocked(&denial.message()));
    }
    let decision = session.service.decide_holding(&event, &submission, None)?;
    Ok(match decision.context("the call got no decision")? {
        decision if !decision.started => blocked(&objection(session, &decision)),
        decision if delegates && decision.verdict == Verdict::Ask => agent.ask(&decision.message()),
        _ => agent.permit(),
    })
}

/// Such a probe has to run between the approval and the call, and the agent's own prompt leaves no room for that.
fn may_postpone_probe(session: &Session<'_>, tool: &str) -> Result<bool> {
    let engine = session.service.engine();
    let (contract, manifest) = (engine.contract(), engine.contract().manifest());
    let rules =
        contract.route(tool).and_then(|(node, _)| manifest.nodes.get(node.index())).map_or(&[][..], |node| &node.rules);
    // An `ask` needs its own probes to know whether to ask, so only another one can make them wait.
    let asks = rules.iter().filter(|rule| rule.kind == RuleKind::Ask).count();
    let waiting = rules.iter().filter(|rule| asks > usize::from(rule.kind == RuleKind::Ask));
    let mut positions = waiting.flat_map(|rule| &rule.reads.probes).peekable();
    if positions.peek().is_none() {
        return Ok(false);
    }
    let bindings = session.service.args().probes.open(contract)?;
    Ok(positions.filter_map(|position| manifest.probes.get(*position as usize)).any(|probe| bindings.discloses(probe)))
}

/// Whether the tool is an MCP server's.
pub fn is_mcp(input: &Input, tool: &str) -> bool {
    ["mcp_", "MCP:"].iter().any(|prefix| tool.starts_with(prefix))
        || input.get(&["mcp_server", "mcp_context"]).is_some()
}

/// Why a call or a stop does not go ahead, and what a person can do about it.
pub fn objection(session: &Session<'_>, decision: &Decision) -> String {
    let advice = match &decision.approval {
        _ if decision.reasons.iter().any(|reason| reason.rule == rule::DUPLICATE_ID) => {
            "Tell the user that Aura's hook seems to be installed twice. It must be in one settings file only."
                .to_owned()
        }
        _ if decision.verdict != Verdict::Ask => return decision.message(),
        Some(approval) if matches!(approval.state, ApprovalState::Refused { .. }) => {
            "A person has refused it. Do not try it again.".to_owned()
        }
        Some(approval) => format!(
            "Tell the user, who can approve it in Aura's console or with `aura approvals approve {}` in a terminal of \
             their own{}. Then try exactly the same again.",
            approval.id,
            store_hint(session)
        ),
        None => return decision.message(),
    };
    format!("{}\n{advice}", decision.message())
}

/// A database's address stays unsaid, since it may hold a password.
fn store_hint(session: &Session<'_>) -> String {
    match session.service.args().store.address.file().unwrap_or_default() {
        file if file == Store::default_path().ok() => String::new(),
        Some(file) => format!(", with {} as its `--store`", quoted_path(&file)),
        None => ", with the hook's `--store`".to_owned(),
    }
}

/// How the ids of like calls begin, where the agent gives none. Its result names a call only by tool and arguments.
pub struct Likeness {
    pub anywhere: String,
    pub with_folder: String,
}

impl Likeness {
    pub fn of(tool: &str, args: &str, cwd: Option<&str>) -> Self {
        let digest = |bytes: &[u8]| blake3::hash(bytes).to_hex().chars().take(ID_DIGITS).collect::<String>();
        let mut call = json::quote(tool).into_bytes();
        // By value, since an agent may spell and order the arguments anew.
        if !Shape::Json.decode(args).is_ok_and(|args| args.write_key(&mut call).is_ok()) {
            call.extend(args.as_bytes());
        }
        let anywhere = digest(&call);
        Self { with_folder: format!("{anywhere}-{}-", digest(cwd.unwrap_or_default().as_bytes())), anywhere }
    }
}
