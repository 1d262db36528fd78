//! The little that can be said of functions that are not modelled: their real values at the operands that a model
//! chose, a few laws, and operands that are worth trying.

use aura_contract::{Builtin, Decimal, Text, Value, time};

use super::parsed::likely_texts;
use super::value::{Kind, Part, Place, Root};
use super::world::{Symbol, World};
use crate::smt::{Model, Speller, Term};
use crate::strings::StringTest;

/// The most work that is spent on one real value.
const COST_LIMIT: u64 = 1 << 20;
/// How many times one search guesses operands.
const GUESSES: u32 = 12;

impl World<'_> {
    /// What the function really gives at this place, if the model's operands are known values.
    pub(super) fn about_function(
        &self,
        application: Term,
        builtin: Builtin,
        place: &Place,
        part: Part,
        model: &Model,
    ) -> Term {
        // A proof holds on any file system.
        if builtin == Builtin::Path && self.row.is_none() {
            return Term::TRUE;
        }
        let (operands, steps) = place.path.split_at(builtin.arity());
        let Some((values, pins)) =
            operands.iter().map(|token| self.operand(*token, model)).collect::<Option<(Vec<_>, Vec<_>)>>()
        else {
            return Term::TRUE;
        };
        let values: Vec<_> = values.iter().collect();
        if builtin.cost(&values) > COST_LIMIT {
            return Term::TRUE;
        }
        let whole = builtin.apply(&values).unwrap_or(Value::Unreadable);
        let inside = steps.iter().try_fold(&whole, |value, step| match value {
            Value::List(items) => items.get(usize::try_from(model.value(*step)).ok()?),
            Value::Record(_) => Some(value.field(&model.text(*step)?).unwrap_or(&Value::Null)),
            _ => value.field(&model.text(*step)?),
        });
        let Some(value) = inside else { return Term::TRUE };
        let datum = self.literal(value);
        let real = match (part, value) {
            (Part::Kind, Value::Null) => self.is_vacant(place),
            (Part::Kind, _) => application.equals(datum.kind),
            (Part::Truth, Value::Bool(_)) => application.equals(datum.truth),
            (Part::Number, Value::Number(_) | Value::Time(_)) => application.equals(datum.number),
            (Part::Text, Value::String(_) | Value::Time(_)) => application.equals(datum.text),
            (Part::Size, Value::List(items)) => application.equals(Term::integer(items.len() as u64)),
            _ => Term::TRUE,
        };
        Term::all(pins.into_iter().chain(steps.iter().map(|step| model.pinned(*step)))).implies(real)
    }

    /// The value that a token stands for in the model, and the statement that it does.
    fn operand(&self, token: Term, model: &Model) -> Option<(Value, Term)> {
        match self.meaning(token) {
            // A proof would never run out of numbers to try.
            Some((Symbol::Code(Kind::Number), number)) if self.row.is_some() || number[0].as_integer().is_some() => {
                Some((Value::Number(decimal(model, number[0])?), model.pinned(number[0])))
            }
            _ => Some((Value::String(model.text(token)?), model.pinned(token))),
        }
    }

    fn function_place(&self, application: Term) -> Option<(Builtin, Place, Part)> {
        let (Symbol::Part(root @ Root::Function(builtin), part), path) = self.meaning(application)? else {
            return None;
        };
        Some((builtin, Place { root, path: path.to_vec() }, part))
    }

    /// Laws of the functions on strings, for the tests that are asked of their results.
    pub(super) fn about_string_functions(&self, applications: &[Term]) -> Vec<Term> {
        let tests: Vec<_> = applications.iter().filter_map(|application| application.as_test()).collect();
        let is_measured = |text: Term| {
            let has_bound =
                |(test, tested): &(StringTest, Term)| *tested == text && matches!(test, StringTest::LengthAtLeast(_));
            applications.contains(&text.length()) || tests.iter().any(has_bound)
        };
        let mut lemmas = Vec::new();
        for &result in applications {
            let Some((builtin, place, part)) = self.function_place(result) else { continue };
            match (builtin, part, &place.path[..]) {
                (Builtin::StartsWith | Builtin::EndsWith | Builtin::Contains, Part::Truth, &[whole, piece]) => {
                    lemmas.push(whole.equals(piece).implies(result));
                    let test = |text| match builtin {
                        Builtin::StartsWith => StringTest::StartsWith(text),
                        Builtin::EndsWith => StringTest::EndsWith(text),
                        _ => StringTest::Contains(text),
                    };
                    // What begins, ends or lies in the piece does the same in the whole.
                    let inherited = tests.iter().filter(|(_, text)| *text == whole).map(|(asked, _)| asked);
                    let inherited = inherited.filter(|asked| {
                        matches!(asked, StringTest::Contains(_))
                            || piece_of(asked).is_some_and(|text| test(text.clone()) == **asked)
                    });
                    lemmas.extend(
                        inherited
                            .map(|asked| (result & piece.passes(asked.clone())).implies(whole.passes(asked.clone()))),
                    );
                    if let Some(left) = self
                        .function_place(piece)
                        .filter(|joined| joined.0 == Builtin::Add)
                        .and_then(|joined| joined.1.path.iter().find_map(|part| part.as_text()))
                    {
                        lemmas.push(result.implies(whole.passes(StringTest::Contains(left))));
                    }
                }
                (Builtin::Split, Part::Size, [_, _]) => lemmas.push(Term::ZERO.below(result)),
                (Builtin::Add, Part::Text, &[left, right]) => {
                    lemmas.extend(is_measured(result).then(|| result.length().equals(left.length() + right.length())));
                    for (test, _) in tests.iter().filter(|(_, text)| *text == result) {
                        let sides: &[Term] = match test {
                            StringTest::StartsWith(_) => &[left],
                            StringTest::EndsWith(_) => &[right],
                            StringTest::Contains(_) | StringTest::LengthAtLeast(_) => &[left, right],
                            _ => &[],
                        };
                        lemmas.extend(
                            sides.iter().map(|side| side.passes(test.clone()).implies(result.passes(test.clone()))),
                        );
                    }
                }
                (Builtin::Lower | Builtin::Upper | Builtin::Trim, Part::Text, &[text]) => {
                    // Trimming only takes away, and a change of case only adds.
                    let (shorter, longer) = if builtin == Builtin::Trim { (result, text) } else { (text, result) };
                    lemmas.extend(
                        (is_measured(result) || is_measured(text)).then(|| shorter.length().at_most(longer.length())),
                    );
                    if builtin == Builtin::Trim && self.function_place(text).is_some_and(|(inner, ..)| inner == builtin)
                    {
                        lemmas.push(result.equals(text));
                    }
                    for (test, _) in tests.iter().filter(|(_, tested)| *tested == text) {
                        lemmas.extend(
                            carried(builtin, test)
                                .map(|carried| text.passes(test.clone()).implies(result.passes(carried))),
                        );
                    }
                }
                _ => {}
            }
        }
        lemmas
    }

    /// For each string that an opaque function is applied to, that it is one of a few likely texts.
    pub(super) fn guess_operands(&self, model: &Model) -> Vec<Term> {
        let parts: Vec<_> =
            model.applications.iter().filter_map(|term| Some((*term, self.function_place(*term)?))).collect();
        let is_open = |token: &Term| match self.meaning(*token) {
            Some((Symbol::Part(Root::Function(_), _), _)) => false,
            Some((Symbol::Part(_, Part::Text | Part::Key), _)) => model.text(*token).is_none(),
            _ => false,
        };
        let mut open: Vec<_> = parts
            .iter()
            .flat_map(|(_, (builtin, place, _))| &place.path[..builtin.arity()])
            .copied()
            .filter(is_open)
            .collect();
        open.sort();
        open.dedup();
        if open.is_empty() || self.guesses.replace(self.guesses.get() + 1) >= GUESSES {
            return Vec::new();
        }

        let mut speller = Speller::new(model);
        let mut wanted = Vec::new();
        let (mut texts, mut elements) = (Vec::<Text>::new(), Vec::new());
        for (term, (builtin, place, part)) in &parts {
            let (operands, steps) = place.path.split_at(builtin.arity());
            let written: Vec<_> = operands.iter().filter_map(|operand| operand.as_text()).collect();
            let operands: Vec<_> = operands.iter().filter_map(|operand| speller.spell(*operand, "text")).collect();
            let result: Option<Text> = match (builtin, part) {
                (_, Part::Text) => speller.spell(*term, "text"),
                (Builtin::ParseTime, Part::Number) => decimal(model, *term).map(|seconds| time::format(seconds).into()),
                (_, Part::Number) => decimal(model, *term).map(|number| number.to_string().into()),
                _ => None,
            };
            if let Some(likely) = likely_texts(*builtin, &written, result.as_ref(), &wanted) {
                wanted.extend(result);
                texts.extend(likely);
                continue;
            }
            match (builtin, &operands[..], &result) {
                (Builtin::Split, [_, separator], _) => {
                    let position = if *part == Part::Size {
                        model.value(*term) - 1
                    } else {
                        steps.first().map_or(0.into(), |step| model.value(*step))
                    };
                    let position = usize::try_from(position).unwrap_or(0).min(64);
                    elements.resize(elements.len().max(position + 1), Text::from("a"));
                    result.iter().for_each(|element| elements[position] = element.clone());
                    texts.push(elements.join(separator).into());
                }
                (_, [left, right], None) => {
                    texts.extend([format!("{left}{right}"), format!("{right}{left}")].map(Text::from))
                }
                (_, [left, right], Some(result)) => texts.extend(
                    [result.strip_prefix(left.as_str()), result.strip_suffix(right.as_str())]
                        .into_iter()
                        .flatten()
                        .map(Text::from),
                ),
                (_, _, Some(result)) => {
                    texts.extend([result.to_uppercase(), result.to_lowercase(), format!(" {result}")].map(Text::from))
                }
                _ => texts.extend(["1", "2026-01-01"].map(Text::from)),
            }
            texts.extend(result.into_iter().chain(operands));
        }
        texts.extend(
            open.iter()
                .filter_map(|operand| speller.spell(*operand, "text"))
                .flat_map(|text| [text.to_uppercase().into(), text]),
        );
        open.iter().map(|operand| Term::any(texts.iter().rev().map(|text| operand.equals(Term::text(text))))).collect()
    }
}

pub(crate) fn decimal(model: &Model, units: Term) -> Option<Decimal> {
    Decimal::from_units(model.value(units).try_into().ok()?)
}

fn piece_of(test: &StringTest) -> Option<&Text> {
    if let StringTest::StartsWith(piece) | StringTest::EndsWith(piece) | StringTest::Contains(piece) = test {
        Some(piece)
    } else {
        None
    }
}

/// The test that the function's result passes when its operand passes this one.
fn carried(builtin: Builtin, test: &StringTest) -> Option<StringTest> {
    // Beyond ASCII, a letter's case can depend on its neighbours.
    let piece = piece_of(test)
        .filter(|piece| piece.is_ascii() && (builtin != Builtin::Trim || piece.trim() == piece.as_str()))?;
    let Ok(Value::String(changed)) = builtin.apply(&[&Value::String(piece.clone())]) else { return None };
    Some(match test {
        StringTest::StartsWith(_) => StringTest::StartsWith(changed),
        StringTest::EndsWith(_) => StringTest::EndsWith(changed),
        _ => StringTest::Contains(changed),
    })
}
