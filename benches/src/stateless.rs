//! One decision without history, from the arguments' bytes to the verdict.

use anyhow::{Result, bail, ensure};
use aura_engine::{Decision, Engine, Event, EventKind, Store};

use crate::product::Product;
use crate::report::{Bar, Report};
use crate::rival;
use crate::round::{Call, Payment, play};
use crate::timing::{Contender, Player, race};

/// The calls of a round. Each has a session of its own.
const CALLS: usize = 200;
const ROUNDS: usize = 500;
const MANY_TOOLS: usize = 1_000;

// In both languages, two comparisons are quicker than a list that is built for each call.
const CEL: &str = r#"amount > 0.0 && amount <= 500.0 && recipient.endsWith("@corp.example")
    && (currency == "EUR" || currency == "USD")"#;
const CEDAR: &str = r#"permit (principal, action == Action::"pay0", resource) when {
    context.cents > 0 && context.cents <= 50000 && context.recipient like "*@corp.example"
    && (context.currency == "EUR" || context.currency == "USD") };"#;
const REGO: &str = include_str!("../work/payment.rego");

pub fn run(product: &Product, report: &mut Report) -> Result<()> {
    let one = product.load(&policy(1))?;
    let rival = |engine, policy| rival::start(product, engine, &[policy]);
    let (cel, cedar, regorus) = (rival::version("cel")?, rival::version("cedar-policy")?, rival::version("regorus")?);
    let mut players: [(String, Player); _] = [
        ("Rust by hand, on serde_json".into(), Box::new(|calls: &[Call]| play(calls, |call| Ok(by_hand(call))))),
        ("Aura".into(), aura(Engine::new(one.clone(), Store::memory())?)),
        ("Aura, among 1,000 tools".into(), aura(Engine::new(product.load(&policy(MANY_TOOLS))?, Store::memory())?)),
        ("Aura, with a temporary ledger".into(), aura(Engine::new(one, Store::temporary()?)?)),
        (format!("CEL (`cel` {cel})"), rival("cel", CEL)?),
        (format!("Cedar {cedar}"), rival("cedar", CEDAR)?),
        (format!("Regorus {regorus}, virtual machine"), rival("regorus-machine", REGO)?),
        (format!("Regorus {regorus}, interpreter"), rival("regorus-interpreter", REGO)?),
    ];
    let (cases, verdicts): (Vec<_>, Vec<_>) = cases().into_iter().map(|(args, allowed)| (call(args), allowed)).unzip();
    for (name, player) in &mut players {
        ensure!(player(&cases)?.allowed == verdicts, "{name} has other verdicts than the rule");
    }

    let calls: Vec<_> = (1..=CALLS).map(|n| call(payment(&format!("{n}.25"), "corp.example", "EUR"))).collect();
    let calls = &calls;
    let contenders = players.map(|(name, mut player)| {
        Contender::new(name, CALLS, move || {
            // The first pass only refills the caches that the others' turns have emptied.
            player(calls)?;
            player(calls)?.if_all_allowed()
        })
    });
    let rows = race(ROUNDS, contenders.into())?;
    report.times("A stateless decision", &rows);
    let [by_hand, aura, many_tools, _, cel, cedar] = std::array::from_fn(|row| rows[row].1);
    report.ratio("Aura's time over hand-written Rust's", aura / by_hand, Bar::AtMost(4.0), Some(3.0));
    report.ratio("CEL's time over Aura's", cel / aura, Bar::AtLeast(2.0), None);
    report.ratio("Cedar's time over Aura's", cedar / aura, Bar::AtLeast(8.0), Some(10.0));
    report.ratio("Aura's time among 1,000 tools over that with one", many_tools / aura, Bar::AtMost(1.1), None);
    Ok(())
}

/// Nodes from `pay0` on. Each has a cap of its own, so that no two share their code.
pub fn policy(nodes: usize) -> String {
    let node = |n: usize| {
        let cap = 500 + n;
        format!(
            r#"node pay{n}(amount: number, recipient: string, currency: string) {{
                 require sized: args.amount > 0 and args.amount <= {cap}
                 require internal: args.recipient.ends_with("@corp.example")
                 require currency: args.currency in ["EUR", "USD"]
               }}
            "#
        )
    };
    format!("policy payments\n{}", (0..nodes).map(node).collect::<String>())
}

pub fn payment(amount: &str, domain: &str, currency: &str) -> String {
    format!(r#"{{"amount":{amount},"recipient":"payables@{domain}","currency":"{currency}"}}"#)
}

/// Arguments on both sides of each of the rule's edges, and whether it allows them.
pub fn cases() -> Vec<(String, bool)> {
    let amounts = [("-1", false), ("0", false), ("0.01", true), ("500", true), ("500.01", false), ("\"5\"", false)];
    let mut cases = Vec::new();
    for (amount, is_sized) in amounts {
        for (domain, is_internal) in [("corp.example", true), ("corp.example.net", false), ("x.corp.example", false)] {
            for (currency, is_listed) in [("EUR", true), ("USD", true), ("GBP", false), ("EURO", false)] {
                cases.push((payment(amount, domain, currency), is_sized && is_internal && is_listed));
            }
        }
    }
    cases
}

fn call(args: String) -> Call {
    Call { tool: "pay0".to_owned(), args, at: 0 }
}

fn by_hand(call: &Call) -> bool {
    serde_json::from_str(&call.args).is_ok_and(|Payment { amount, recipient, currency }| {
        amount > 0.0 && amount <= 500.0 && recipient.ends_with("@corp.example") && matches!(currency, "EUR" | "USD")
    })
}

/// Times the calls, on the real clock. Their results follow outside the timing.
fn aura(engine: Engine) -> Player {
    let sessions: Vec<_> = (0..CALLS).map(|n| format!("session-{n}")).collect();
    Box::new(move |calls| {
        let calls: Vec<_> = sessions.iter().zip(calls).collect();
        let played = play(&calls, |(session, Call { tool, args, .. })| {
            let kind = EventKind::Call { id: "call-1".into(), tool: tool.into(), args: args.into(), cwd: None };
            match engine.submit(&Event { session: (*session).into(), kind }) {
                Ok(Some(Decision { started, .. })) => Ok(started),
                undecided => bail!("a call got no decision: {undecided:?}"),
            }
        })?;
        for (session, _) in calls {
            let kind = EventKind::Result { id: "call-1".into(), value: "null".into(), error: false };
            engine.submit(&Event { session: session.into(), kind })?;
        }
        Ok(played)
    })
}
