//! The man pages.

use crate::support::Sandbox;

#[test]
fn each_command_that_the_help_shows_has_a_page() {
    let sandbox = Sandbox::without_repo();
    sandbox.vx(["man", "share/man1"]).ok();

    let help = sandbox.vx(["--help"]).ok();
    let commands = help.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    for command in commands.filter(|word| word.starts_with(char::is_alphabetic)) {
        let page = sandbox.read(format!("share/man1/vx-{command}.1"));
        assert!(page.contains("Examples:") && !page.contains('\u{1b}'), "{page}");
    }
    assert!(sandbox.read("share/man1/vx.1").contains(r"vx\-dispatch(1)"));
    assert!(sandbox.read("share/man1/vx-sentinel-await.1").contains(r"\-\-timeout"));
    assert!(!sandbox.repo.join("share/man1/vx-supervise.1").exists());
}
