//! Setting the project up, looking it over, and taking vexillum out again.

use serde_json::json;

use super::Scenario;

impl Scenario<'_> {
    pub(super) fn set_up(&mut self) {
        self.vx("files", &[]);
        self.vx("sentinel status", &[]);
        self.vx("sentinel stop", &[]);
        self.vx("forum stop", &[]);

        self.sh("echo Mine. > AGENTS.md; mkdir .claude; echo '{' > .claude/settings.json");
        self.exits(1, "init", &["--dry-run", "--commander", "claude"]);
        self.sh("rm .claude/settings.json");
        self.vx("init", &["--yes", "--commander", "claude,pi"]);
        self.sh("echo Edited. >> .claude/skills/forum/SKILL.md; rm -r .claude/skills/muster");
        self.vx("upgrade", &["--dry-run", "--commander", "claude", "--lang", "es"]);
        self.vx("upgrade", &["--yes", "--force"]);
        self.vx("yolo", &["on"]);
        self.vx("yolo", &["off"]);

        let own = json!({ "harness": "claude", "model": "m", "effort": "low", "when": "Always." });
        let models = json!({ "profiles": { "own": own, "review": { "harness": "claude" } } });
        self.sandbox.write(".vexillum/models.json", models.to_string());
        self.vx("models", &[]);
        self.sandbox.write(
            self.sandbox.vx_home().join("models.json"),
            json!({ "default": { "model": "m", "effort": "low", "when": "Else." } }).to_string(),
        );
        self.vx("models", &[]);
        self.sh("rm $VX_HOME/models.json");

        self.sandbox
            .write(".vexillum/settings.json", r#"{"checks": ["cat README; test ! -e bad"]}"#);
        self.sh("echo Notes. > NOTES; git add -A; git commit -qm 'Set vexillum up'");
        self.vx("check", &[]);
        self.sh("mkdir -p .vexillum/forum; touch .vexillum/forum/x; git add -f .vexillum/forum/x");
        self.exits(1, "check", &[]);
        self.sh("git reset -q");
        self.vx("drill", &[]);
    }

    pub(super) fn take_down(&mut self) {
        self.vx("files", &[]);
        self.sh("for pool in $VX_HOME/projects/app-*/camps/pool.json; do echo { > $pool; done");
        self.exits(1, "doctor", &[]);
        self.vx("doctor", &["--fix"]);
        self.sh("echo Edited. >> .claude/skills/forum/SKILL.md");
        self.vx("uninstall", &["--dry-run"]);
        self.vx("uninstall", &["--yes"]);
    }
}
