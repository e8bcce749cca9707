//! A real terminal: tmux, on the sandbox's own socket.

use std::path::Path;

use super::{Call, Sandbox, poll};

pub struct Terminal<'sandbox> {
    sandbox: &'sandbox Sandbox,
    pane: String,
}

impl Sandbox {
    pub fn tmux<const N: usize>(&self, args: [&str; N]) -> Call {
        self.call("tmux").args(["-u", "-f", "/dev/null"]).args(args)
    }

    /// Runs a shell script in a terminal. When it ends, the screen shows `[exit N]`.
    pub fn terminal(&self, script: &str) -> Terminal<'_> {
        self.terminal_in(&self.repo, script)
    }

    pub fn terminal_in(&self, folder: &Path, script: &str) -> Terminal<'_> {
        // The trap lets the shell outlive a Ctrl-C that ends the script.
        let script = format!("trap : INT; {script}; echo \"[exit $?]\"; exec sleep 600");
        let session =
            ["new-session", "-dPF", "#{pane_id}", "-x", "140", "-y", "100", "sh", "-c", &script];
        Terminal { sandbox: self, pane: self.tmux(session).within(folder).ok() }
    }

    /// The terminal of a pane that is open already.
    pub fn pane(&self, pane: &str) -> Terminal<'_> {
        Terminal { sandbox: self, pane: pane.to_owned() }
    }
}

impl Terminal<'_> {
    pub fn screen(&self) -> String {
        self.sandbox.tmux(["capture-pane", "-pJ", "-S", "-", "-t", &self.pane]).ok()
    }

    /// Waits until `text` shows, and gives the screen.
    #[track_caller]
    pub fn shows(&self, text: &str) -> String {
        let screen = poll(|| Some(self.screen()).filter(|screen| screen.contains(text)));
        screen.unwrap_or_else(|| panic!("{text:?} never showed:\n{}", self.screen().trim_end()))
    }

    /// Presses a key, by tmux's name for it.
    pub fn press(&self, key: &str) {
        self.sandbox.tmux(["send-keys", "-t", &self.pane, key]).ok();
    }

    /// Types `text`, and waits for its echo.
    #[track_caller]
    pub fn types(&self, text: &str) {
        self.sandbox.tmux(["send-keys", "-t", &self.pane, "-l", "--", text]).ok();
        self.shows(text);
    }

    #[track_caller]
    pub fn enter(&self, line: &str) {
        self.types(line);
        self.press("Enter");
    }
}
