//! Tasks: their records, their steering, their work in git, and the wakes that tell of them.

pub mod activity;
pub mod audit;
pub mod commander_panes;
pub mod companion;
pub mod lifecycle;
pub mod pending_decisions;
mod record;
pub mod remote;
mod shown;
pub mod spending;
pub mod storage;
pub mod strike;
pub mod supervision;
#[cfg(test)]
mod test_project;
pub mod tries;
pub mod turn;
pub mod work;

pub use record::attempt::ShelvedAttempt;
pub use record::check_notes::{CheckFailure, CheckResult};
pub use record::exchange::{Amendment, AmendmentSource, Decision, DecisionKind, Timing};
pub use record::issue_notes::IssueNotes;
pub use record::landing_notes::LandingNotes;
pub use record::mirror::SoldiersPart;
pub use record::name::TaskName;
pub use record::orders::Order;
pub use record::pull_request_news::{NewsKind, PullRequestNews};
pub use record::pull_request_notes::{
    Adopted, Following, PullRequestNotes, Rounds, Seen, Unpushed,
};
pub use record::relation_notes::{ChosenStart, Companion, StackNotes, TryNotes};
pub use record::remote_notes::{Outage, RemoteNotes, RemoteTurn, Stage, TurnId};
pub use record::state::{Activity, Failure, HeldBack, Interruption, Silence, State, Wait};
pub use record::status::Status;
pub use record::task::{Kind, Task};
pub use record::transition::{Outcome, Transition, WakeCause};
pub use record::usage::Usage;
pub use shown::{CheckState, ShownChecks, ShownTask, Viewer};
pub use storage::lookup::{Target, Targets};
pub use storage::records::Records;
