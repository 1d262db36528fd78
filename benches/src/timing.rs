//! Times contenders in turns, so that a busy moment on the machine falls on all of them alike.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::round::{Call, Played};

/// An engine, set up to play rounds of calls.
pub type Player = Box<dyn FnMut(&[Call]) -> Result<Played>>;

/// Something to measure. Each run does one round of work, and gives the time of one operation in it.
pub struct Contender<'a> {
    name: String,
    round: Box<dyn FnMut() -> Result<f64> + 'a>,
}

impl<'a> Contender<'a> {
    /// `round` gives the time that `operations` operations took.
    pub fn new(name: impl Into<String>, operations: usize, mut round: impl FnMut() -> Result<Duration> + 'a) -> Self {
        Self { name: name.into(), round: Box::new(move || Ok(round()?.as_secs_f64() / operations as f64)) }
    }
}

pub fn time(work: impl FnOnce() -> Result<()>) -> Result<Duration> {
    let start = Instant::now();
    work()?;
    Ok(start.elapsed())
}

/// The median seconds of each contender's operation, by name.
pub fn race(rounds: usize, mut contenders: Vec<Contender>) -> Result<Vec<(String, f64)>> {
    let mut samples = vec![Vec::new(); contenders.len()];
    for _ in 0..rounds {
        for (contender, samples) in contenders.iter_mut().zip(&mut samples) {
            samples.push((contender.round)()?);
        }
    }
    let median = |mut samples: Vec<f64>| {
        samples.sort_by(f64::total_cmp);
        samples[samples.len() / 2]
    };
    Ok(contenders.into_iter().map(|contender| contender.name).zip(samples.into_iter().map(median)).collect())
}

impl Played {
    /// The time of a round whose calls must all be allowed.
    pub fn if_all_allowed(self) -> Result<Duration> {
        ensure!(!self.allowed.contains(&false), "a call was refused");
        Ok(self.elapsed)
    }
}
