//! What a quotation, a path, an address or a domain in a claim says of a call.

use super::Read;
use super::conditions::Reader;
use super::subjects::faces;
use super::values::{PATHS, of_all};
use crate::lexicon::{Home, Term};
use crate::logic::{Condition, Order, literal};
use crate::phrase::Direction;

impl<'a> Reader<'a> {
    pub fn literal(&mut self, text: &str, direction: Direction, named: Option<&[&'a Term]>) -> Read<Condition> {
        let (tool, habits, lexicon) = (self.tool, &self.tool.habits, self.lexicon);
        let faces = |term: &Term| faces(term, direction, tool.arguments());
        let terms: Vec<_> = named.map_or_else(|| tool.terms.iter().filter(|term| faces(term)).collect(), <[_]>::to_vec);
        if let [term] =
            terms.iter().filter(|term| lexicon.values(term).any(|value| value == text)).collect::<Vec<_>>()[..]
        {
            return Ok(self.equals(term, text));
        }
        let has_paths =
            terms.iter().any(|term| term.home == Home::Arguments && term.has(PATHS) && !term.is_destination());
        let is_dotted = text.contains('.') && !text.contains([' ', '/']);
        let code = literal(text);
        if terms.iter().any(|term| term.has("command cmd")) && !text.starts_with(['/', '.']) {
            return self.command(&text.split_whitespace().map(String::from).collect::<Vec<_>>(), named);
        }
        if has_paths && (text.contains('/') || is_dotted) {
            let terms = self.subjects(named, |term| term.has(PATHS) && faces(term))?;
            let is_its_glob = |glob: &&String| glob.trim_start_matches("**/").trim_matches('*') == text;
            let test = match lexicon.globs.iter().find(is_its_glob) {
                Some(glob) => format!(".glob({})", literal(glob)),
                None if text.contains('*') => {
                    format!(".glob({})", literal(&if text.contains('/') { text.into() } else { format!("**/{text}") }))
                }
                None if text.contains('/') => {
                    format!(".under({})", literal(if text.len() > 1 { text.trim_end_matches('/') } else { text }))
                }
                None if text.starts_with('.') => format!(".name.ends_with({code})"),
                None => return Ok(self.each(&terms, |it| Order::Equal.compare(&format!("path({it}).name"), &code))),
            };
            return Ok(self.each(&terms, |it| Condition::plain(format!("path({it}){test}"))));
        }
        let is_domain = is_dotted && !text[1..].contains('@');
        let suits = |term: &Term| {
            faces(term)
                && if is_dotted || direction == Direction::To {
                    term.is_destination() || term.has("branch")
                } else {
                    false
                }
        };
        let terms = self.subjects(named, suits)?;
        if !is_domain {
            let tests: Vec<_> = terms
                .iter()
                .map(|term| {
                    if term.is_optional {
                        self.each(&[term], |it| Order::Equal.compare(it, &code))
                    } else {
                        self.equals(term, text)
                    }
                })
                .collect();
            return Ok(of_all(&tests));
        }
        let domain = text.trim_start_matches('@').to_lowercase();
        let is_web = !text.starts_with('@')
            && (habits.parses_url && !habits.parses_email || terms.iter().all(|term| term.has("url uri link")));
        let (name, suffix) = (literal(&domain), literal(&format!("@{domain}")));
        Ok(self.each(&terms, |it| match () {
            () if is_web && habits.reads_host => Condition::Any(vec![
                Order::Equal.compare(&format!("url({it}).host"), &name),
                Condition::plain(format!("url({it}).in_domain({name})")),
            ]),
            () if is_web => Condition::plain(format!("url({it}).in_domain({name})")),
            () if habits.parses_email => Order::Equal.compare(&format!("email({it}).domain"), &name),
            () => Condition::plain(format!("{it}.ends_with({suffix})")),
        }))
    }
}
