//! The words of the language, each with its form and meaning.

/// A form, which begins with the word, and what it means.
pub type Entry = (&'static str, &'static str);

/// The word that an entry is about.
pub fn word((form, _): &Entry) -> &'static str {
    form.split([' ', '(', ':']).next().unwrap_or(form)
}

pub fn look_up(entries: &'static [Entry], wanted: &str) -> Option<&'static Entry> {
    entries.iter().find(|entry| word(entry) == wanted)
}

pub const DECLARATIONS: &[Entry] = &[
    ("policy NAME", "Names the policy. Stored history is kept under this name."),
    ("import \"FILE\"", "Adds a policy file, a bundled pack, the signatures of a tool list, or a schema as a type."),
    ("const NAME = EXPR", "A value that is computed at compile time."),
    ("override NAME = EXPR", "Replaces a constant. In `EXPR` the name stands for the old value."),
    ("type NAME = TYPE", "Another name for a type."),
    ("fn name(a: T) = EXPR", "A function. It can read anything but `args` and `result`."),
    ("context { user: string }", "What the harness says about a session when it opens."),
    ("label NAME", "A mark that a session can gain by `taints`."),
    ("origin NAME", "A set of values that tools vouch for, and `from` tests."),
    ("effect NAME", "A tag for nodes, written `@NAME`."),
    ("node NAME(a: T) -> T { … }", "A tool or step that the agent may call."),
    ("each SELECTOR { … }", "Adds clauses to several nodes."),
    ("flow { a -> b }", "An order of steps."),
    ("workflow { a -> b }", "An order of steps with forks and joins."),
    ("state { key: T }", "The keys that a workflow's steps read and write."),
    ("probe name(a: T) -> T", "A question that the sidecar puts to the world, called like a function."),
    ("calibration NAME = \"FILE\"", "A threshold or an interval from `aura calibrate`."),
    ("prove NAME: CLAIM", "A property that the compiler proves for every agent."),
];

pub const CLAUSES: &[Entry] = &[
    ("require NAME: EXPR else \"message\"", "The call is denied unless this is true."),
    ("ask NAME: EXPR else \"message\"", "If this is true, a person has to approve the call."),
    ("ensure NAME: EXPR else \"message\"", "A result is withheld unless this is true."),
    ("once per EXPR", "Allows one call for each value."),
    ("let NAME = EXPR else \"message\"", "Names a value throughout its block."),
    ("is @EFFECT if EXPR", "The call has the effect only when this is true."),
    ("taints LABEL if EXPR", "The session gains the label when the result reaches the model."),
    ("vouches EXPR as ORIGIN if EXPR", "Each string and number in the value joins the origin."),
    ("clears LABEL if EXPR", "The session loses the label on a delivered result."),
    ("drops result.FIELD if EXPR", "Removes fields before the result reaches the model."),
    ("masks secrets if EXPR", "Hides secrets in results and tool errors."),
    ("waive CHECK \"reason\"", "Accepts one built-in finding on this node."),
    ("reads KEY", "The keys of the state that this step takes."),
    ("writes KEY", "The keys of the state that this step may set."),
    ("inferred reads KEY", "A guess at what a step reads or writes. It is analysed and never enforced."),
    ("retries N", "The step may start again after a failure, so many times."),
    ("attests FACT", "A fact about the step that the checks take on trust."),
];

pub const CLAIMS: &[Entry] = &[
    ("always EXPR", "This holds at every moment of every session."),
    ("reachable SELECTOR", "Some session gets to start such a call."),
    ("terminates", "Every cycle has a bounded edge."),
    ("ctl FORMULA", "This holds at `start`, on the edges as they are written."),
];

pub const RELATIONS: &[Entry] = &[
    ("before B", "`A before B`: no call of `B` starts until one of `A` has succeeded."),
    ("excludes B", "`A excludes B`: no session starts both."),
    ("leads_to B", "`A leads_to B`: a turn cannot end after `A` until `B` has succeeded."),
];

pub const SOURCES: &[Entry] = &[
    ("started SELECTOR", "The calls that were allowed or approved, however they ended."),
    ("running SELECTOR", "The calls that have not finished."),
    ("succeeded SELECTOR", "The calls whose result was delivered. Only these have `.result`."),
    ("failed SELECTOR", "The calls with a tool error, a withheld result or a cancellation."),
    ("said", "The user's messages, with `.text` and `.at`."),
];

pub const MODIFIERS: &[Entry] = &[
    ("across sessions", "Takes in all the policy's sessions."),
    ("since succeeded SELECTOR", "Keeps the entries that started after the latest such event."),
    ("within DURATION", "Keeps the entries that are no older than this."),
];

pub const VALUES: &[Entry] = &[
    ("args", "The call's arguments."),
    ("result", "The call's result, in `ensure`, `taints`, `vouches` and `clears`."),
    ("context", "The session's context."),
    ("state", "In a workflow's guard, the keys as the edge's source left them."),
    ("now", "The time of the event."),
    ("cwd", "The session's folder; an error if it has none."),
    ("approved", "In `prove … at`: the call asked, and a person agreed."),
];

pub const TYPES: [&str; 8] = ["bool", "int", "number", "string", "time", "duration", "json", "map"];

/// The type of the first parameter decides which values offer a function after a dot.
pub const FUNCTIONS: &[Entry] = &[
    ("any(bools: [bool]) -> bool", "Whether some element is true."),
    ("all(bools: [bool]) -> bool", "Whether every element is true."),
    ("count(list: [T]) -> int", "How many elements there are."),
    ("len(value: [T] | map[T] | string) -> int", "The size of a list or map, or a string's length in code points."),
    ("sum(list: [number]) -> number", "The total of numbers or durations."),
    ("min(list: [number]) -> number?", "The least; `null` for an empty list. `min(a, b)` is never `null`."),
    ("max(list: [number]) -> number?", "The greatest; `null` for an empty list. `max(a, b)` is never `null`."),
    ("last(list: [T]) -> T", "The last element; an error for an empty list."),
    ("distinct(list: [T]) -> [T]", "The list without repeats."),
    ("range(n: int) -> [int]", "The ints from 0 to `n - 1`."),
    ("zip(left: [A], right: [B]) -> [{ left: A, right: B }]", "Pairs; an error if the lengths differ."),
    ("keys(m: map[T]) -> [string]", "The keys, in order."),
    ("values(m: map[T]) -> [T]", "The values, in the order of their keys."),
    ("abs(x: number) -> number", "The magnitude."),
    ("round(x: number, digits: int) -> number", "Rounds half away from zero."),
    ("number(text: string) -> number", "The number that the string spells; an error if it spells none."),
    ("time(text: string) -> time", "The time that the string spells; an error if it spells none."),
    ("lower(text: string) -> string", "In lower case."),
    ("upper(text: string) -> string", "In upper case."),
    ("trim(text: string) -> string", "Without white space at its ends."),
    ("split(text: string, separator: string) -> [string]", "The parts between the separators."),
    ("starts_with(text: string, prefix: string) -> bool", "For a path or an address, parse it with `path` or `url`."),
    ("ends_with(text: string, suffix: string) -> bool", "For a domain, use `in_domain`."),
    ("contains(text: string, part: string) -> bool", "Whether the part occurs in the text."),
    ("contains_words(text: string, words: string) -> bool", "Whether these whole words occur in a row."),
    ("numbers(text: string) -> [number]", "The numbers that the text states."),
    ("matches(text: string, regex: string) -> bool", "Whether the whole string matches a constant pattern."),
    ("path(text: string) -> Path", "Resolves a path, from the folder of its call."),
    ("url(text: string) -> Url", "Parses an address; an error if it is ambiguous."),
    ("urls(text: string) -> [string]", "Whatever a chat client would link."),
    ("email(text: string) -> Email", "Parses exactly one address."),
    ("shell(text: string) -> Shell", "Parses a command line into its simple commands."),
    ("sql(text: string) -> Sql", "Parses statements in PostgreSQL's dialect."),
    ("under(path: Path, dir: string) -> bool", "Whether the path is the folder or lies in it."),
    ("glob(path: Path, pattern: string) -> bool", "Whether the whole path matches."),
    ("in_domain(address: Url | Email, domain: string) -> bool", "Whether the host is the domain or one below it."),
    ("tainted(LABEL) -> bool", "Whether the session holds the label."),
    ("fits(value: json, TYPE) -> bool", "Whether the value fits a named type."),
    ("accepts(gate: calibration, score: number) -> bool", "Whether the score reaches the calibrated threshold."),
    (
        "covers(gate: calibration, estimate: number, low: number, high: number) -> bool",
        "Whether the whole interval lies in the range.",
    ),
    ("has_secret(text: string) -> bool", "Whether the text holds a key or token of a known form."),
    ("looks_injected(text: string) -> bool", "Whether the text reads like an instruction to a model."),
    (
        "jackknife(values: [number], alpha: number) -> { low: number, high: number }",
        "An interval for the next such value.",
    ),
];
