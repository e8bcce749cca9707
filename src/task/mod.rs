//! Tasks: their records, their soldiers' supervisors, and the wakes that tell of them.

mod commander;
mod lookup;
mod name;
mod record;
mod records;
mod status;
pub mod wake;

pub use commander::{Commander, refuse_soldier};
pub use lookup::Target;
pub use name::TaskName;
pub use record::{Amendment, AmendmentSource, Decision, DecisionKind, Internal, Kind, Task, Usage};
pub use records::Records;
pub use status::Status;
