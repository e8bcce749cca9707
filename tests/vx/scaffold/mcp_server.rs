//! Registering `vx mcp` in the project's settings for Codex and Gemini.

use crate::support::Sandbox;

const BOTH: [&str; 4] = ["init", "--yes", "--commander", "codex,gemini"];

#[test]
fn the_entry_joins_the_users_settings_and_leaves_them_byte_for_byte() {
    let own = [
        ("", ""),
        ("model = \"m\"", "{\"theme\":\"dark\"}"),
        (
            "\u{feff}# Mine\r\n[mcp_servers.own]\r\ncommand = \"x\"\r\n",
            "{\r\n\t\"mcpServers\": { \"own\": {} }\r\n}\r\n",
        ),
    ];
    for (codex, gemini) in own {
        let sandbox = Sandbox::new();
        if !codex.is_empty() {
            sandbox.write(".codex/config.toml", codex);
            sandbox.write(".gemini/settings.json", gemini);
        }
        let before = sandbox.tree();

        sandbox.vx(BOTH).ok();

        let config: toml::Table = sandbox.read(".codex/config.toml").parse().unwrap();
        assert_eq!(config["mcp_servers"]["vexillum"]["command"].as_str(), Some("vx"));
        let settings: serde_json::Value =
            serde_json::from_str(&sandbox.read(".gemini/settings.json")).unwrap();
        assert_eq!(settings["mcpServers"]["vexillum"]["args"][0], "mcp");
        sandbox.vx(["upgrade", "--check"]).ok();
        sandbox.vx(["uninstall", "--yes"]).ok();
        assert_eq!(sandbox.tree(), before);
    }
}

#[test]
fn an_edited_entry_is_the_users() {
    let sandbox = Sandbox::scaffolded(&BOTH[2..]);
    sandbox.replace_in(".codex/config.toml", "\"GH_TOKEN\"", "\"MY_TOKEN\"");
    sandbox.replace_in(".gemini/settings.json", "\"GH_TOKEN\"", "\"MY_TOKEN\"");

    sandbox.vx(["upgrade", "--check"]).ok();
    let said = sandbox.vx(["uninstall", "--yes"]).exits(0).stderr;

    assert_eq!(said.matches("was edited, and is kept").count(), 2, "{said}");
    assert!(
        [".codex/config.toml", ".gemini/settings.json"]
            .iter()
            .all(|it| sandbox.read(it).contains("MY_TOKEN"))
    );
}

#[test]
fn a_config_that_cannot_take_the_entry_is_named_and_left() {
    for (config, cause) in
        [("a = 1\nb = ", "line 2"), ("mcp_servers = { own = {} }", "[mcp_servers.NAME]")]
    {
        let sandbox = Sandbox::new();
        sandbox.write(".codex/config.toml", config);
        let said = sandbox.vx(BOTH).refused();
        assert!(said.contains(cause), "{said}");
        assert_eq!(sandbox.read(".codex/config.toml"), config);
    }
}
