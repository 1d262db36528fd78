//! Conditions, and their spelling in Aura.

/// A condition on a call.
#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    /// Both ways are spelt out, since they need not be opposites: of a list of addresses, all are inside a domain, or
    /// none is. Either may be what a claim demands, so each is the stronger of its possible senses.
    Atom {
        holds: String,
        fails: String,
    },
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

impl Condition {
    /// A test that needs no brackets after `not`.
    pub fn plain(test: impl Into<String>) -> Self {
        let holds = test.into();
        Self::Atom { fails: format!("not {holds}"), holds }
    }

    /// Its opposite.
    pub fn negated(self) -> Self {
        Self::Not(Box::new(self))
    }

    /// Itself or its opposite.
    pub fn signed(self, is_positive: bool) -> Self {
        if is_positive { self } else { self.negated() }
    }

    /// The same, with both spellings changed.
    pub fn wrapped(&self, wrap: impl Fn(&str) -> String) -> Self {
        Self::Atom { holds: wrap(&self.spell(true, None)), fails: wrap(&self.spell(false, None)) }
    }

    /// As an Aura expression.
    pub fn code(&self) -> String {
        self.spell(true, None)
    }

    fn spell(&self, is_positive: bool, inside: Option<&str>) -> String {
        let (parts, is_conjunction) = match self {
            Self::Atom { holds, fails } => return (if is_positive { holds } else { fails }).clone(),
            Self::Not(inner) => return inner.spell(!is_positive, inside),
            Self::All(parts) => (parts, is_positive),
            Self::Any(parts) => (parts, !is_positive),
        };
        let joint = if is_conjunction { " and " } else { " or " };
        match parts.as_slice() {
            [] => is_conjunction.to_string(),
            [only] => only.spell(is_positive, inside),
            _ => {
                let mut parts: Vec<_> = parts.iter().map(|part| part.spell(is_positive, Some(joint))).collect();
                // An approved call then satisfies the claim even if another part cannot be evaluated.
                parts.sort_by_key(|part| part != "approved");
                let text = parts.join(joint);
                if inside.is_some_and(|outer| outer != joint) { format!("({text})") } else { text }
            }
        }
    }
}

/// A comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Below,
    AtMost,
    Equal,
    AtLeast,
    Above,
}

impl Order {
    /// `left` against `right`.
    pub fn compare(self, left: &str, right: &str) -> Condition {
        let (holds, fails) = match self {
            Self::Below => ("<", ">="),
            Self::AtMost => ("<=", ">"),
            Self::Equal => ("==", "!="),
            Self::AtLeast => (">=", "<"),
            Self::Above => (">", "<="),
        };
        Condition::Atom { holds: format!("{left} {holds} {right}"), fails: format!("{left} {fails} {right}") }
    }

    /// Whether it bounds from above.
    pub fn is_cap(self) -> bool {
        matches!(self, Self::Below | Self::AtMost)
    }
}

/// Any text as a string literal. This is the only way in which a goal's own characters reach a property.
pub fn literal(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Seconds as a duration literal.
pub fn duration(seconds: u64) -> String {
    let units = [(86_400, "d"), (3600, "h"), (60, "m")];
    let unit = units.into_iter().find(|(size, _)| seconds.is_multiple_of(*size));
    unit.map_or_else(|| format!("{seconds}s"), |(size, unit)| format!("{}{unit}", seconds / size))
}
