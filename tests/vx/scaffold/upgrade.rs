//! `vx upgrade`, beyond the block.

use std::fs;

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::support::Sandbox;

const SKILL: &str = ".claude/skills/vexillum/SKILL.md";
const CONFIG: &str = ".vexillum/config.json";

/// Makes it look as if another build had installed a skill with this one file.
fn install_old_skill(sandbox: &Sandbox, name: &str, file: &str) {
    let folder = format!(".claude/skills/{name}");
    let _ = fs::remove_dir_all(sandbox.repo.join(&folder));
    sandbox.write(format!("{folder}/{file}"), "Old.\r\n");
    let mut config: Value = serde_json::from_str(&sandbox.read(CONFIG)).unwrap();
    let hash = Sha256::digest(format!("{file}\0Old.\n"));
    config["files"][folder]["hash"] = hex::encode(&hash[..4]).into();
    sandbox.write(CONFIG, config.to_string());
}

#[test]
fn it_needs_a_config_that_it_can_read() {
    let sandbox = Sandbox::new();
    assert!(sandbox.vx(["upgrade", "--yes"]).refused().contains("hint: run `vx init`"));
    sandbox.write(CONFIG, "<<<<<<< HEAD\n");
    let before = sandbox.tree();
    assert!(sandbox.vx(["init", "--yes"]).refused().contains("config.json is damaged"));
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn it_restores_what_is_missing_and_refreshes_what_is_stale() {
    let sandbox = Sandbox::scaffolded(&["--commander", "claude,pi,opencode"]);
    let whole = sandbox.tree();
    sandbox.sh("rm -r .pi .opencode .vexillum/.gitignore .git/hooks/pre-commit").ok();
    sandbox.replace_in(".claude/settings.json", "sentinel await", "sentinel older");
    install_old_skill(&sandbox, "vexillum", "OLD.md");
    install_old_skill(&sandbox, "retired", "SKILL.md");
    let broken = sandbox.tree();

    sandbox.vx(["upgrade", "--check"]).exits(1);
    assert_eq!(sandbox.tree(), broken);
    sandbox.vx(["upgrade", "--yes"]).ok();

    assert_eq!(sandbox.tree(), whole);
}

#[test]
fn what_another_build_wrote_is_refreshed_though_it_was_formatted() {
    let sandbox = Sandbox::scaffolded(&[]);
    let whole = sandbox.tree();
    let mut config: Value = serde_json::from_str(&sandbox.read(CONFIG)).unwrap();
    let files = &mut config["files"];
    sandbox.sh("rm -r .claude/skills/vexillum/guides").ok();
    files[".claude/skills/vexillum"] = files[".claude/skills/muster"].clone();
    sandbox.write(SKILL, sandbox.read(".claude/skills/muster/SKILL.md").replace("\n- ", "\n* "));
    files["CLAUDE.md"]["digest"] = hex::encode(&Sha256::digest("0<p>Old text.</p>")[..4]).into();
    let block = "<!-- BEGIN VEXILLUM v:1 hash:0 -->\n\nOld\ntext.\n\n<!-- END VEXILLUM -->\n";
    sandbox.write("CLAUDE.md", block);
    sandbox.write(CONFIG, config.to_string());

    sandbox.vx(["upgrade", "--yes"]).ok();

    assert_eq!(sandbox.tree(), whole);
}

#[test]
fn check_passes_on_a_fresh_clone_with_other_line_ends_and_no_hook() {
    let sandbox = Sandbox::scaffolded(&["--commander", "claude,pi,opencode"]);
    sandbox.git(["clone", "-q", "-c", "core.autocrlf=true", ".", "../clone"]).ok();
    assert!(sandbox.read(format!("../clone/{SKILL}")).contains("\r\n"));

    sandbox.vx(["-C", "../clone", "upgrade", "--check"]).ok();

    let done = sandbox.vx(["-C", "../clone", "init", "--yes"]).ok();
    assert!(done.lines().count() == 1 && done.contains(".git/hooks/pre-commit"), "{done}");
}

#[test]
fn what_was_edited_is_left_until_force_backs_it_up() {
    let sandbox = Sandbox::scaffolded(&["--commander", "pi,opencode"]);
    let edited = [
        (SKILL, "skills/vexillum/SKILL.md", "skills/vexillum.1/SKILL.md"),
        (".pi/extensions/vexillum-wake.ts", "pi/vexillum-wake.ts", "pi/vexillum-wake.ts.1"),
        (
            ".opencode/plugins/vexillum-wake.ts",
            "opencode/vexillum-wake.ts",
            "opencode/vexillum-wake.ts.1",
        ),
    ];
    for words in ["first", "second"] {
        for (path, ..) in edited {
            sandbox.write(path, words);
        }
        let said = sandbox.vx(["upgrade", "--yes"]).exits(0).stderr;
        assert_eq!(said.matches("left alone: it was edited").count(), 3, "{said}");
        assert_eq!(sandbox.read(SKILL), words);

        sandbox.vx(["upgrade", "--force", "--yes"]).ok();
        assert_eq!(sandbox.git(["status", "--short"]).ok(), "");
    }
    for (_, backup, earlier) in edited {
        let read = |path| sandbox.read(format!(".vexillum/backups/{path}"));
        assert_eq!([backup, earlier].map(read), ["second", "first"]);
    }
}

#[test]
fn a_skill_that_vx_did_not_install_is_the_users_even_under_force() {
    let sandbox = Sandbox::new();
    sandbox.write(SKILL, "Mine.");
    assert!(sandbox.vx(["init", "--yes"]).exits(0).stderr.contains("vx did not install it"));
    sandbox.vx(["upgrade", "--force", "--yes"]).ok();
    sandbox.vx(["uninstall", "--yes"]).ok();
    assert_eq!(sandbox.read(SKILL), "Mine.");
}

#[test]
fn force_changes_no_file_that_a_link_in_a_skill_leads_to() {
    for link in ["notes.md", "SKILL.md"] {
        let sandbox = Sandbox::scaffolded(&[]);
        sandbox.write("notes.md", "Mine.");
        sandbox.sh(&format!("ln -sf ../../../notes.md .claude/skills/vexillum/{link}")).ok();

        let said = sandbox.vx(["upgrade", "--force", "--yes"]).exits(0).stderr;

        assert!(said.contains("left alone: a link leads out of it"), "{said}");
        assert_eq!(sandbox.read("notes.md"), "Mine.");
    }
}

#[test]
fn it_never_touches_models_settings_or_yolo() {
    let sandbox = Sandbox::scaffolded(&[]);
    sandbox.sh("cd .vexillum; rm models.json; echo bad > settings.json; echo bad > yolo.json").ok();
    let before = sandbox.tree();
    sandbox.vx(["upgrade", "--force", "--yes"]).ok();
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn choices_are_remembered_and_what_is_dropped_is_taken_out() {
    let sandbox = Sandbox::scaffolded(&[]);
    let for_claude = sandbox.tree();

    sandbox
        .vx(["upgrade", "--yes", "--commander", "opencode", "--no-skills", "--no-git-hook"])
        .ok();
    sandbox.vx(["init", "--yes"]).ok();
    assert!(sandbox.holds(".opencode/plugins/vexillum-wake.ts"));
    assert!(!sandbox.holds(".claude") && !sandbox.holds(".git/hooks/pre-commit"));

    sandbox.vx(["upgrade", "--yes", "--commander", "claude", "--skills", "--git-hook"]).ok();
    assert_eq!(sandbox.tree(), for_claude);
}

#[test]
fn a_lost_config_is_made_again() {
    let sandbox = Sandbox::scaffolded(&[]);
    sandbox.sh("rm .vexillum/config.json && vx init --yes").ok();
    assert_eq!(sandbox.git(["status", "--short"]).ok(), format!(" M {CONFIG}"));
    sandbox.vx(["uninstall", "--yes"]).ok();
    assert!(!sandbox.holds(SKILL) && !sandbox.read(".claude/settings.json").contains("vx"));
}
