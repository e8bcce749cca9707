//! Who a caller is: a commander, a soldier, or neither.

use serde::{Deserialize, Serialize};

use super::Context;
use crate::os::environment::Environment;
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
            let pid = match self.environment.text(variable::CLAUDE_PID) {
                Some(pid) => pid.parse().ok()?,
                None => self
                    .environment
                    .get(variable::IN_CLAUDE)
                    .and_then(|_| processes::ancestor_named(|name| name.starts_with(b"claude")))?,
            };
            Some((HarnessName::Claude, pid))
        };
        let (harness, pid) = announced().or_else(claude)?;
        Some(Commander { harness, pid, started: processes::started(pid).unwrap_or_default() })
    }

    /// Whether that is `claude -p`, which runs its hooks in the foreground, and would hang on one that waits.
    pub fn has_one_shot_commander(&self) -> bool {
        let is = |name, value| self.environment.text(name) == Some(value);
        (is("CLAUDE_CODE_SESSION_ATTENDED", "0") || is("CLAUDE_CODE_ENTRYPOINT", "sdk-cli"))
            && self.environment.get(variable::COMMANDER).is_none()
    }

    /// The variables that the user started the agent `pid` with, of which it passes on only some.
    ///
    /// There are none if it was told to keep secrets from its tools, or has given the caller another home.
    pub fn variables_of(&self, pid: u32) -> Option<Environment> {
        const SCRUB: &str = "CLAUDE_CODE_SUBPROCESS_ENV_SCRUB";
        let (its, own) = (processes::environment_of(pid)?, &self.environment);
        let scrubs = [&its, own].iter().any(|it| it.text(SCRUB).is_some_and(|value| value != "0"));
        (!scrubs && its.get("HOME") == own.get("HOME")).then_some(its)
    }

    /// Whether this is a background process, whose output nobody reads.
    pub fn is_service(&self) -> bool {
        self.environment.get(variable::SERVICE).is_some()
    }

    /// Whether the caller belongs to a task of this home. With another home, as in a soldier's own
    /// tests, it is nobody's soldier.
    pub fn is_soldier(&self) -> bool {
        let task = self.environment.text(variable::TASK).and_then(|id| id.parse::<TaskId>().ok());
        task.is_some_and(|id| matches!(self.home.project_with_task(id), Ok(Some(_))))
    }
}
