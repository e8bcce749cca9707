//! The real Prettier and Biome, run over what `vx init` wrote.

use std::fs;

use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::tools::in_project;

const INIT: &str = "vx init --yes --commander claude,pi,opencode";
const PRETTIER: &str = "prettier --write .";
const BIOME: &str = "biome check --write .";

/// A formatter's settings, the file that it reads them from, and its command.
type Style = (Value, &'static str, &'static str);

fn prettier_styles() -> impl Iterator<Item = Style> {
    let styles = [
        json!({}),
        json!({ "proseWrap": "always", "printWidth": 100, "singleQuote": true, "semi": false }),
        json!({
            "proseWrap": "never", "printWidth": 400, "tabWidth": 4, "trailingComma": "none",
            "quoteProps": "consistent", "bracketSpacing": false, "objectWrap": "collapse",
        }),
        json!({
            "proseWrap": "always", "printWidth": 1, "useTabs": true, "arrowParens": "avoid",
            "endOfLine": "crlf", "htmlWhitespaceSensitivity": "strict", "semi": false,
            "experimentalTernaries": true, "experimentalOperatorPosition": "start",
        }),
    ];
    styles.into_iter().map(|style| (style, ".prettierrc", PRETTIER))
}

fn biome_styles() -> impl Iterator<Item = Style> {
    let narrow = json!({
        "formatter": { "lineWidth": 20, "lineEnding": "crlf" },
        "html": { "formatter": { "enabled": true, "selfCloseVoidElements": "always" } },
        "javascript": { "formatter": {
            "quoteStyle": "single", "semicolons": "asNeeded", "arrowParentheses": "asNeeded",
        } },
    });
    [json!({}), narrow].into_iter().map(|style| (style, "biome.json", BIOME))
}

impl Sandbox {
    fn with_formatters() -> Self {
        let sandbox = Self::new();
        sandbox.install_from_npm("prettier");
        sandbox.install_from_npm("biome");
        sandbox
    }

    /// The set-up is committed, and only then does the project take up a formatter.
    fn formatted((style, file, command): &Style) -> Self {
        let sandbox = Self::with_formatters();
        sandbox.write("AGENTS.md", "# Ours\n");
        sandbox.sh(&format!("{INIT} && git add -A && git commit -qm 'Set up'")).ok();
        sandbox.write(file, style.to_string());
        sandbox.sh(command).ok();
        assert_ne!(sandbox.git(["diff", "--stat", ".pi/extensions"]).ok(), "");
        sandbox
    }

    /// The paths that `command` leaves alone or warns of.
    fn noticed_by(&self, command: &str) -> Vec<String> {
        let notices = self.vx([command, "--yes"]).json()["notices"].take();
        let path = |notice: &Value| notice["path"].as_str().unwrap().to_owned();
        notices.as_array().unwrap().iter().map(path).collect()
    }

    #[track_caller]
    fn assert_uninstalls(&self) {
        assert_eq!(self.noticed_by("uninstall"), [""; 0]);
        for gone in ["CLAUDE.md", ".claude", ".pi", ".opencode", ".vexillum"] {
            assert!(!self.holds(gone), "{gone}");
        }
    }
}

fn nothing_counts_as_edited(style: &Style) {
    let sandbox = Sandbox::formatted(style);
    let formatted = sandbox.tree();

    assert_eq!(sandbox.noticed_by("upgrade"), [""; 0], "{style:?}");
    sandbox.sh("vx upgrade --force --check && git add -A && vx check").ok();
    let report = sandbox.vx(["doctor"]).run().stdout;
    assert!(!report.contains("edited") && !report.contains("out of date"), "{report}");
    assert_eq!(sandbox.tree(), formatted, "{style:?}");

    sandbox.assert_uninstalls();
    assert_eq!(sandbox.read("AGENTS.md").trim_end(), "# Ours");
}

#[test]
#[ignore = "needs Prettier and Biome"]
fn what_prettier_went_over_is_not_edited() {
    prettier_styles().for_each(|style| nothing_counts_as_edited(&style));
}

#[test]
#[ignore = "needs Prettier and Biome"]
fn what_biome_went_over_is_not_edited() {
    biome_styles().for_each(|style| nothing_counts_as_edited(&style));
}

#[test]
#[ignore = "needs Prettier and Biome"]
fn the_smallest_edit_of_a_formatted_file_counts() {
    let sandbox = Sandbox::formatted(&prettier_styles().nth(1).unwrap());
    let (forum, extension) = (".claude/skills/forum", ".pi/extensions/vexillum-wake.ts");
    for (part, file, old, new) in [
        ("AGENTS.md", "", "an order.", "an order!"),
        ("AGENTS.md", "", "Never poll", "**Never** poll"),
        (forum, "/SKILL.md", "name: forum", "name: forums"),
        (forum, "/SKILL.md", "--ack 3", "-- ack 3"),
        (forum, "/guides/plan.md", "(form.md)", "(form.html)"),
        (forum, "/examples/diagram.html", "--> api", "<-- api"),
        (extension, "", "(!text)", "(text)"),
        (extension, "", "this.arm()", "this.arm"),
        (extension, "", "'sentinel'", "' sentinel'"),
        (extension, "", "// A soldier", "// No soldier"),
    ] {
        let path = format!("{part}{file}");
        let formatted = sandbox.read(&path);
        sandbox.replace_in(&path, old, new);
        let edited = sandbox.tree();

        assert_eq!(sandbox.noticed_by("upgrade"), [part], "{new}");

        assert_eq!(sandbox.tree(), edited);
        sandbox.write(&path, formatted);
    }
}

#[test]
#[ignore = "needs Prettier and Biome"]
fn what_0_1_wrote_is_upgraded_and_uninstalled_after_a_formatter() {
    let history = fs::read(in_project("fixtures/state-0.1.0/repository.fast-export")).unwrap();
    for (style, file, command) in prettier_styles().chain(biome_styles()) {
        let sandbox = Sandbox::with_formatters();
        let unpack = "rm -rf .git ./*; git init -q; git fast-import --quiet; git reset -q --hard
            rm .vexillum/settings.json";
        sandbox.sh(unpack).stdin(history.clone()).ok();
        sandbox.write(file, style.to_string());
        // Biome fails on the pages of 0.1, and formats the rest.
        sandbox.sh(command).run();
        assert_ne!(sandbox.git(["diff", "--stat", ".pi/extensions"]).ok(), "");

        let notices = &sandbox.vx(["uninstall", "--dry-run"]).json()["notices"];
        assert_eq!(*notices, json!([]), "{style}");
        assert_eq!(sandbox.noticed_by("upgrade"), [""; 0], "{style}");
        sandbox.vx(["upgrade", "--check"]).ok();
        sandbox.assert_uninstalls();
    }
}

#[test]
#[ignore = "needs Prettier and Biome"]
fn a_project_that_passed_prettier_passes_it_after_init() {
    for (style, file, command) in prettier_styles() {
        let sandbox = Sandbox::with_formatters();
        sandbox.write(file, style.to_string());
        sandbox.write("AGENTS.md", "# Ours\n");
        sandbox.write("CLAUDE.md", "# Ours\n");
        sandbox.sh(command).ok();
        let before = sandbox.tree();

        sandbox.sh(&format!("{INIT} && prettier --check .")).ok();
        sandbox.sh("vx upgrade --yes --lang es && prettier --check .").ok();

        sandbox.vx(["uninstall", "--yes"]).ok();
        assert_eq!(sandbox.tree(), before);
    }
}

#[test]
#[ignore = "needs Prettier and Biome"]
fn what_is_added_to_the_users_json_passes_prettier() {
    for pi in [r#"{"theme": "dark"}"#, r#"{"skills": ["mine"]}"#, r#"{"skills": []}"#] {
        let sandbox = Sandbox::with_formatters();
        sandbox.write("package.json", r#"{"devDependencies": {"prettier": "3"}}"#);
        sandbox.write(".claude/settings.json", "{\n\"model\": \"opus\"}");
        sandbox.write(".pi/settings.json", pi.replacen('{', "{\n", 1));
        sandbox.sh(&format!("{PRETTIER} && {INIT} && prettier --check .")).ok();
    }
}

#[test]
fn prettier_is_kept_from_just_what_vx_wrote_whole() {
    let sandbox = Sandbox::new();
    sandbox.write(".prettierignore", "dist");
    sandbox.write(".claude/settings.json", "{}");
    sandbox.write(".claude/skills/forum/SKILL.md", "Mine.");
    let before = sandbox.tree();

    sandbox.vx(["init", "--yes"]).ok();
    assert_eq!(
        sandbox.read(".prettierignore"),
        "dist\n\n/.claude/skills/muster\n/.claude/skills/vexillum\n/.vexillum"
    );
    sandbox.vx(["upgrade", "--yes", "--commander", "opencode", "--no-skills"]).ok();
    assert_eq!(
        sandbox.read(".prettierignore"),
        "dist\n\n/.vexillum\n\n/.opencode/plugins/vexillum-wake.ts"
    );

    sandbox.vx(["uninstall", "--yes"]).ok();
    assert_eq!(sandbox.tree(), before);
}
