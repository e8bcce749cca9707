//! What to do next about a task.

use crate::task::{DecisionKind, Kind, State, Status, Task};

impl Task {
    /// The command that most likely moves the task on, if it needs one.
    pub fn next_command(&self) -> Option<String> {
        if let State::HeldBack(held_back) = self.state() {
            return Some(match &held_back.fix {
                Some((verb, flags)) => [self.command(verb), flags.join(" ")].join(" "),
                None => format!("{} TEXT", self.command("prompt")),
            });
        }
        Some(match (self.status(), self.kind) {
            (Status::Blocked, _) => match &self.attempt.decision {
                Some(decision) if decision.kind == DecisionKind::Permission => {
                    format!("{} --request {} allow|deny", self.command("decide"), decision.id())
                }
                Some(decision) if decision.kind == DecisionKind::Budget => {
                    format!("{} more", self.command("decide"))
                }
                _ => format!("{} ANSWER", self.command("decide")),
            },
            _ if self.resumes_at().is_some() => return None,
            (Status::Failed | Status::Interrupted, _) => self.command("resume"),
            (Status::Unconfirmed, _) => self.command("log"),
            (Status::Done, _) if self.open_pull_request().is_some() => self.command("ship"),
            (Status::Done, Kind::Mission) => self.command("land"),
            (Status::Done, Kind::Scout) | (Status::Landed, _) => self.command("strike"),
            (Status::Shipped, _) => format!("{} --merge-pr", self.command("land")),
            (Status::Pending | Status::Running | Status::Struck, _) => return None,
        })
    }
}
