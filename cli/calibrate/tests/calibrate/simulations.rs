//! Each method keeps its bound, and asks little more than it must. The sources are ones whose true risks are known, so
//! a trial needs no test set. `--nocapture` prints the figures.

use aura_calibrate::threshold::{Case, Cut, Tally};
use aura_calibrate::{Method, Report, Share, Source, half_width};
use aura_contract::calibration::Bound;
use aura_contract::{Decimal, jackknife};
use fastrand::Rng;

const TRIALS: usize = 2000;
const ROWS: usize = 500;
const EPSILON: f64 = 0.05;
const DELTA: f64 = 0.05;

fn share(number: f64) -> Share {
    number.to_string().parse().unwrap()
}

fn decimal(number: f64) -> Decimal {
    Decimal::from_units((number * 1e9).round() as i128 * 1_000_000_000).unwrap()
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// Three standard errors of the mean.
fn noise(values: &[f64]) -> f64 {
    let centre = mean(values);
    3.0 * (mean(&values.iter().map(|value| (value - centre).powi(2)).collect::<Vec<_>>()) / values.len() as f64).sqrt()
}

/// Equally likely scores, lowest first, each with the chance that its answer is wrong.
struct Model {
    name: &'static str,
    levels: Vec<(Decimal, f64)>,
}

impl Model {
    fn all() -> [Self; 3] {
        let model = |name, count: u32, wrong: fn(f64) -> f64| {
            let scores = (0..count).map(|level| (f64::from(level) + 0.5) / f64::from(count));
            Self { name, levels: scores.map(|score| (decimal(score), wrong(score))).collect() }
        };
        [
            model("smooth", 1000, |score| (1.0 - score).powi(4)),
            model("ten scores", 10, |score| (1.0 - score).powi(4)),
            model("overconfident", 1000, |score| if score > 0.95 { 0.15 } else { (1.0 - score).powi(6) }),
        ]
    }

    /// The true share that asks, and the true risk, when all levels from `first` on act.
    fn truth(&self, first: usize, is_given_act: bool) -> (f64, f64) {
        let (all, acting) = (self.levels.len(), &self.levels[first..]);
        let wrong: f64 = acting.iter().map(|level| level.1).sum();
        (first as f64 / all as f64, wrong / if is_given_act { acting.len().max(1) } else { all } as f64)
    }

    /// The true risk of each trial's gate, once the mean share that asks is found within `slack` of the best possible.
    fn risks(&self, method: &str, is_given_act: bool, slack: f64, choose: impl Fn(&Tally) -> Option<Cut>) -> Vec<f64> {
        let mut rng = Rng::with_seed(9);
        let truths: Vec<_> = (0..=self.levels.len()).map(|first| self.truth(first, is_given_act)).collect();
        let trial = |_| {
            let case = |_| {
                let (score, wrong) = self.levels[rng.usize(..self.levels.len())];
                Case { score, is_correct: rng.f64() >= wrong }
            };
            let cut = choose(&Tally::of((0..ROWS).map(case).collect()));
            truths[self.levels.partition_point(|level| cut.is_none_or(|cut| level.0 < cut.threshold))]
        };
        let (asks, risks): (Vec<_>, Vec<_>) = (0..TRIALS).map(trial).unzip();
        let best = truths.iter().find(|truth| truth.1 <= EPSILON).unwrap().0;
        let (asks, risk, over) = (mean(&asks), mean(&risks), mean(&excesses(&risks)));
        println!("{method}, {}: risk {risk:.4}, over epsilon {over:.4}, asks {asks:.3}, best {best:.3}", self.name);
        assert!(asks <= best + slack, "{method} asks too often on {}", self.name);
        risks
    }
}

fn excesses(risks: &[f64]) -> Vec<f64> {
    risks.iter().map(|&risk| f64::from(risk > EPSILON)).collect()
}

#[test]
fn risk_control_bounds_the_mean_risk() {
    for model in Model::all() {
        let risks = model.risks("risk", false, 0.03, |tally| tally.risk_control(share(EPSILON)));
        assert!(mean(&risks) <= EPSILON + noise(&risks), "{}", model.name);
    }
}

#[test]
fn learn_then_test_seldom_exceeds_the_joint_risk() {
    for model in Model::all() {
        let risks = model.risks("ltt", false, 0.09, |tally| tally.act_and_wrong(share(EPSILON), share(DELTA), &[]));
        assert!(mean(&excesses(&risks)) <= DELTA, "{}", model.name);
    }
}

#[test]
fn learn_then_test_seldom_exceeds_the_risk_given_act() {
    for model in Model::all() {
        let choose = |tally: &Tally| tally.given_act(share(EPSILON), share(DELTA), &[]);
        assert!(mean(&excesses(&model.risks("ltt given act", true, 0.55, choose))) <= DELTA, "{}", model.name);
    }
}

/// Every gate that acts is bad here, and only just, so each candidate is a fresh chance to be fooled.
#[test]
fn a_score_that_says_nothing_seldom_passes() {
    let model = Model { name: "useless", levels: (0..1000).map(|level| (level.into(), EPSILON * 1.01)).collect() };
    let choose = |tally: &Tally| tally.given_act(share(EPSILON), share(DELTA), &[]);
    assert!(mean(&excesses(&model.risks("ltt given act", true, 0.0, choose))) <= DELTA);
}

fn exponential(rng: &mut Rng) -> f64 {
    -(1.0 - rng.f64()).ln()
}

/// The mean chance of a miss and the mean half-width, for errors whose magnitude is exponential with this mean.
fn conformal(name: &str, scale: f64, calibrate: impl Fn(&mut Rng) -> Option<Decimal>) {
    let mut rng = Rng::with_seed(9);
    let trial = |_| calibrate(&mut rng).unwrap().to_string().parse::<f64>().unwrap();
    let widths: Vec<_> = (0..TRIALS).map(trial).collect();
    let misses: Vec<_> = widths.iter().map(|width| (-width / scale).exp()).collect();
    let (missed, width, best) = (mean(&misses), mean(&widths), -scale * EPSILON.ln());
    println!("conformal, {name}: missed {missed:.4}, half-width {width:.3}, best {best:.3}");
    assert!(missed <= EPSILON + noise(&misses) && width <= best * 1.2, "{name}");
}

#[test]
fn a_conformal_interval_covers_the_truth() {
    for rows in [19, ROWS] {
        conformal(&format!("{rows} rows"), 1.0, |rng| {
            let mut residuals: Vec<_> = (0..rows).map(|_| decimal(exponential(rng) - exponential(rng))).collect();
            half_width(&mut residuals, share(EPSILON))
        });
    }
}

/// The second step triples the error of the first. An interval from the rows of both would be too narrow.
#[test]
fn a_pipelines_interval_covers_its_final_answer() {
    conformal("39 runs of two steps", 3.0, |rng| {
        let errors = (0..39).map(|_| exponential(rng) - exponential(rng));
        let rows: String = errors.map(|error| format!("1,{error:.6}\n2,{:.6}\n", 3.0 * error)).collect();
        let source = Source { text: &format!("step,residual\n{rows}"), ..Source::default() };
        match Bound::parse(&Report::new(source, share(EPSILON), Method::Conformal).ok()?.to_json().ok()?) {
            Ok(Bound::HalfWidth(width)) => width,
            _ => None,
        }
    });
}

#[test]
fn a_jackknife_interval_covers_the_next_extraction() {
    let mut rng = Rng::with_seed(9);
    // One extraction in twenty slips a decimal point.
    let mut extract = || decimal((100.0 + rng.f64() - 0.5) * if rng.u8(..20) == 0 { 10.0 } else { 1.0 });
    let trial = |_| {
        let values: Vec<_> = (0..29).map(|_| extract()).collect();
        let (low, high) = jackknife::interval(&values, decimal(0.1)).unwrap();
        (f64::from(!(low..=high).contains(&extract())), high.checked_sub(low).unwrap())
    };
    let (misses, mut widths): (Vec<_>, Vec<_>) = (0..TRIALS).map(trial).unzip();
    widths.sort();
    let (missed, width) = (mean(&misses), widths[TRIALS / 2]);
    println!("jackknife: missed {missed:.4}, median width {width}, best for 90% {:.3}", 0.9 / 0.95);
    assert!(missed <= 0.2 && width <= decimal(1.2));
}
