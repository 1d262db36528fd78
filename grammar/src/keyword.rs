//! The words that mean something to the grammar.
//!
//! Tools and variables are often called `type`, `label` or `before`, so few words are reserved. The others are
//! keywords only where a name could not stand; their [`Role`] says where that is.

/// Where a word is a keyword.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Wherever an expression may be.
    Reserved,
    /// Where a declaration may begin.
    Declaration,
    /// Where a clause may begin.
    Clause,
    /// Straight after an operand.
    Continuation,
    /// In a CTL formula.
    Temporal,
    /// In one fixed place, such as `per` after `once`.
    Placed,
}

macro_rules! keywords {
    ($($role:ident: $($keyword:ident $text:literal),+;)+) => {
        /// A word that is a keyword somewhere.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Keyword {
            $($($keyword,)+)+
        }

        impl Keyword {
            const ALL: &[Self] = &[$($(Self::$keyword,)+)+];

            pub(crate) fn from_text(text: &str) -> Option<Self> {
                match text {
                    $($($text => Some(Self::$keyword),)+)+
                    _ => None,
                }
            }

            pub(crate) fn text(self) -> &'static str {
                match self {
                    $($(Self::$keyword => $text,)+)+
                }
            }

            pub(crate) fn role(self) -> Role {
                match self {
                    $($(Self::$keyword)|+ => Role::$role,)+
                }
            }
        }
    };
}

keywords! {
    Reserved: And "and", Or "or", Not "not", Implies "implies", In "in", If "if", Then "then", Else "else", Try "try",
        For "for", True "true", False "false", Null "null", Started "started", Running "running",
        Succeeded "succeeded", Failed "failed", Said "said";
    Declaration: Policy "policy", Import "import", Const "const", Override "override", Type "type", Fn "fn", Context "context",
        Label "label", Origin "origin", Effect "effect", Node "node", Each "each", Flow "flow", Prove "prove",
        State "state", Workflow "workflow", Probe "probe", Calibration "calibration";
    Clause: Require "require", Ask "ask", Ensure "ensure", Once "once", Let "let", Is "is", Taints "taints",
        Vouches "vouches", Clears "clears", Waive "waive", Reads "reads", Writes "writes", Inferred "inferred",
        Retries "retries", Attests "attests", Drops "drops", Masks "masks";
    Continuation: From "from", As "as", Across "across", Since "since", Within "within", Retryable "retryable",
        Prefix "prefix", On "on", At "at", Times "times", Before "before", Excludes "excludes", LeadsTo "leads_to",
        Until "U", Merged "merged", By "by", Steps "steps", Seed "seed", Temperature "temperature";
    Temporal: AllNext "AX", ExistsNext "EX", AllFinally "AF", ExistsFinally "EF", AllGlobally "AG",
        ExistsGlobally "EG";
    Placed: Per "per", Sessions "sessions", Failure "failure", Most "most", Map "map", Always "always",
        Reachable "reachable", Terminates "terminates", Ctl "ctl", All "A", Exists "E", Input "input",
        Except "except", Fork "fork", Join "join", Pure "pure", Idempotent "idempotent", Compensated "compensated",
        Decreasing "decreasing", Remote "remote", Deterministic "deterministic", Secrets "secrets";
}

/// What other languages call some of the keywords.
const SYNONYMS: &[(&str, Keyword)] = &[
    ("tool", Keyword::Node),
    ("def", Keyword::Fn),
    ("func", Keyword::Fn),
    ("function", Keyword::Fn),
    ("include", Keyword::Import),
    ("use", Keyword::Import),
    ("assert", Keyword::Require),
    ("var", Keyword::Let),
    ("when", Keyword::If),
    ("where", Keyword::If),
    ("otherwise", Keyword::Else),
];

impl Keyword {
    pub(crate) fn with_role(role: Role) -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().filter(move |keyword| keyword.role() == role)
    }

    /// The candidate that `word` was most likely meant to be.
    pub(crate) fn closest(word: &str, candidates: impl IntoIterator<Item = Self>) -> Option<Self> {
        let distance = |keyword: Self| {
            let text = keyword.text();
            if SYNONYMS.contains(&(word, keyword)) {
                return Some(0);
            }
            if word == text || word.len() > 2 * text.len() {
                return None;
            }
            let distance = strsim::osa_distance(&word.to_ascii_lowercase(), &text.to_ascii_lowercase());
            (distance <= word.len().max(text.len()) / 3).then_some(distance)
        };
        let near = candidates.into_iter().filter_map(|keyword| Some((distance(keyword)?, keyword)));
        near.min_by_key(|(distance, _)| *distance).map(|(_, keyword)| keyword)
    }

    pub(crate) fn begins_source(self) -> bool {
        matches!(self, Self::Started | Self::Running | Self::Succeeded | Self::Failed | Self::Said)
    }

    /// Whether what it is part of may be complete after it.
    pub(crate) fn ends_operand(self) -> bool {
        use Keyword::*;
        matches!(self, True | False | Null | Said | Sessions | Failure | Times | Retryable | Terminates)
            || matches!(self, Steps | Pure | Idempotent | Remote | Deterministic | Secrets)
    }
}
