//! What the Aura compiler and engine share: values and their functions, signatures, events, the manifest, the host ABI
//! and the limits. It knows neither the compiler nor the WebAssembly runtime.

pub mod abi;
pub mod builtin;
pub mod calibration;
pub mod decimal;
pub mod event;
pub mod injection;
pub mod input;
pub mod jackknife;
pub mod json;
pub mod limits;
pub mod manifest;
pub mod monitor;
pub mod origin;
pub mod parsed;
pub mod pattern;
pub mod printing;
pub mod probe;
pub mod rewrite;
pub mod schema;
pub mod secrets;
pub mod sections;
pub mod selector;
pub mod shape;
pub mod signing;
pub mod time;
pub mod trace;
pub mod value;
pub mod workflow;

pub use builtin::Builtin;
pub use decimal::Decimal;
pub use event::{Event, EventKind, Ruling, Verdict};
pub use manifest::Manifest;
pub use pattern::Pattern;
pub use shape::Shape;
pub use value::{Text, Value};
