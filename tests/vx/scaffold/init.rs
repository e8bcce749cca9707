//! `vx init` without a terminal, and `vx uninstall` after it.

use std::fs;

use serde_json::{Value, json};

use super::files_in;
use crate::support::{Sandbox, commit};

#[test]
fn it_says_what_it_wrote_and_its_commands_commit_just_that() {
    let sandbox = Sandbox::new();
    sandbox.write("AGENTS.md", "# Rules\n");
    sandbox.write("unrelated", "");

    let outcome = sandbox.vx(["init", "--yes", "--no-skills"]).run();

    insta::assert_snapshot!(outcome, @r"
    [exit 0]
    [stdout]
      changed AGENTS.md              the vexillum block
      created CLAUDE.md              has Claude Code read AGENTS.md
      created .claude/settings.json  wakes Claude Code, and lets it look at tasks
      created .git/hooks/pre-commit  runs `vx check` before each commit
      created .vexillum/models.json  the project's model profiles
      created .vexillum/.gitignore   keeps forum pages and backups out of git
      created .vexillum/config.json  your choices, and what vx added
    [stderr]

    Commit these files:
      git add -- .claude/settings.json .vexillum AGENTS.md CLAUDE.md
      git commit -m 'Set up vexillum'

    Then start your commander, and ask it to send a scout or a mission:
      claude
    ");
    let commands = outcome.stderr.lines().filter(|line| line.starts_with("  git "));
    sandbox.sh(&commands.collect::<Vec<_>>().join("\n")).ok();
    assert_eq!(sandbox.git(["status", "--short"]).ok(), "?? unrelated");
    insta::assert_snapshot!(sandbox.vx(["init"]).run(), @r"
    [exit 0]
    [stderr]
    Nothing to change.
    ");
}

#[test]
fn its_json_names_each_file() {
    let sandbox = Sandbox::new();
    sandbox.write(".claude/settings.json", "[]");
    let flags = ["init", "--dry-run", "--json", "--no-skills", "--no-git-hook"];
    insta::assert_snapshot!(sandbox.vx(flags).exits(1).stdout, @r#"
    {
      "schema_version": 1,
      "applied": false,
      "changes": [
        {
          "path": "CLAUDE.md",
          "action": "create",
          "reason": "the vexillum block"
        },
        {
          "path": ".vexillum/models.json",
          "action": "create",
          "reason": "the project's model profiles"
        },
        {
          "path": ".vexillum/.gitignore",
          "action": "create",
          "reason": "keeps forum pages and backups out of git"
        },
        {
          "path": ".vexillum/config.json",
          "action": "create",
          "reason": "your choices, and what vx added"
        }
      ],
      "notices": [
        {
          "path": ".claude/settings.json",
          "kind": "failed",
          "message": "left alone: the value on line 1 should be an object",
          "mend": "correct that line"
        }
      ]
    }
    "#);
}

#[test]
fn nothing_of_this_machine_gets_into_the_project() {
    let sandbox = Sandbox::scaffolded(&["--commander", "claude,pi,opencode"]);
    for path in [sandbox.root().to_str().unwrap(), env!("CARGO_MANIFEST_DIR")] {
        sandbox.git(["grep", "--fixed-strings", path]).exits(1);
    }
    assert_eq!(sandbox.read(".pi/settings.json"), "{\n  \"skills\": [\"../.claude/skills\"]\n}\n");
}

#[test]
fn with_no_terminal_and_no_yes_nothing_is_written() {
    let sandbox = Sandbox::new();
    let before = sandbox.tree();
    assert!(sandbox.vx(["init"]).refused().contains("`--yes`"));
    let said = sandbox.vx(["init", "--dry-run"]).exits(0).stderr;
    assert!(said.contains("would create .git/hooks/pre-commit"), "{said}");
    sandbox.vx(["uninstall", "--dry-run"]).ok();
    assert_eq!(sandbox.tree(), before);
    assert!(!sandbox.vx_home().exists());
}

#[test]
fn it_works_from_a_subfolder_and_before_the_first_commit() {
    let sandbox = Sandbox::without_repo();
    assert!(sandbox.vx(["init", "--yes"]).refused().contains("not in a git repository"));
    sandbox.sh("git init -q && mkdir deep").ok();
    sandbox.vx(["-C", "deep", "init", "--yes"]).ok();
    assert!(sandbox.holds("CLAUDE.md") && !sandbox.holds("deep/CLAUDE.md"));
    sandbox.sh("git add -A && git commit -qm First").ok();
}

#[test]
fn a_bare_repository_and_a_camp_are_refused() {
    let sandbox = Sandbox::scaffolded(&[]);
    sandbox.git(["clone", "-q", "--bare", ".", "../bare.git"]).ok();
    let said = sandbox.vx(["-C", "../bare.git", "init", "--yes"]).refused();
    assert!(said.contains("is a bare repository"), "{said}");

    let camp = sandbox.mission("work", &commit("a")).camp();
    for command in ["init", "upgrade", "uninstall"] {
        let said = sandbox.vx([command, "--yes"]).within(&camp).refused();
        assert!(said.contains("this is a camp"), "{said}");
    }
    sandbox.vx(["upgrade", "--check"]).within(&camp).ok();
}

#[test]
fn a_file_that_cannot_be_patched_is_named_with_its_cause_and_the_rest_is_applied() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let settings = ".claude/settings.json";
    for (path, bytes, cause) in [
        (settings, b"{\n  \"a\": 1,\n}".into(), "trailing comma at line 3"),
        (settings, b"{\n  // mine\n}".into(), "JSON has no comments"),
        (settings, "{\n  “a”: 1\n}".into(), "straight double quotes"),
        (settings, b"{\n\n  \"hooks\": []\n}".into(), "`hooks` on line 3 should be an object"),
        (settings, b"{\"hooks\": {\n\"SessionStart\": 1}}".into(), "on line 2 should be a list"),
        (settings, utf16("\u{feff}{}"), "it is UTF-16"),
        ("AGENTS.md", utf16("\u{feff}# Rules\n"), "it is UTF-16"),
        ("AGENTS.md", utf16("# Rules\n"), "line 1 has a NUL byte"),
        ("AGENTS.md", b"# Rules\n\n```sh\nmake\n".into(), "fence on line 3 is never closed"),
        ("AGENTS.md", vec![b'a'; (16 << 20) + 1], "over 16 MiB"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(path, &bytes);

        let said = sandbox.vx(["init", "--yes"]).refused();

        assert!(said.contains(&format!("error: {path}: ")) && said.contains(cause), "{said}");
        assert!(fs::read(sandbox.repo.join(path)).unwrap() == bytes, "{cause}");
        assert!(sandbox.holds(".vexillum/config.json"), "{cause}");
    }
}

#[test]
fn a_link_stays_a_link_and_is_written_through_only_within_the_project() {
    let sandbox = Sandbox::new();
    sandbox.write("docs/our rulés.md", "# Rules\n");
    sandbox.write("../elsewhere/settings.json", "{}");
    sandbox
        .sh("ln -s 'docs/our rulés.md' AGENTS.md; ln -s AGENTS.md CLAUDE.md; ln -s ../elsewhere .claude
             cp -a . ../copy")
        .ok();
    let (before, elsewhere) = (sandbox.tree(), files_in(&sandbox.root().join("elsewhere")));
    let flags = ["init", "--yes", "--no-git-hook"];
    let patch = sandbox.vx(flags).args(["--dry-run"]).exits(0).stdout;
    sandbox.git(["-C", "../copy", "apply"]).stdin(patch).ok();

    let said = sandbox.vx(flags).exits(0).stderr;

    assert!(said.contains(".claude/settings.json: left alone: a link leads out"), "{said}");
    assert_eq!(files_in(&sandbox.root().join("elsewhere")), elsewhere);
    let rules = sandbox.read("docs/our rulés.md");
    assert!(rules.matches("BEGIN VEXILLUM").count() == 1 && !rules.contains("@AGENTS.md"));
    assert_eq!(sandbox.tree(), files_in(&sandbox.root().join("copy")));
    sandbox.vx(["uninstall", "--yes"]).ok();
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn a_failure_half_way_puts_back_what_was_written() {
    let sandbox = Sandbox::new();
    sandbox.write("AGENTS.md", "# Rules\n");
    sandbox.write(".pi/settings.json", json!({ "large": "x".repeat(100_000) }).to_string());
    let before = sandbox.tree();

    // The limit on a file's size lets the first three files through, and stops the fourth.
    let said =
        sandbox.sh("trap '' XFSZ; ulimit -f 64; vx init --yes --commander claude,pi").refused();

    assert!(
        said.contains("every file is as it was") && said.contains(".pi/settings.json"),
        "{said}"
    );
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn the_hook_finds_vx_by_the_link_or_the_path_and_is_quiet_without_it() {
    let sandbox = Sandbox::scaffolded(&[]);
    let settings: Value = serde_json::from_str(&sandbox.read(".claude/settings.json")).unwrap();
    let hook = settings["hooks"]["Stop"][0]["hooks"][0]["command"].as_str().unwrap();
    let run = || sandbox.call("sh").args(["-c", hook]).run();
    let (link, on_path) = (sandbox.vx_home().join("bin/vx"), sandbox.root().join("bin/vx"));
    assert_eq!(link.canonicalize().unwrap(), on_path.canonicalize().unwrap());
    for (place, name) in [(&link, "link"), (&on_path, "path")] {
        fs::remove_file(place).unwrap();
        sandbox
            .write_script(place.to_str().unwrap(), &format!("#!/bin/sh\necho {name} $*; exit 2"));
    }

    assert_eq!(run().to_string(), "[exit 2]\n[stdout]\nlink sentinel await\n");
    fs::remove_file(&link).unwrap();
    assert_eq!(run().to_string(), "[exit 2]\n[stdout]\npath sentinel await\n");
    fs::remove_file(&on_path).unwrap();
    assert_eq!(run().to_string(), "[exit 0]\n");
}

#[test]
fn uninstall_keeps_and_names_what_the_user_edited() {
    let sandbox = Sandbox::scaffolded(&[]);
    sandbox.replace_in("CLAUDE.md", "## Vexillum", "## Mine");
    sandbox.replace_in(
        ".claude/settings.json",
        "\"hooks\": {",
        "\"model\": \"opus\",\n  \"hooks\": {",
    );
    sandbox.write(".claude/skills/vexillum/notes.md", "mine");
    sandbox.write(".vexillum/models.json", "{}");
    sandbox.write(".vexillum/settings.json", "{}");
    sandbox.write(".vexillum/forum/page.html", "");

    let said = sandbox.vx(["uninstall", "--yes"]).exits(0).stderr;

    let ours =
        ["models.json", "settings.json", ".gitignore"].map(|name| format!(".vexillum/{name}"));
    for kept in ["CLAUDE.md", ".claude/skills/vexillum"]
        .into_iter()
        .chain(ours.each_ref().map(String::as_str))
    {
        assert!(
            sandbox.holds(kept) && said.contains(&format!("warning: {kept}: ")),
            "{kept}\n{said}"
        );
    }
    assert_eq!(sandbox.read(".claude/settings.json"), "{\n  \"model\": \"opus\"\n}\n");
    assert!(!sandbox.holds(".vexillum/config.json") && !sandbox.holds(".git/hooks/pre-commit"));
}

#[test]
fn uninstall_takes_the_idle_camps_of_a_project_that_was_never_set_up() {
    let sandbox = Sandbox::new();
    sandbox.vx(["camp", "warm", "1"]).ok();
    sandbox.vx(["uninstall"]).ok();
    assert_eq!(sandbox.git(["worktree", "list"]).ok().lines().count(), 1);
}

#[test]
fn uninstall_waits_until_every_task_is_struck_and_takes_the_idle_camps() {
    let sandbox = Sandbox::scaffolded(&[]);
    let task = sandbox.mission("work", &commit("a"));
    let (camp, before) = (task.camp(), sandbox.tree());

    assert!(sandbox.vx(["uninstall", "--yes"]).refused().contains("not struck yet: work"));
    assert_eq!(sandbox.tree(), before);

    task.vx("strike").args(["--discard"]).ok();
    sandbox.vx(["uninstall", "--dry-run"]).ok();
    assert!(camp.exists());
    sandbox.vx(["uninstall", "--yes"]).ok();
    assert!(!camp.exists());
    assert_eq!(sandbox.git(["worktree", "list"]).ok().lines().count(), 1);
}
