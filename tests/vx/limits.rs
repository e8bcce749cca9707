//! Input of any size is refused by its limit's name, with little memory and little work.

use std::fs::{self, File};
use std::path::Path;

use serde_json::json;

use crate::support::forum::{Address, item};
use crate::support::{Call, Sandbox, commit};

const MESSAGE: &str = "is over 1 MiB, the limit for a prompt, an answer or a message";
const FILE: &str = "is over 16 MiB, the limit for a file that vx reads";

impl Sandbox {
    /// Runs `script`, in which no process gets more than 96 MiB, or 10 seconds of a processor.
    fn capped(&self, script: &str) -> Call {
        self.sh(&format!("ulimit -d {}; ulimit -t 10; {script}", 96 << 10))
    }

    /// Makes a file of 64 GiB that takes no room.
    fn write_huge(&self, path: impl AsRef<Path>) {
        self.write(&path, "");
        File::create(self.repo.join(path)).unwrap().set_len(64 << 30).unwrap();
    }
}

#[test]
fn an_endless_message_is_refused_and_one_at_the_limit_is_taken() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("done", &commit("a"));
    let before = task.record();

    for command in ["dispatch --harness shell --prompt-file", "prompt done --prompt-file"] {
        for script in [format!("vx {command} /dev/zero"), format!("yes | vx {command} -")] {
            let refusal = sandbox.capped(&script).refused();
            assert!(refusal.contains(MESSAGE), "{script}: {refusal}");
        }
    }
    assert_eq!(task.record(), before);

    let longest = "yes '#' | head -c 1048576 | vx dispatch --harness shell --prompt-file - --json";
    let id = sandbox.capped(longest).exits(0).json()["id"].take();
    let waited = sandbox.vx(["wait", id.as_str().unwrap(), "--json"]).run().json();
    assert_eq!(waited["tasks"][0]["status"], "unconfirmed");
}

#[test]
fn a_huge_file_is_named_and_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("AGENTS.md", "Be brief.\n");
    sandbox.vx(["init", "--yes", "--commander", "claude,pi"]).ok();
    let task = sandbox.mission("done", &commit("a"));
    let (home, store) = (sandbox.vx_home(), sandbox.project_store());
    let dispatch = "dispatch --harness shell true";

    for (path, command) in [
        ("AGENTS.md".into(), "upgrade --yes"),
        ("CLAUDE.md".into(), "upgrade --yes"),
        (".claude/settings.json".into(), "upgrade --yes"),
        (".claude/skills/vexillum/SKILL.md".into(), "upgrade --yes --force"),
        (".pi/settings.json".into(), "upgrade --yes"),
        (".git/hooks/pre-commit".into(), "upgrade --yes"),
        (".vexillum/.gitignore".into(), "upgrade --yes"),
        (".vexillum/config.json".into(), "upgrade --yes"),
        (".vexillum/models.json".into(), "models"),
        (".vexillum/yolo.json".into(), "yolo status"),
        (".vexillum/settings.json".into(), dispatch),
        (".worktreeinclude".into(), dispatch),
        (".git/vexillum-project".into(), "status"),
        (home.join("settings.json"), dispatch),
        (home.join("models.json"), "models"),
        (store.join("camps/pool.json"), "camp list"),
        (store.join(format!("tasks/{}.json", task.id)), "status"),
        (store.join("pending/abcdef.json"), "pending list"),
    ] {
        let path = sandbox.repo.join::<std::path::PathBuf>(path);
        let aside = sandbox.root().join("aside");
        let existed = fs::rename(&path, &aside).is_ok();
        sandbox.write_huge(&path);
        sandbox.sh("[ ! -e .git/hooks/pre-commit ] || chmod +x .git/hooks/pre-commit").ok();

        let outcome = sandbox.capped(&format!("vx {command}")).run();

        let refusal = format!("{} {FILE}", path.display());
        assert!(
            format!("{}{}", outcome.stdout, outcome.stderr).contains(&refusal),
            "{refusal}\n{outcome}"
        );
        assert_eq!(path.metadata().unwrap().len(), 64 << 30);
        if existed { fs::rename(&aside, &path) } else { fs::remove_file(&path) }.unwrap();
    }
}

#[test]
fn the_forum_refuses_what_is_too_big_and_goes_on() {
    let sandbox = Sandbox::new();
    sandbox.write("plan.html", "<h1>Plan</h1>");
    sandbox.write_huge("huge.html");
    // The server takes the caps of the command that starts it.
    let address = Address::opened_by(sandbox.capped(r#"vx forum plan.html "$@""#).args(["sh"]));
    let server = sandbox.forum_server();

    assert!(sandbox.capped("vx forum huge.html --no-open").refused().contains(FILE));
    assert!(
        sandbox.capped("yes | vx forum reply plan.html --reply-file -").refused().contains(MESSAGE)
    );
    let body = vec![0; 200 << 20];
    for (method, route, limit) in [
        ("POST", "attachments", "over 10 MiB, the limit for an attached image"),
        ("PUT", "whiteboards/aaaaaaaaaaaa/preview", "over 10 MiB"),
        ("PUT", "whiteboards/aaaaaaaaaaaa/scene", FILE),
    ] {
        let (status, answer) =
            address.request(&format!("{method} {}{route}", address.path), &[], &body);
        assert!(status == 413 && answer.contains(limit), "{answer}");
    }
    let mut tab = address.tab();
    let long = json!([{ "op": "put", "item": item(&"x".repeat(8 << 20)) }]);
    assert!(tab.edit(&long).to_string().contains(MESSAGE));

    tab.say("Still there?");
    assert_eq!(sandbox.forum_server(), server);
}

#[test]
fn nothing_that_a_soldier_writes_is_held_whole_or_waited_on() {
    let sandbox = Sandbox::new();
    for (name, script) in [
        ("loud", "head -c 150M /dev/zero; head -c 150M /dev/zero >&2"),
        ("long-pause", "truncate -s 64G $VX_PAUSE"),
        ("piped-pause", "mkfifo $VX_PAUSE"),
        ("long-report", "truncate -s 64G $VX_REPORT"),
    ] {
        let script = format!("echo words > $VX_REPORT; {script}");
        let dispatch = format!("vx dispatch --harness shell --kind scout --name {name} '{script}'");
        sandbox.capped(&dispatch).ok();
    }

    sandbox.capped("vx wait --timeout 3m; vx status").ok();
    assert_eq!(sandbox.capped("vx sentinel drain").ok().matches("is done").count(), 4);
}
