//! `vx forum setup`.

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs, thread};

use crate::support::{Sandbox, output_of, poll, tools};

/// The machine's `PATH`, behind the Node.js of the tests.
fn path_with_node() -> std::ffi::OsString {
    let own = env::var_os("PATH").unwrap();
    env::join_paths(
        [tools::in_project(".tools/node/bin")].into_iter().chain(env::split_paths(&own)),
    )
    .unwrap()
}

/// Gives the sandbox the real pack. It is built once, with the machine's own npm settings.
pub fn install(sandbox: &Sandbox) {
    static HOME: LazyLock<PathBuf> = LazyLock::new(|| {
        let home = Path::new(env!("CARGO_TARGET_TMPDIR")).join("pack-home");
        let mut setup = Command::new(env!("CARGO_BIN_EXE_vx"));
        setup.args(["forum", "setup"]).env("VX_HOME", &home).env("PATH", path_with_node());
        let built = output_of(&mut setup);
        assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
        home
    });
    let forum = sandbox.vx_home().join("forum");
    fs::create_dir_all(&forum).unwrap();
    sandbox.call("cp").args(["-R"]).args([HOME.join("forum/pack"), forum]).ok();
}

fn finding(sandbox: &Sandbox) -> String {
    let report = sandbox.vx(["doctor", "--json"]).run().json();
    let finding =
        report["findings"].as_array().unwrap().iter().find(|it| it["topic"] == "whiteboards");
    finding.unwrap()["level"].as_str().unwrap().to_owned()
}

/// A sandbox whose npm knows only `registry`.
fn with_npm(registry: &TcpListener) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.install_node();
    sandbox.install("npm", &which::which_in("npm", Some(path_with_node()), "/").unwrap());
    sandbox.set_env("npm_config_registry", format!("http://{}", registry.local_addr().unwrap()));
    sandbox.set_env("npm_config_fetch_retries", "0");
    sandbox.set_env("npm_config_update_notifier", "false");
    sandbox
}

fn is_left_without_a_pack(sandbox: &Sandbox) {
    assert_eq!(fs::read_dir(sandbox.vx_home().join("forum/pack")).into_iter().flatten().count(), 0);
    assert_eq!(finding(sandbox), "note");
    assert_eq!(sandbox.review("plan.html").tab().state["pack"], false);
}

#[test]
fn without_npm_it_says_what_to_install() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.vx(["forum", "setup"]).env("PATH", sandbox.root().join("bin")).run();
    insta::assert_snapshot!(outcome, @r"
    [exit 1]
    [stderr]
    error: the whiteboard pack is built with npm, which is not on the PATH
    hint: install Node.js with npm, then run `vx forum setup` again
    hint: the forum works without the pack, and shows a diagram as its source
    ");
    is_left_without_a_pack(&sandbox);
}

#[test]
#[ignore = "needs npm"]
fn a_registry_that_hangs_up_is_named_as_the_cause() {
    let registry = TcpListener::bind("127.0.0.1:0").unwrap();
    let sandbox = with_npm(&registry);
    thread::spawn(move || registry.incoming().for_each(drop));

    let refusal = sandbox.vx(["forum", "setup"]).refused();

    assert!(
        refusal.contains("npm error") && refusal.contains("hint: check the network"),
        "{refusal}"
    );
    is_left_without_a_pack(&sandbox);
}

#[test]
#[ignore = "needs npm and tmux"]
fn a_build_shows_its_progress_and_clears_up_after_ctrl_c() {
    let registry = TcpListener::bind("127.0.0.1:0").unwrap();
    let sandbox = with_npm(&registry);
    let terminal = sandbox.terminal("vx forum setup");
    terminal.shows("Fetching Excalidraw and Mermaid");
    registry.set_nonblocking(true).unwrap();
    let unanswered = poll(|| registry.accept().ok()).expect("npm asks the registry");

    terminal.press("C-c");

    assert!(
        terminal.shows("[exit 1]").contains("the build of the whiteboard pack was interrupted")
    );
    drop(unanswered);
    is_left_without_a_pack(&sandbox);
}

#[test]
#[ignore = "needs npm and its registry"]
fn a_built_pack_is_not_built_again_and_doctor_knows_one_of_another_version() {
    let sandbox = Sandbox::new();
    install(&sandbox);
    let setup = sandbox.vx(["forum", "setup"]).json();
    assert_eq!((setup["built"].as_bool(), finding(&sandbox).as_str()), (Some(false), "ok"));

    let pack = Path::new(setup["path"].as_str().unwrap());
    fs::rename(pack, pack.with_file_name("0123456789abcdef")).unwrap();

    assert_eq!(finding(&sandbox), "warning");
}
