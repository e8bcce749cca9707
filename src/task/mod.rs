//! Tasks: their records, their soldiers' supervisors, and the wakes that tell of them.

pub mod admission;
pub mod attach;
pub mod audit;
mod brief;
mod commander;
pub mod commander_panes;
pub mod commit_range;
pub mod diff;
pub mod dispatch;
mod environment;
mod exchange;
#[cfg(test)]
mod fuzz;
pub mod gc;
pub mod log;
pub mod lookup;
pub mod merged;
mod name;
mod next_command;
mod orders;
mod pause;
pub mod pending_decisions;
pub mod proof;
mod question;
mod record;
mod records;
pub mod redispatch;
pub mod repair;
pub mod restore;
mod status;
pub mod steer;
pub mod stop;
pub mod strike;
pub mod supervisor;
mod usage;
mod verdict;
pub mod wake;

pub use commander::{Commander, is_soldier, refuse_soldier};
pub use environment::Environment;
pub use exchange::{Amendment, AmendmentSource, Decision, DecisionKind};
pub use lookup::{Target, Targets};
pub use name::TaskName;
pub use record::{Kind, Task};
pub use records::Records;
pub use status::Status;
pub use usage::Usage;
