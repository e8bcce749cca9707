//! Claude Code's permission mode.

use serde_json::Value;

use crate::harness::{Event, Restart, Turn};
use crate::project::Permissions;

/// Each is shown as `--permission-mode` takes it.
#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "camelCase")]
pub enum Mode {
    Auto,
    AcceptEdits,
    BypassPermissions,
}

impl Mode {
    pub fn of(turn: &Turn) -> Self {
        // Auto mode's check runs on Anthropic's server. Where a gateway does not pass it on, every
        // command is refused and nobody is asked.
        let has_gateway = turn.environment.get("ANTHROPIC_BASE_URL").is_some();
        match turn.permissions {
            Permissions::Bypass | Permissions::Sandboxed => Self::BypassPermissions,
            Permissions::Guarded if has_gateway || turn.lacks_auto_mode => Self::AcceptEdits,
            Permissions::Guarded => Self::Auto,
        }
    }

    /// With no auto mode on offer, Claude Code falls back to a mode in which even `mkdir` needs approval.
    pub fn restart_unless_granted(self, got: &Value) -> Option<Event> {
        (self == Self::Auto && *got == "default")
            .then_some(Event::NeedsRestart(Restart::NoAutoMode))
    }
}
