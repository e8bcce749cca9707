//! What to do next about a task.

use crate::forge::PullRequestState;
use crate::task::{DecisionKind, HeldBack, Kind, NewsKind, State, Status, Task};

impl Task {
    /// The command that most likely moves the task on, if it needs one.
    pub fn next_command(&self) -> Option<String> {
        if self.is_left_to_follower() {
            return None;
        }
        if let Some(command) = self.next_for_pull_request() {
            return Some(command);
        }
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
            (Status::Shipped, _) if self.has_closed_pull_request() => self.command("ship"),
            (Status::Shipped, _) if self.has_outdated_pull_request_base() => self.command("ship"),
            (Status::Shipped, _) if self.parent().is_some() => return None,
            (Status::Shipped, _) => format!("{} --merge-pr", self.command("land")),
            (Status::Pending | Status::Running | Status::Struck, _) => return None,
        })
    }

    /// Whether it has a conflict with the mission under it, which no landing would have fixed.
    pub fn is_held_off_its_parent(&self) -> bool {
        matches!(self.state(), State::HeldBack(HeldBack { is_by_checks: false, fix: None, .. }))
            && self.internal.stack.iter().any(|notes| notes.conflict_with.is_some())
    }

    fn next_for_pull_request(&self) -> Option<String> {
        let need = self.pull_request_need()?;
        let follow =
            |fix| Some(format!("{} {}", self.command("ship"), self.following()?.flags(fix)));
        match (need, self.status()) {
            (NewsKind::FollowerLost | NewsKind::Unreachable, Status::Shipped | Status::Done) => {
                follow(false)
            }
            (_, status) if status != Status::Shipped => None,
            (NewsKind::Merged | NewsKind::NotBroughtHome, _) => {
                Some(format!("{} --merge-pr --strike", self.command("land")))
            }
            (NewsKind::BranchDeleted | NewsKind::StrangerPushed, _) => Some(self.command("ship")),
            (NewsKind::Unchanged, _) => Some(format!("{} TEXT", self.command("prompt"))),
            (NewsKind::Stuck | NewsKind::LeftQueue, _) => follow(false),
            (need, _) => follow(true).filter(|_| need.is_fixable()),
        }
    }

    fn has_closed_pull_request(&self) -> bool {
        self.pull_request().is_some_and(|it| it.seen.state == PullRequestState::Closed)
    }
}
