//! What holds for every command.

use crate::support::Sandbox;

#[test]
fn outside_a_repository_the_error_says_so() {
    let sandbox = Sandbox::new();
    insta::assert_snapshot!(sandbox.vx(["path", "x"]).within(sandbox.root()).run(), @r"
    [exit 1]
    [stderr]
    error: $SANDBOX is not in a git repository
    hint: run vx in your project, or make one with `git init`
    ");
}

#[test]
fn an_unknown_task_is_refused_with_the_way_to_list_them() {
    insta::assert_snapshot!(Sandbox::new().vx(["path", "nobody"]).run(), @r#"
    [exit 1]
    [stderr]
    error: there is no task "nobody"
    hint: `vx status --all` lists them
    "#);
}

#[test]
#[ignore = "needs tmux"]
fn on_a_narrow_terminal_lists_wrap_between_words() {
    let sandbox = Sandbox::new();
    let screen = sandbox.terminal("stty cols 64; vx --help; vx doctor; vx init -qy").shows("[exit");
    assert_eq!(screen.lines().find(|line| line.trim_end().chars().count() > 64), None);
    assert!(screen.contains("commander, after a\n               preview"), "{screen}");
}
