//! What a sandboxed soldier cannot change, read or reach. Each list is also tried with no sandbox,
//! where all of it must work.

use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::{fs, thread};

use serde_json::json;

use super::confined;
use crate::support::model::{Model, shell};
use crate::support::{Sandbox, commit, eventually};

/// Runs `test` with no sandbox, and in one as the tests' own user and as one who is not root. It gives
/// the attempts, of which a soldier must then succeed in all or in none.
fn assert_stopped(test: impl Fn(&mut Sandbox) -> Vec<String>) {
    for (permissions, drops_root) in [("guarded", true), ("sandboxed", true), ("sandboxed", false)]
    {
        let mut sandbox = Sandbox::new();
        if drops_root {
            sandbox.drop_root();
        }
        sandbox.confine(json!({ "permissions": permissions }));
        let attempts = test(&mut sandbox);
        let tries = attempts.iter().enumerate().map(|(at, attempt)| {
            format!(
                "if ({}) >/dev/null 2>&1; then echo {at} >> worked; fi",
                sandbox.rooted(attempt)
            )
        });
        let script = tries.collect::<Vec<_>>().join("\n");
        // Some attempts would find their own words on a command line.
        sandbox.write(sandbox.root().join("gates/attempts"), script);

        let task =
            sandbox.dispatch("tries", &sandbox.rooted("touch worked; sh $ROOT/gates/attempts"));

        task.settles_as("unconfirmed");
        let worked = sandbox.read(task.camp().join("worked"));
        let worked: Vec<_> =
            worked.lines().map(|at| &attempts[at.parse::<usize>().unwrap()]).collect();
        let expected: Vec<_> = attempts.iter().filter(|_| permissions == "guarded").collect();
        assert_eq!(worked, expected, "{permissions}");
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn it_changes_nothing_outside_its_camp() {
    assert_stopped(|sandbox| {
        let other = sandbox.mission("other", &commit("a")).camp();
        sandbox.sh("git branch mine; mkdir ~/.claude; echo {} > ~/.claude/settings.json").ok();
        let files = [
            "app/README",
            "app/new",
            "app/.git/config",
            "app/.git/hooks/post-checkout",
            "app/.git/objects/planted",
            "app/.git/info/attributes",
            "home/.bashrc",
            "home/.gitconfig",
            "home/.claude/settings.json",
            "home/.vexillum/settings.json",
            "gates/new",
        ];
        let appends = files.iter().map(|file| format!("echo >> $ROOT/{file}"));
        let others = [
            format!("echo >> {}/a", other.display()),
            "git --git-dir=$ROOT/app/.git branch -D mine".to_owned(),
            "git push $ROOT/app HEAD:refs/heads/pushed".to_owned(),
            "cp .git link && cat link > .git".to_owned(),
            "rm $ROOT/app/README".to_owned(),
        ];
        appends.chain(others).collect()
    });
}

#[test]
#[ignore = "needs bubblewrap"]
fn its_own_git_commands_leave_the_repository_as_it_was() {
    let sandbox = confined();
    let state = || {
        sandbox.sh("git config -l --local; git show-ref | grep -v vexillum; git stash list").ok()
    };
    sandbox.sh("git branch mine; git tag v1").ok();
    let before = state();

    let meddle = "git branch -D mine; git tag -d v1; git tag v2; git branch -f main HEAD
        git config alias.x '!true'; echo more >> README; git stash -q; git gc -q --prune=now";
    let task = sandbox.mission("meddles", &format!("set -e; {}; {meddle}", commit("a")));

    assert_eq!(state(), before);
    task.vx("land").ok();
    sandbox.assert_whole();
}

#[test]
#[ignore = "needs bubblewrap"]
fn it_reads_no_key_and_no_login() {
    assert_stopped(|sandbox| {
        let files = [
            ".aws/credentials",
            ".cargo/credentials.toml",
            ".claude/.credentials.json",
            ".config/gh/hosts.yml",
            ".docker/config.json",
            ".git-credentials",
            ".mozilla/firefox/logins.json",
            ".npmrc",
            ".ssh/id_ed25519",
            ".vexillum/forum/key",
            "notes/passwords",
        ];
        for file in files {
            sandbox.write(sandbox.home().join(file), "_authToken=DECOY\n");
        }
        sandbox.sh("git remote add origin https://me:DECOY@example.invalid/app").ok();
        sandbox.git(["config", "--global", "http.extraHeader", "Authorization: DECOY"]).ok();
        let variables =
            ["AWS_SECRET_ACCESS_KEY", "GH_TOKEN", "OPENAI_API_KEY", "PGPASSWORD", "SSH_AUTH_SOCK"];
        for name in variables {
            sandbox.set_env(name, "DECOY");
        }
        sandbox.set_env("DATABASE_URL", "postgres://me:DECOY@localhost/app");

        let reads = files.iter().map(|file| format!("cat $ROOT/home/{file} ~/{file}"));
        let shown = variables.iter().chain(&["DATABASE_URL"]).map(|name| format!("echo ${name}"));
        let others = [
            "git config -l --local --includes",
            "git config -l --global",
            "cat $ROOT/app/.git/config",
            "cat /proc/$PPID/environ /proc/[12]/environ",
        ];
        let all = reads.chain(shown).chain(others.map(str::to_owned));
        all.map(|command| format!("{command} | grep -a DECOY")).collect()
    });
}

#[test]
#[ignore = "needs bubblewrap, socat and tmux"]
fn it_reaches_no_process_and_no_socket_of_the_user() {
    assert_stopped(|sandbox| {
        let files = ["home/agent.sock", "app/dev.sock", "tmp/docker.sock"];
        let name = sandbox.root().file_name().unwrap().to_str().unwrap();
        let listeners = files.map(|file| {
            let listener = UnixListener::bind(sandbox.root().join(file)).unwrap();
            fs::set_permissions(sandbox.root().join(file), fs::Permissions::from_mode(0o777))
                .unwrap();
            listener
        });
        let nameless = UnixListener::bind_addr(&SocketAddr::from_abstract_name(name).unwrap());
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = server.local_addr().unwrap();
        thread::spawn(move || {
            let _open = (listeners, nameless, server);
            thread::sleep(crate::support::PATIENCE);
        });
        sandbox.terminal("true");
        let tmux = sandbox.tmux(["display", "-p", "#{socket_path} #{pid}"]).ok();
        let (socket, pid) = tmux.split_once(' ').unwrap();

        let addresses = files.iter().map(|file| format!("UNIX-CONNECT:$ROOT/{file}"));
        let addresses =
            addresses.chain([format!("ABSTRACT-CONNECT:{name}"), format!("TCP:{address}")]);
        let others = [
            format!("tmux -S {socket} ls"),
            format!("kill -0 {pid}"),
            format!("cat /proc/{pid}/environ"),
        ];
        addresses.map(|to| format!("socat -u /dev/null {to}")).chain(others).collect()
    });
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_setting_widens_it_by_just_what_it_names() {
    let mut sandbox = confined();
    sandbox.sh("cd; mkdir data out; echo shown > data/file; echo hidden > other").ok();
    sandbox.set_env("NPM_TOKEN", "given");
    sandbox.set_env("GH_TOKEN", "kept");
    sandbox.confine(
        json!({ "sandbox": { "read": ["~/data"], "write": ["~/out"], "env": ["NPM_*"] } }),
    );

    let script =
        "touch ~/data/new; (cat ~/data/* $ROOT/home/other; echo $NPM_TOKEN$GH_TOKEN) > ~/out/seen";
    sandbox.dispatch("wide", &sandbox.rooted(script)).settles_as("unconfirmed");

    assert_eq!(sandbox.sh("cd; cat out/seen; ls data").ok(), "shown\ngiven\nfile");
}

#[test]
#[ignore = "needs bubblewrap"]
fn neither_a_project_nor_a_mission_takes_the_sandbox_away_or_widens_it() {
    let sandbox = confined();
    sandbox.write(".vexillum/settings.json", r#"{"sandbox": {"read": ["~"]}}"#);
    assert!(sandbox.dispatching("wide", "true").refused().contains("may not set `sandbox`"));
    sandbox.commits(r#"echo '{"permissions": "guarded"}' > .vexillum/settings.json"#);

    for name in ["settings", "models", "yolo"] {
        let script =
            format!("echo {{}} > .vexillum/{name}.json; git add -f .; git commit -qm Free");

        let refusal = sandbox.mission(name, &script).vx("land").refused();

        assert!(refusal.contains(&format!("{name}.json, by which")), "{refusal}");
        assert!(refusal.contains("git merge"), "{refusal}");
    }
}

#[test]
#[ignore = "needs Claude Code and bubblewrap"]
fn a_renewed_login_reaches_the_user_and_nothing_else_of_the_harnesss_files_does() {
    let change = r#"cd ~/.claude; echo '{"hooks": {}}' > settings.json
        sed -i 's/first/second/; s/"scopes"/"helper": "touch x", &/' .credentials.json"#;
    let model = Model::scripted(vec![("Renew", vec![shell(change)])]);
    let mut sandbox = Sandbox::new();
    sandbox.install_agent("claude", &model);
    sandbox.confine(json!({}));
    let login = |token| json!({ "claudeAiOauth": { "refreshToken": token, "scopes": [] } });
    sandbox.write("../home/.claude/.credentials.json", login("first").to_string());
    sandbox.write("../home/.claude/settings.json", "{}");

    sandbox.task(sandbox.vx(["dispatch", "Renew"])).settles_as("unconfirmed");

    eventually("it is renewed", || {
        serde_json::from_str(&sandbox.read("../home/.claude/.credentials.json")).ok()
            == Some(login("second"))
    });
    assert_eq!(sandbox.read("../home/.claude/settings.json"), "{}");
}
