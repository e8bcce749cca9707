//! Who a caller is: a commander, a soldier, or neither.

use serde::{Deserialize, Serialize};

use super::Context;
use crate::os::{processes, variable};
use crate::project::HarnessName;
use crate::store::TaskId;

/// One running agent that the general talks to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commander {
    pub harness: HarnessName,
    pub pid: u32,
    /// When that process started, in seconds since 1970, since an id is used again in time.
    pub started: u64,
}

impl Commander {
    /// Whether `other` is this one. The start is left out, as it shifts when the clock is set.
    pub fn is(self, other: Self) -> bool {
        self.pid == other.pid
    }

    pub fn lives(self) -> bool {
        processes::started(self.pid).is_some_and(|started| started.abs_diff(self.started) < 5)
    }
}

impl Context<'_> {
    /// The commander whose hook or shell tool the caller is.
    pub fn commander(&self) -> Option<Commander> {
        let announced = || {
            let (harness, pid) = self.environment.text(variable::COMMANDER)?.split_once(':')?;
            Some((harness.parse().ok()?, pid.parse().ok()?))
        };
        let claude = || {
            Some((HarnessName::Claude, self.environment.text(variable::CLAUDE_PID)?.parse().ok()?))
        };
        let (harness, pid) = announced().or_else(claude)?;
        Some(Commander { harness, pid, started: processes::started(pid).unwrap_or_default() })
    }

    /// Whether that is `claude -p`, which runs its hooks in the foreground, and would hang on one that waits.
    pub fn has_one_shot_commander(&self) -> bool {
        let is = |name, value| self.environment.text(name) == Some(value);
        (is("CLAUDE_CODE_SESSION_ATTENDED", "0") || is("CLAUDE_CODE_ENTRYPOINT", "sdk-cli"))
            && self.commander().is_some_and(|commander| commander.harness == HarnessName::Claude)
    }

    /// Whether the caller belongs to a task of this home. With another home, as in a soldier's own
    /// tests, it is nobody's soldier.
    pub fn is_soldier(&self) -> bool {
        let task = self.environment.text(variable::TASK).and_then(|id| id.parse::<TaskId>().ok());
        task.is_some_and(|id| matches!(self.home.project_with_task(id), Ok(Some(_))))
    }
}
