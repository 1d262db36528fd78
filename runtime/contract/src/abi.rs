//! How a contract's code and the engine call each other.
//!
//! Code holds bools and numbers itself, a number as two `i64` (low half first) that count 10^-18. Every other value
//! stays with the host, and code holds a *handle* to it, which lasts for one event. `null`, `false` and `true` always
//! have the handles below, and no handle names an unreadable value: the host answers [`FAILED`] instead.
//!
//! Each export takes a position in the manifest and reports what it finds through imports. Reports are only staged:
//! every clause of an event sees the same state, and the engine applies them once it has a verdict.
//!
//! Before code runs for a call whose node's arguments are a record, the host fills one slot per declared parameter at
//! the start of [`MEMORY`]:
//!
//! ```text
//! 0        4      8                                         64
//! | handle | kind | a number as an i128, or a string's UTF-8 |     little-endian
//! ```
//!
//! A string's kind is the count of its bytes in the slot. One that is too long fills the slot, and loses its middle.

/// The module that all imports come from. Each [`crate::Builtin`] is an import too, under its name, from one or two
/// handles to a handle.
pub const MODULE: &str = "aura";

/// The exported memory: one page, for the slots.
pub const MEMORY: &str = "slots";
/// `(node)`: evaluates every `is`, flow, `once per`, `require` and `ask`, whatever fails on the way.
pub const DECIDE_CALL: &str = "decide_call";
/// `(node)`: evaluates every `ensure`, `taints`, `vouches`, `clears`, `drops` and `masks` on a successful result.
pub const DECIDE_RESULT: &str = "decide_result";
/// `(node)`: evaluates every `taints`, `drops` and `masks` on a tool error.
pub const PASS_ERROR: &str = "pass_error";
/// `(monitor)`: turns the event into that monitor's elements. The host has checked the selector and the modifiers. It
/// reads nothing but the event.
pub const RECORD: &str = "record";

/// The bytes of one slot.
pub const SLOT_BYTES: usize = 64;
/// Where a slot's handle is.
pub const SLOT_HANDLE: usize = 0;
/// Where a slot says what it holds.
pub const SLOT_KIND: usize = 4;
/// Where a slot's number or string starts.
pub const SLOT_CONTENTS: usize = 8;
/// The most bytes of a string that a slot shows. Of a longer one, half are from each end.
pub const STRING_BYTES: usize = SLOT_BYTES - SLOT_CONTENTS;
/// The kind of a number.
pub const KIND_NUMBER: i32 = -1;
/// The kind of what is neither number nor string.
pub const KIND_OTHER: i32 = -2;

/// An evaluation error, in place of a handle.
pub const FAILED: i32 = -1;
/// The handle of `null`.
pub const NULL: i32 = 0;
/// The handle of `false`.
pub const FALSE: i32 = 1;
/// The handle of `true`.
pub const TRUE: i32 = 2;
/// The handle of the manifest's first constant. The others follow.
pub const FIRST_CONSTANT: i32 = 3;

/// In place of a node: the flow is at `start`. In place of an edge or a `let`: there is none.
pub const NONE: i32 = -1;
/// A call of the position's node is running.
pub const FLOW_RUNNING: i32 = 0;
/// None is running, and one succeeded since the flow moved there; or the flow is at `start`.
pub const FLOW_SUCCEEDED: i32 = 1;
/// None is running, and none succeeded since the flow moved there.
pub const FLOW_FAILED: i32 = 2;

/// A WebAssembly integer type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Word {
    /// `i32`.
    I32,
    /// `i64`.
    I64,
}

macro_rules! imports {
    ($($(#[$doc:meta])* $variant:ident = $name:literal ($($param:ident),*) -> ($($result:ident),*);)*) => {
        /// The host's functions, apart from the built-in ones. Those that give a handle may give [`FAILED`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Import {
            $($(#[$doc])* $variant,)*
        }

        impl Import {
            /// Every import.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in [`MODULE`].
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// Its parameters and results.
            pub fn signature(self) -> (&'static [Word], &'static [Word]) {
                match self {
                    $(Self::$variant => (&[$(Word::$param),*], &[$(Word::$result),*]),)*
                }
            }
        }
    };
}

imports! {
    /// The call's arguments, whole.
    Args = "args" () -> (I32);
    /// The call's result.
    Result = "result" () -> (I32);
    /// The session's context.
    Context = "context" () -> (I32);
    /// The tool's own name, or `end`.
    Tool = "tool" () -> (I32);
    /// The event's time.
    Now = "now" () -> (I32);
    /// The session's folder.
    Cwd = "cwd" () -> (I32);
    /// The call's folder, which is the session's unless it names another; `null` without one.
    Folder = "folder" () -> (I32);
    /// The event as a history entry: a record of `args`, `at`, `context`, `node`, both folders and, after a success,
    /// `result`; for a user message, of `at` and `text`.
    Entry = "entry" () -> (I32);

    /// `(low, high)`: a handle to that number.
    BoxNumber = "box_number" (I64, I64) -> (I32);
    /// `(handle)`: the number's halves, then 1; or two zeros, then 0, if it is no number.
    UnboxNumber = "unbox_number" (I32) -> (I64, I64, I32);
    /// `(handle)`: a list's length, or [`FAILED`] if it is no list.
    ListLength = "list_length" (I32) -> (I32);
    /// `(handle, index)`: a list's element.
    ListElement = "list_element" (I32, I32) -> (I32);
    /// The height of the stack on which lists, maps and rows of keys are built.
    Mark = "mark" () -> (I32);
    /// `(handle)`: puts a value on the stack. Only a key may be [`FAILED`].
    Push = "push" (I32) -> ();
    /// `(mark)`: drops whatever lies above the mark, after a caught error.
    Unwind = "unwind" (I32) -> ();
    /// `(mark)`: takes whatever lies above the mark, as a list.
    MakeList = "make_list" (I32) -> (I32);
    /// `(mark)`: takes whatever lies above the mark, as a map's keys and values in turn. No key occurs twice.
    MakeMap = "make_map" (I32) -> (I32);
    /// `(handle, pattern)`: whether the string matches, as a handle.
    Matches = "matches" (I32, I32) -> (I32);
    /// `(handle, cast)`: the `json` value, read as that shape.
    Cast = "cast" (I32, I32) -> (I32);

    /// `(label)`: 1 if the session holds it.
    Tainted = "tainted" (I32) -> (I32);
    /// `(handle, origins)`: whether the value comes from that set of origins, as a handle.
    From = "from" (I32, I64) -> (I32);
    /// `(guard)`: 1 if the guard takes this call, given its effects so far.
    Applies = "applies" (I32) -> (I32);
    /// `(monitor)`: takes the monitor's number of keys from the stack, and gives the aggregate.
    Lookup = "lookup" (I32) -> (I32);
    /// `(handle)`: takes the keys of the monitor being recorded from the stack, and stages an element with this value,
    /// which may be [`FAILED`].
    Element = "element" (I32) -> ();
    /// `(flow)`: the node that the flow is at, or [`NONE`].
    FlowPosition = "flow_position" (I32) -> (I32);
    /// `(flow)`: [`FLOW_RUNNING`], [`FLOW_SUCCEEDED`] or [`FLOW_FAILED`].
    FlowStatus = "flow_status" (I32) -> (I32);
    /// `(flow, edge)`: how often that bounded edge has been taken.
    FlowUses = "flow_uses" (I32, I32) -> (I32);
    /// `(edge)`: 1 if only its guard can keep the call from taking that edge of the workflow.
    StepIsOpen = "step_is_open" (I32) -> (I32);
    /// 1 if the workflow takes the call by no edge.
    StepIsExcused = "step_is_excused" () -> (I32);
    /// `(handle, probe)`: the probe's answer to that list of arguments.
    Probe = "probe" (I32, I32) -> (I32);

    /// `(flow, edge)`: if the call starts, the flow moves to its node by this edge. Reported once for each flow that
    /// names the node; the edge is [`NONE`] if it takes none.
    FlowTake = "flow_take" (I32, I32) -> ();
    /// `(edge)`: if the call starts, it takes this edge of the workflow, or is excused if that is [`NONE`].
    StepTake = "step_take" (I32) -> ();
    /// `(rewrite)`: the node's rewrite at that position applies.
    Rewrite = "rewrite" (I32) -> ();
    /// `(effect)`: the call has it.
    Effect = "effect" (I32) -> ();
    /// `(once, handle)`: stages the spending of the value. Gives 1 if it is fresh; 0 if it is spent; [`FAILED`], and
    /// stages nothing, if it holds anything unreadable.
    Spend = "spend" (I32, I32) -> (I32);
    /// `(rule)`: the rule does not hold.
    Deny = "deny" (I32) -> ();
    /// `(rule, let)`: the rule cannot be evaluated. It is reported as the rule at `let`, unless that is [`NONE`].
    Fail = "fail" (I32, I32) -> ();
    /// `(rule)`: the `ask` is true.
    Ask = "ask" (I32) -> ();
    /// `(label)`: the session gains it.
    Taint = "taint" (I32) -> ();
    /// `(label)`: the session loses it, unless it gained it after the call started or from this result.
    Clear = "clear" (I32) -> ();
    /// `(origin, handle, reads_result)`: the value joins the origin; less what may be laundered, if `reads_result` is 1.
    Vouch = "vouch" (I32, I32, I32) -> ();
}
