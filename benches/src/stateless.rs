//! One decision without history, from the arguments' bytes to the verdict.

use std::hint::black_box;

use anyhow::{Result, ensure};
use aura_contract::{Event, EventKind, Verdict};
use aura_engine::{Engine, Store};

use crate::product::Product;
use crate::timing::{Contender, print_table, race, time};

const CALLS: usize = 200;
const ROUNDS: usize = 2_000;

pub fn run(product: &Product) -> Result<()> {
    let one = Engine::new(product.load(&policy(1))?, Store::memory())?;
    let thousand = Engine::new(product.load(&policy(1_000))?, Store::memory())?;
    for engine in [&one, &thousand] {
        agrees(engine)?;
    }
    let calls: Vec<_> =
        (0..CALLS).map(|n| (n.to_string(), payment(&format!("{}.25", n + 1), "corp.example", "EUR"))).collect();
    let hand_written = || {
        time(|| {
            ensure!(calls.iter().all(|(_, args)| by_hand(black_box(args))), "a call was refused");
            Ok(())
        })
    };
    let contenders = vec![
        Contender::new("Rust by hand, on serde_json", CALLS, hand_written),
        aura("Aura, 1 node", &one, "pay0", &calls),
        aura("Aura, 1,000 nodes", &thousand, "pay500", &calls),
    ];
    print_table("A stateless decision, ledger off", &race(ROUNDS, contenders)?);
    Ok(())
}

/// Each node but the first has a cap of its own, so that no two share their code.
fn policy(nodes: usize) -> String {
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

fn by_hand(args: &str) -> bool {
    #[derive(serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Payment<'a> {
        amount: f64,
        recipient: &'a str,
        currency: &'a str,
    }
    serde_json::from_str(args).is_ok_and(|Payment { amount, recipient, currency }| {
        amount > 0.0 && amount <= 500.0 && recipient.ends_with("@corp.example") && matches!(currency, "EUR" | "USD")
    })
}

fn payment(amount: &str, domain: &str, currency: &str) -> String {
    format!(r#"{{"amount":{amount},"recipient":"payables@{domain}","currency":"{currency}"}}"#)
}

fn agrees(engine: &Engine) -> Result<()> {
    for amount in ["-1", "0", "0.01", "500", "500.01", "\"5\""] {
        for (domain, currency) in [("corp.example", "EUR"), ("corp.example", "GBP"), ("other.example", "USD")] {
            let args = payment(amount, domain, currency);
            ensure!(allows(engine, "check", "pay0", &args)? == by_hand(&args), "the verdicts differ on {args}");
            finish(engine, "check")?;
        }
    }
    Ok(())
}

/// Times the calls. Their results follow outside the timing.
fn aura<'a>(name: &str, engine: &'a Engine, tool: &'a str, calls: &'a [(String, String)]) -> Contender<'a> {
    Contender::new(name, calls.len(), move || {
        let elapsed = time(|| {
            for (id, args) in calls {
                ensure!(allows(engine, id, tool, black_box(args))?, "a call was refused");
            }
            Ok(())
        })?;
        calls.iter().try_for_each(|(id, _)| finish(engine, id))?;
        Ok(elapsed)
    })
}

fn allows(engine: &Engine, id: &str, tool: &str, args: &str) -> Result<bool> {
    let kind = EventKind::Call { id: id.into(), tool: tool.into(), args: args.into(), cwd: None };
    let decision = engine.submit(&Event { session: "bench".into(), kind })?;
    Ok(decision.is_some_and(|decision| decision.verdict == Verdict::Allow))
}

fn finish(engine: &Engine, id: &str) -> Result<()> {
    let kind = EventKind::Result { id: id.into(), value: "null".into(), error: false };
    engine.submit(&Event { session: "bench".into(), kind })?;
    Ok(())
}
