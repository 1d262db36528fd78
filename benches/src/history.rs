//! A call and its result under a keyed prerequisite and a windowed budget, as the history that they cover grows.
//!
//! One call is made each second of simulated time, so a window always holds two events per second of its length, and
//! each call pushes an old one out.

use anyhow::{Result, ensure};
use aura_engine::{Circumstances, Engine, Event, EventKind, Store};

use crate::plot::Plot;
use crate::product::Product;
use crate::report::{Bar, Report};
use crate::rival;
use crate::round::{Call, play};
use crate::timing::{Contender, Player, race};

const ROUNDS: usize = 100;
/// The events in a window.
const AURA_SIZES: &[i64] = &[100, 1_000, 10_000, 100_000, 1_000_000];
const DOGWOOD_SIZES: &[i64] = &[100, 1_000, 10_000];
/// One call in this many verifies an account. The others pay one.
const CYCLE: i64 = 5;
const LARGEST_AMOUNT: i64 = 100;

/// An engine's name, the sizes at which it runs, how it is set up for one, and how many calls a round then has.
type Line<'a> = (&'a str, &'a [i64], &'a dyn Fn(i64) -> Result<Player>, fn(i64) -> usize);

pub fn run(product: &Product, report: &mut Report) -> Result<()> {
    agree(product)?;
    let dogwood_name = format!("Dogwood {}", rival::version("dogwood-local-engine")?);
    let aura_on = |store: fn() -> Result<Store>| move |events| aura(product, events, store()?);
    let lines: [Line; 3] = [
        ("Aura", AURA_SIZES, &aura_on(|| Ok(Store::memory())), |_| 1_000),
        ("Aura, with a temporary ledger", DOGWOOD_SIZES, &aura_on(|| Ok(Store::temporary()?)), |_| 200),
        (&dogwood_name, DOGWOOD_SIZES, &|events| dogwood(product, events), |events| if events > 100 { 5 } else { 50 }),
    ];
    let mut contenders = Vec::new();
    for (name, sizes, player, calls) in lines {
        for &events in sizes {
            let (mut player, mut trace, calls) = (player(events)?, trace(events, LARGEST_AMOUNT), calls(events));
            let mut play = move |calls| player(&trace.by_ref().take(calls).collect::<Vec<_>>())?.if_all_allowed();
            play(usize::try_from(events / 2)?)?;
            contenders.push(Contender::new(format!("{name}, {events} events"), calls, move || play(calls)));
        }
    }
    let rows = race(ROUNDS, contenders)?;
    report.times("A call and its result, with history", &rows);

    let mut times = rows.iter().map(|(_, seconds)| *seconds);
    let lines = lines.map(|(name, sizes, ..)| {
        (name.to_owned(), sizes.iter().map(|&events| events as f64).zip(&mut times).collect::<Vec<_>>())
    });
    let [(_, aura), _, (_, dogwood)] = &lines;
    let (least, most) = (aura[0].1, aura[aura.len() - 1].1);
    report.ratio("Dogwood's time over Aura's, at 100 events", dogwood[0].1 / least, Bar::AtLeast(25.0), Some(50.0));
    report.ratio("Aura's time at a million events over that at 100", most / least, Bar::AtMost(2.0), None);
    report.plot(
        "history.svg",
        &Plot { title: "A call and its result", size: "Events in the window", lines: lines.into() },
    )
}

/// Compares verdicts on a trace that is too much for the policy: verifications lapse, and the budget runs out.
fn agree(product: &Product) -> Result<()> {
    let calls: Vec<_> = trace(150, 4 * LARGEST_AMOUNT).take(2_000).collect();
    let verdicts = aura(product, 100, Store::memory())?(&calls)?.allowed;
    ensure!(verdicts.contains(&false), "nothing was denied");
    ensure!(aura(product, 100, Store::temporary()?)?(&calls)?.allowed == verdicts, "the ledger changes verdicts");
    ensure!(dogwood(product, 100)?(&calls)?.allowed == verdicts, "Dogwood's verdicts differ from Aura's");
    Ok(())
}

/// Verifies accounts in turn, each once in that many events, and pays them at random.
fn trace(events: i64, largest_amount: i64) -> impl Iterator<Item = Call> {
    let (accounts, mut random) = (events / 2 / CYCLE, fastrand::Rng::with_seed(1));
    (0..).map(move |at| {
        let (tool, args) = if at % CYCLE == 0 {
            ("verify", format!(r#"{{"account":"account-{}"}}"#, at / CYCLE % accounts))
        } else {
            let (account, amount) = (random.i64(0..accounts.min(at / CYCLE + 1)), random.i64(1..=largest_amount));
            ("pay", format!(r#"{{"account":"account-{account}","amount":{amount}}}"#))
        };
        Call { tool: tool.to_owned(), args, at }
    })
}

fn sized(policy: &str, events: i64) -> String {
    let seconds = events / 2;
    policy.replace("WINDOW", &format!("{seconds}s")).replace("BUDGET", &(seconds * LARGEST_AMOUNT).to_string())
}

fn aura(product: &Product, events: i64, store: Store) -> Result<Player> {
    let engine = Engine::new(product.load(&sized(include_str!("../work/bank.aura.in"), events))?, store)?;
    Ok(Box::new(move |calls| {
        play(calls, |Call { tool, args, at }| {
            let then = Circumstances { now: Some((*at).into()), ..Circumstances::default() };
            let submit = |kind| engine.submit_with(&Event { session: "session-1".into(), kind }, then);
            let call = EventKind::Call { id: "call-1".into(), tool: tool.into(), args: args.into(), cwd: None };
            let has_started = submit(call)?.is_some_and(|decision| decision.started);
            if has_started {
                submit(EventKind::Result { id: "call-1".into(), value: "null".into(), error: false })?;
            }
            Ok(has_started)
        })
    }))
}

fn dogwood(product: &Product, events: i64) -> Result<Player> {
    let policy = sized(include_str!("../work/bank.dw.in"), events);
    let texts = [&policy, include_str!("../work/bank.cedarschema"), include_str!("../work/bank.dwschema")];
    rival::start(product, "dogwood", &texts)
}
