//! The limits that the compiler and the engine both rely on.

/// Labels, origins and effects, each. A set of them is one machine word.
pub const MAX_NAMES_OF_A_KIND: usize = 64;

/// Parameters of one node. Their slots fit in one WebAssembly page.
pub const MAX_PARAMETERS: usize = 1024;

/// Nesting of any JSON value.
pub const MAX_JSON_DEPTH: usize = 128;

/// Values that are read from one piece of JSON. A record counts once for each field that it declares.
pub const MAX_JSON_VALUES: usize = 8_000_000;

/// Strings inside each other in which `drops` and `masks` read JSON.
pub const MAX_JSON_IN_STRINGS: usize = 8;

/// Bytes of one event, or of one message that carries it.
pub const MAX_EVENT_BYTES: usize = 64 << 20;

/// Bytes of a regular expression's text.
pub const MAX_PATTERN_BYTES: usize = 16 << 10;

/// Nesting of a regular expression.
pub const MAX_PATTERN_DEPTH: u32 = 100;

/// Bytes of a regular expression's automaton.
pub const MAX_PATTERN_AUTOMATON_BYTES: usize = 10 << 20;

/// Unions, references and other checks of an imported schema that are open at once while one value is decoded.
pub const MAX_NESTED_CHECKS: usize = 3 * MAX_JSON_DEPTH;

/// WebAssembly instructions that one event may run.
pub const MAX_FUEL: u64 = 500_000_000;

/// Work that the host may do for one event, in units of about a byte of memory or a nanosecond.
pub const MAX_HOST_WORK: u64 = 500_000_000;

/// Cancelled calls that a session keeps for their late results.
pub const MAX_CANCELLED_CALLS: usize = 1024;

/// Approvals that may wait for a person in one session.
pub const MAX_PENDING_APPROVALS: usize = 64;

/// Bytes of the arguments that a person can be asked to approve.
pub const MAX_APPROVAL_BYTES: usize = 1 << 20;

/// Seconds for which an idempotency key is remembered, and for which an approval is listed after its deadline.
pub const NOTE_SECONDS: i64 = 24 * 60 * 60;

/// Idempotency keys, and likewise approvals, that a memory store remembers. Those that expire soonest go first.
pub const MAX_NOTES_IN_MEMORY: usize = 100_000;

/// Probes that may be run for one event. The same probe with the same arguments counts once.
pub const MAX_PROBES_PER_EVENT: usize = 64;

/// Times that a call's probes are run before it is denied, if other calls keep starting or finishing meanwhile.
pub const MAX_PROBE_ATTEMPTS: usize = 4;
