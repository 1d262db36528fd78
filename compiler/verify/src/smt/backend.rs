//! The only module that talks to Z3. It keeps to calls that version 4.8.12 has.

use std::time::Instant;

use z3::ast::{Ast, Bool, Dynamic, Int};
use z3::{FuncDecl, Params, SatResult, Sort, StatisticsValue};

use super::arena::{Function, Integer, Op, Term};
use super::budget;
use crate::hashing::HashMap;

/// Z3's own measure of work for one check, so that verdicts do not depend on the machine's speed.
const RLIMIT: u32 = 2_000_000;
const CAUTIOUS_RLIMIT: u32 = 20_000;
/// A last resort for the work that Z3 leaves out of that measure. A check within its budget never comes near it.
const TIMEOUT_MILLISECONDS: u32 = 60_000;
/// About what it costs, in the same units, to read one value from a model and to survey it.
const WORK_PER_UNKNOWN: u64 = 40;

/// Runs `work` in a Z3 context of its own, so that its models do not depend on what the thread was asked before.
pub(crate) fn afresh<T: Send + Sync>(work: impl FnOnce() -> T + Send + Sync) -> T {
    z3::with_z3_config(&z3::Config::new(), work)
}

pub(super) enum Check {
    Unsat,
    /// The value of every application and binder that Z3 has seen. A bool is 0 or 1.
    Sat(Vec<(Term, Integer)>),
    Unknown,
}

pub(super) struct Backend {
    solver: z3::Solver,
    bools: HashMap<Term, Bool>,
    integers: HashMap<Term, Int>,
    functions: HashMap<(Function, usize), FuncDecl>,
    switches: HashMap<Term, Bool>,
    unknowns: Vec<(Term, Dynamic)>,
    names: u32,
    /// What all checks have cost, in the units of [`RLIMIT`].
    pub(super) work: u64,
}

impl Backend {
    pub(super) fn new() -> Self {
        Self::with(Params::new())
    }

    /// A solver that derives no cuts. It gives up on more, but large coefficients do not slow it down.
    pub(super) fn without_cuts() -> Self {
        let mut params = Params::new();
        params.set_u32("arith.solver", 2);
        params.set_u32("arith.branch_cut_ratio", RLIMIT);
        Self::with(params)
    }

    fn with(mut params: Params) -> Self {
        let solver = z3::Solver::new();
        params.set_u32("rlimit", RLIMIT);
        params.set_u32("timeout", TIMEOUT_MILLISECONDS);
        params.set_bool("ctrl_c", false);
        solver.set_params(&params);
        // A scope selects the incremental solver, which is also the quicker one to start.
        solver.push();
        Self {
            solver,
            bools: HashMap::default(),
            integers: HashMap::default(),
            functions: HashMap::default(),
            switches: HashMap::default(),
            unknowns: Vec::new(),
            names: 0,
            work: 0,
        }
    }

    /// Keeps checks short from now on, and charges for it. Z3 does not count what large coefficients cost it, and each
    /// cut that it derives from them has larger ones, so a long check could take for ever.
    pub(super) fn beware_large_coefficients(&mut self) {
        let mut params = Params::new();
        params.set_u32("rlimit", CAUTIOUS_RLIMIT + 20 * self.unknowns.len() as u32);
        self.solver.set_params(&params);
        self.work += u64::from(CAUTIOUS_RLIMIT);
        budget::record(CAUTIOUS_RLIMIT.into());
    }

    pub(super) fn assert(&mut self, term: Term) {
        let lowered = self.bool(term);
        self.solver.assert(lowered);
    }

    pub(super) fn check(&mut self, assumptions: impl IntoIterator<Item = Term>) -> Check {
        let switches: Vec<_> = assumptions.into_iter().map(|term| self.switch(term)).collect();
        let (before, started) = (self.counted(), Instant::now());
        let result = self.solver.check_assumptions(&switches);
        let work = u64::from(self.counted().wrapping_sub(before)) + WORK_PER_UNKNOWN * self.unknowns.len() as u64;
        self.work += work;
        budget::record(work);
        if started.elapsed().as_millis() >= u128::from(TIMEOUT_MILLISECONDS) {
            budget::forfeit();
        }
        match result {
            SatResult::Unsat => Check::Unsat,
            SatResult::Unknown => Check::Unknown,
            SatResult::Sat => self.values().map_or(Check::Unknown, Check::Sat),
        }
    }

    /// The work that Z3 has done on this thread.
    fn counted(&self) -> u32 {
        match self.solver.get_statistics().value("rlimit count") {
            Some(StatisticsValue::UInt(count)) => count,
            Some(StatisticsValue::Double(count)) => count as u64 as u32,
            None => 0,
        }
    }

    fn values(&self) -> Option<Vec<(Term, Integer)>> {
        let model = self.solver.get_model()?;
        let value = |unknown: &Dynamic| {
            let value = model.eval(unknown, true)?;
            let Some(number) = value.as_int() else { return value.as_bool()?.as_bool().map(Integer::from) };
            // Beyond 128 bits a numeral only comes as text, such as `(- 5)`.
            let spelt = || number.to_string().replace(['(', ')', ' ', '\n'], "").parse().ok();
            number.as_i128().map(Integer::new).or_else(spelt)
        };
        self.unknowns.iter().map(|(term, unknown)| Some((*term, value(unknown)?))).collect()
    }

    /// A constant that turns `term` on.
    fn switch(&mut self, term: Term) -> Bool {
        if let Some(known) = self.switches.get(&term) {
            return known.clone();
        }
        let (switch, lowered) = (Bool::new_const(self.name()), self.bool(term));
        self.solver.assert(switch.implies(lowered));
        self.switches.insert(term, switch.clone());
        switch
    }

    fn name(&mut self) -> u32 {
        self.names += 1;
        self.names
    }

    fn bool(&mut self, term: Term) -> Bool {
        if let Some(known) = self.bools.get(&term) {
            return known.clone();
        }
        let (op, operands) = term.parts();
        let mut parts = || operands.iter().map(|part| self.bool(*part)).collect::<Vec<_>>();
        let lowered = match op {
            Op::Bool(value) => Bool::from_bool(value),
            Op::And => Bool::and(&parts()),
            Op::Or => Bool::or(&parts()),
            Op::Not => self.bool(operands[0]).not(),
            Op::Equal => self.integer(operands[0]).eq(self.integer(operands[1])),
            Op::AtMost => self.integer(operands[0]).le(self.integer(operands[1])),
            _ => self.unknown(term, &Sort::bool()).as_bool().unwrap_or_else(|| Bool::new_const(self.name())),
        };
        self.bools.insert(term, lowered.clone());
        lowered
    }

    fn integer(&mut self, term: Term) -> Int {
        if let Some(known) = self.integers.get(&term) {
            return known.clone();
        }
        let (op, operands) = term.parts();
        let lowered = match op {
            Op::Integer(value) => value.to_string().parse().ok(),
            Op::If => Some(self.bool(operands[0]).ite(&self.integer(operands[1]), &self.integer(operands[2]))),
            Op::Add => Some(Int::add(&operands.iter().map(|part| self.integer(*part)).collect::<Vec<_>>())),
            Op::Scale(factor) => Some(Int::mul(&[self.integer(Term::integer(factor)), self.integer(operands[0])])),
            Op::Point(_) => Some(self.integer(operands[0])),
            _ => self.unknown(term, &Sort::int()).as_int(),
        };
        let lowered = lowered.unwrap_or_else(|| Int::new_const(self.name()));
        self.integers.insert(term, lowered.clone());
        lowered
    }

    /// An application, or a constant that stands for a binder.
    fn unknown(&mut self, term: Term, sort: &Sort) -> Dynamic {
        let name = self.name();
        let lowered = match term.as_application() {
            Some((function, operands)) => {
                let operands: Vec<_> = operands.iter().map(|operand| self.integer(*operand)).collect();
                let declare = || FuncDecl::new(name, &vec![&Sort::int(); operands.len()], sort);
                let declared = self.functions.entry((function, operands.len())).or_insert_with(declare);
                declared.apply(&operands.iter().map(|operand| operand as &dyn Ast).collect::<Vec<_>>())
            }
            None => Dynamic::new_const(name, sort),
        };
        self.unknowns.push((term, lowered.clone()));
        lowered
    }
}
