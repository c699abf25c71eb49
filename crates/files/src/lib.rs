//! Files as a kind of resource: scan them into the store, plan their way back, and apply the plan.

mod apply;
mod changed;
mod disk;
mod plan;
mod scan;
pub mod servers;
pub mod watch;

pub use apply::{Applier, Failure};
pub use changed::Changed;
pub use plan::{FilePlan, LinkSearch, Planner, Strictness, is_text, left_behind};
pub use scan::{Budget, LeavesOut, Links, Priority, Room, Rules, Scan, Scope, Skipped, scan};
