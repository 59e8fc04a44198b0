//! The tracer: runs physics once with recording [`Value`]s and yields a [`Kernel`].
//!
//! Rust's loops over species, fluids and neighbours unroll while tracing, and the case's constants fold away.
//! Repeated expressions are shared and unused ones dropped, so physics code need not economise. Multiplies and
//! adds are fused here, once, so that every backend rounds alike.

mod kernel;
mod outline;
mod passes;
mod recorder;
mod value;

pub use kernel::{Access, Id, Kernel, Op, Reduction, Slot};
pub use outline::Function;
pub use recorder::trace;
pub use value::{Field, Value};
