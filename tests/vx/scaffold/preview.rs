//! The preview, in a real terminal.

use crate::support::{Sandbox, Terminal};

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("AGENTS.md", "# Rules \x1b]2;seized\x07\n");
    sandbox
}

fn at_the_menu(sandbox: &Sandbox) -> Terminal<'_> {
    let terminal = sandbox.terminal("vx init --no-sandbox");
    terminal.shows("Cancel");
    terminal
}

/// Moves down to an item and takes it with `key`.
fn pick(terminal: &Terminal, item: usize, key: &str) {
    (0..item).for_each(|_| terminal.press("Down"));
    terminal.press(key);
}

#[test]
#[ignore = "needs tmux"]
fn it_shows_the_diffs_of_the_users_files_and_applies_on_accept() {
    let sandbox = project();
    let before = sandbox.tree();
    let terminal = at_the_menu(&sandbox);

    let screen = terminal.screen();
    for shown in [
        "+<!-- BEGIN VEXILLUM",
        "+@AGENTS.md",
        "# Rules ␛]2;seized␇",
        "create .claude/skills/vexillum",
    ] {
        assert!(screen.contains(shown), "{shown}\n{screen}");
    }
    assert!(screen.lines().any(|line| line.contains("AGENTS.md") && line.contains("YOUR FILE")));
    assert!(!screen.contains("+name: vexillum"), "a file of ours is one line:\n{screen}");
    let coloured = sandbox.tmux(["capture-pane", "-pe", "-S", "-"]).ok();
    assert!(coloured.contains("\x1b[32m+@AGENTS.md"), "{coloured}");

    pick(&terminal, 2, "Enter");
    terminal.shows("+name: vexillum");
    assert_eq!(sandbox.tree(), before);
    // Keys that come before the menu is back could be lost as the terminal changes its mode.
    crate::support::eventually("the menu is back", || {
        terminal.screen().trim_end().ends_with("Cancel")
    });
    pick(&terminal, 0, "Enter");
    terminal.shows("[exit 0]");
    assert!(sandbox.vx(["init"]).exits(0).stderr.contains("Nothing to change"));
}

#[test]
#[ignore = "needs tmux"]
fn a_refused_file_is_untouched_and_the_config_tells_only_of_the_rest() {
    let sandbox = project();
    sandbox.write("CLAUDE.md", "Mine.\n");
    let terminal = at_the_menu(&sandbox);

    pick(&terminal, 1, "Enter");
    terminal.shows("[x] change CLAUDE.md");
    pick(&terminal, 1, "Space");
    terminal.shows("[ ] change CLAUDE.md");
    pick(&terminal, 2, "Space");
    terminal.shows("[ ] create .git/hooks/pre-commit");
    terminal.press("Enter");
    terminal.shows("[exit 0]");

    assert_eq!(sandbox.read("CLAUDE.md"), "Mine.\n");
    assert!(sandbox.read("AGENTS.md").contains("BEGIN VEXILLUM"));
    assert!(!sandbox.read(".vexillum/config.json").contains("CLAUDE.md"));
    sandbox.vx(["upgrade", "--yes"]).ok();
    assert!(!sandbox.holds(".git/hooks/pre-commit"), "a refused hook is not offered again");
}

#[test]
#[ignore = "needs tmux"]
fn cancel_escape_and_ctrl_c_write_nothing_and_give_the_cursor_back() {
    for (item, key) in [(3, "Enter"), (0, "Escape"), (0, "C-c")] {
        let sandbox = project();
        let before = sandbox.tree();
        let terminal = at_the_menu(&sandbox);

        pick(&terminal, item, key);

        assert!(terminal.shows("[exit 1]").contains("nothing was written"), "{key}");
        assert_eq!(sandbox.tree(), before);
        assert!(!sandbox.vx_home().exists());
        assert_eq!(sandbox.tmux(["display-message", "-p", "#{cursor_flag}"]).ok(), "1", "{key}");
    }
}

#[test]
#[ignore = "needs tmux"]
fn a_file_that_changes_during_the_preview_stops_the_apply() {
    let sandbox = project();
    let terminal = at_the_menu(&sandbox);
    sandbox.write(".claude/settings.json", "{}");
    let before = sandbox.tree();

    terminal.press("Enter");

    assert!(terminal.shows("[exit 1]").contains("settings.json has changed since the preview"));
    assert_eq!(sandbox.tree(), before);
}
