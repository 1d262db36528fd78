//! English words: their stems, and which of them mean the same.

use rust_stemmers::{Algorithm, Stemmer};

/// Forms that the stemmer does not take back to their verb, which comes first.
const IRREGULAR: &str = "pay paid payment payments payout payouts|send sent|write wrote written|run ran|buy bought|\
    spend spent|build built|hold held|give gave given|make made|take took taken|find found|get got gotten|\
    ship shipment shipments|withdraw withdrew withdrawn|sell sold|go goes went gone|do does did done|see saw seen|\
    publish publication|redeem redemption redemptions|\
    invite invitation invitations|apologise apologize apology apologies apologized apologizing apologizes|\
    summarise summarize summarized summarizing summarizes|replace replacement replacements|add added adding|\
    accept acceptance|freeze froze frozen|lend lent|tell told|keep kept|steal stolen|choose chose chosen|\
    begin began begun|hide hid hidden|draw drew drawn|leave left|lose lost loss|person people|analyse analysis|\
    deliver delivery|query queried|address addressed|status statuses|login logins|lookup lookups";

/// Endings of nouns, and of the verbs that they come from.
const DERIVED: [(&str, &str); 7] = [
    ("scription", "scribe"),
    ("ification", "ify"),
    ("mission", "mit"),
    ("pension", "pend"),
    ("tension", "tend"),
    ("isation", "ise"),
    ("olution", "olve"),
];

/// Two words that name one thing.
const COMPOUNDS: [(&str, &str, &str); 9] = [
    ("log", "in", "login"),
    ("sign", "in", "login"),
    ("log", "out", "logout"),
    ("sign", "out", "logout"),
    ("check", "out", "checkout"),
    ("roll", "back", "rollback"),
    ("back", "up", "backup"),
    ("e", "mail", "email"),
    ("web", "page", "webpage"),
];

/// Verbs that only look at things.
const READING: &str = "get fetch retrieve look lookup read load view check inspect find list search query browse visit";

/// Verbs whose object names the action as well as they do: to send an email is to email.
const MAKING: &str = "send issue create make place post run execute book apply give grant schedule buy submit add set do open start \
    write generate draft print request share forward upload";

const OTHER_VERBS: &str = "cancel delete remove drop purge update modify edit change write move rename close void \
    reject accept approve verify validate return exchange replace release lock unlock archive restore clear revoke \
    forward reply share upload download charge refund pay transfer";

const SYNONYMS: &[&str] = &[
    "deploy ship release",
    "voucher coupon",
    "notify alert",
    "cancel void",
    "get fetch retrieve look lookup read load view check inspect find",
    "fetch browse visit download",
    "begin start",
    "login authenticate",
    "delete remove erase purge drop destroy wipe",
    "modify change update edit alter write overwrite amend",
    "pay transfer wire remit transaction",
    "charge bill debit",
    "refund reimburse",
    "book reserve",
    "buy purchase",
    "run execute",
    "issue give grant apply",
    "create add make",
    "publish post",
    "verify validate",
    "reject decline",
    "email mail message",
    "directory folder dir",
    "page webpage website site url web",
    "user customer client",
    "baggage bag luggage",
    "shell bash command",
    "sms text",
    "recipient to payee destination receiver addressee",
    "quantity qty units",
];

/// Names of a sum of money, the likeliest first.
pub const MONEY: &str = "amount total price cost value cents usd sum salary";

/// Names of the place that something is sent to.
pub const DESTINATIONS: &str = "to cc bcc recipient payee destination address email url guest receiver attendee";

/// What the inflections of a word share.
pub fn stem(word: &str) -> String {
    let word = word.to_lowercase();
    let forms = IRREGULAR.split('|').find(|forms| forms.split(' ').any(|form| form == word));
    let singular = word.strip_suffix('s').unwrap_or(&word);
    let derived = DERIVED
        .iter()
        .find_map(|(noun, verb)| Some(format!("{}{verb}", singular.strip_suffix(noun).filter(|root| root.len() > 1)?)));
    let base = forms.and_then(|forms| forms.split(' ').next()).or(derived.as_deref()).unwrap_or(&word);
    // The stemmer leaves the plural of an abbreviation, such as `vms`, alone.
    let singular =
        base.strip_suffix('s').filter(|rest| rest.len() > 1 && !rest.contains(['a', 'e', 'i', 'o', 'u', 'y']));
    Stemmer::create(Algorithm::English).stem(singular.unwrap_or(base)).into_owned()
}

/// The stems of the words in a name, be it in snake case, camel case or prose.
pub fn stems(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for char in name.chars() {
        spaced.extend((char.is_uppercase() && previous.is_lowercase()).then_some(' '));
        spaced.push(if char.is_alphanumeric() { char } else { ' ' });
        previous = char;
    }
    let mut stems: Vec<String> = Vec::new();
    for word in spaced.split_whitespace().map(stem) {
        match stems.last().and_then(|last| compound(last, &word)) {
            Some(whole) => _ = stems.splice(stems.len() - 1.., [whole]),
            None => stems.push(word),
        }
    }
    stems
}

/// The one stem that two stand for.
pub fn compound(first: &str, second: &str) -> Option<String> {
    COMPOUNDS.iter().find(|(a, b, _)| *a == first && *b == second).map(|(.., whole)| stem(whole))
}

/// The place of a stem in a list of words.
pub fn rank(word: &str, list: &'static str) -> Option<usize> {
    use std::cell::RefCell;
    use std::collections::HashMap;
    thread_local!(static STEMMED: RefCell<HashMap<&'static str, Vec<String>>> = RefCell::default());
    STEMMED.with_borrow_mut(|stemmed| {
        let stems = stemmed.entry(list).or_insert_with(|| list.split(' ').map(stem).collect());
        stems.iter().position(|stem| stem == word)
    })
}

/// Whether a stem is that of a word in the list.
pub fn among(word: &str, list: &'static str) -> bool {
    rank(word, list).is_some()
}

/// Whether two stems are the same, or those of synonyms.
pub fn are_alike(a: &str, b: &str) -> bool {
    a == b || SYNONYMS.iter().any(|group| among(a, group) && among(b, group))
}

/// Whether the verb only looks at things.
pub fn is_reading(verb: &str) -> bool {
    among(verb, READING)
}

/// Whether the verb's object names the action by itself.
pub fn is_making(verb: &str) -> bool {
    among(verb, MAKING)
}

/// Whether the stem is known to be a verb's.
pub fn is_verb(word: &str) -> bool {
    is_reading(word) || is_making(word) || among(word, OTHER_VERBS)
}
