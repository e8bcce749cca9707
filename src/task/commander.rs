//! Who is running this `vx`: a commander, a soldier, or neither.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::os::processes;
use crate::os::variable;
use crate::project::HarnessName;
use crate::refusal::refusal;
use crate::store::{Home, TaskId};

/// One running agent that the general talks to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commander {
    pub harness: HarnessName,
    pub pid: u32,
    /// When that process started, in seconds since 1970, since an id is used again in time.
    pub started: u64,
}

impl Commander {
    /// The commander whose hook or shell tool started this process.
    pub fn current() -> Option<Self> {
        let announced = || {
            let value = variable::get(variable::COMMANDER)?;
            let (harness, pid) = value.split_once(':')?;
            Some((harness.parse().ok()?, pid.parse().ok()?))
        };
        let claude =
            || Some((HarnessName::Claude, variable::get(variable::CLAUDE_PID)?.parse().ok()?));
        let (harness, pid) = announced().or_else(claude)?;
        Some(Self { harness, pid, started: processes::started(pid).unwrap_or_default() })
    }

    /// Whether `other` is this one. The start is left out, as it shifts when the clock is set.
    pub fn is(self, other: Self) -> bool {
        self.pid == other.pid
    }

    /// Of the [current](Self::current) one: `claude -p` runs its hooks in the foreground, and would
    /// hang on one that waits.
    pub fn is_one_shot(self) -> bool {
        let is = |name, value| variable::get(name).is_some_and(|set| set == value);
        self.harness == HarnessName::Claude
            && (is("CLAUDE_CODE_SESSION_ATTENDED", "0") || is("CLAUDE_CODE_ENTRYPOINT", "sdk-cli"))
    }

    pub fn lives(self) -> bool {
        processes::started(self.pid).is_some_and(|started| started.abs_diff(self.started) < 5)
    }
}

/// Whether this process belongs to a task of `home`. With another home, as in a soldier's own
/// tests, it is nobody's soldier.
pub fn is_soldier(home: &Home) -> bool {
    let task = variable::get(variable::TASK).and_then(|id| id.parse::<TaskId>().ok());
    task.is_some_and(|id| matches!(super::storage::lookup::project_of(home, id), Ok(Some(_))))
}

/// Guards a command that changes a task or a setting. This stops accidents, not attacks.
pub fn refuse_soldier(home: &Home, command: &str) -> Result<()> {
    ensure!(
        !is_soldier(home),
        refusal!(
            "a soldier only looks, so `vx {command}` is refused while {} is set",
            variable::TASK
        )
        .hint("say in your last message what the commander should do")
    );
    Ok(())
}
