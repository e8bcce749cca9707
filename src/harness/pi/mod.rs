//! Pi. It asks for no permission itself, so `guarded` means only what the user's extensions make of it.

mod session;

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use semver::Version;

use self::session::PiSession;
use super::{Harness, Input, Launch, Package, Turn};

pub struct Pi;

impl Harness for Pi {
    fn program(&self) -> &'static str {
        "pi"
    }

    fn package(&self) -> Option<Package> {
        Some(Package { name: "@earendil-works/pi-coding-agent", oldest: Version::new(1, 10, 0) })
    }

    fn launch(&self, turn: &Turn) -> Result<Launch> {
        let input = if turn.in_pane { Input::Default } else { Input::Stream };
        let mut launch = Launch::new(input, PiSession::new(turn));
        let extension = launch.extend_with(turn, "pi", include_str!("soldier.ts"))?;
        launch.args([OsString::from("--extension"), extension.into()]);
        if !turn.in_pane {
            launch.args(["--mode", "rpc"]);
        }
        // Pi does not carry the checkout's trust over to a worktree, and nobody is there to be asked.
        launch.args(["--approve", "--name", turn.agent]);
        for (flag, value) in [
            ("--session-id", turn.conversation),
            ("--model", turn.model),
            ("--thinking", turn.effort),
        ] {
            launch.args(value.into_iter().flat_map(|value| [flag, value]));
        }
        Ok(launch)
    }

    fn reopen(&self, conversation: &str) -> Option<Vec<OsString>> {
        Some(vec!["--session-id".into(), conversation.into()])
    }

    fn reviewer(&self, effort: Option<&str>, _shared_dir: &Path) -> Option<Vec<OsString>> {
        let flags = ["--print", "--tools", "read,grep,find,ls", "--no-approve", "--no-session"];
        let effort = effort.into_iter().flat_map(|effort| ["--thinking", effort]);
        Some(flags.into_iter().chain(effort).map(OsString::from).collect())
    }

    fn session_variables(&self) -> &'static [&'static str] {
        &["PI_CODING_AGENT", "PI_MODEL", "PI_PROVIDER", "PI_REASONING_LEVEL", "PI_SESSION_*"]
    }

    fn caveat(&self) -> Option<&'static str> {
        Some("Pi has no guard rails of its own: it runs every command without asking")
    }
}
