//! Files as a kind of resource: scan them into the store, plan their way back, and apply the plan.

mod apply;
mod disk;
mod plan;
mod scan;

pub use apply::{Applier, Failure};
pub use plan::{FilePlan, LinkSearch, Planner, Strictness, is_text, left_behind};
pub use scan::{Budget, Priority, Rules, Scan, Scope, Skipped, scan};
