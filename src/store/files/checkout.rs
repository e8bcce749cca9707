//! The files in the project's working tree.

root! {
    /// The top of a working tree.
    Checkout
}

table! { Checkout, ROWS:
    /// Your instructions for agents, and between its markers the vexillum block.
    agents_md() = "AGENTS.md", Unsafe("your own text is lost; `vx init` restores the block");
    /// The block where there is no `AGENTS.md`, else the line `@AGENTS.md`.
    claude_md() = "CLAUDE.md", Unsafe("your own text is lost; `vx init` restores the rest");
    /// Your Claude Code settings, and among them the hook that runs `vx sentinel await`, and leave to run the commands that only read.
    claude_settings() = ".claude/settings.json",
        Unsafe("your settings are lost, and nothing wakes Claude Code until `vx upgrade`");
    /// A skill that teaches the commander to use vx.
    skill(name: &str) in skills = ".claude/skills/{name}/",
        Safe("the commander lacks it until `vx upgrade`");
    /// The extension that wakes a Pi commander.
    pi_extension() = ".pi/extensions/vexillum-wake.ts", Safe("nothing wakes Pi until `vx upgrade`");
    /// Your Pi settings, and among them the path of the skills.
    pi_settings() = ".pi/settings.json",
        Unsafe("your settings are lost, and Pi lacks the skills until `vx upgrade`");
    /// The plugin that wakes an OpenCode commander.
    opencode_plugin() = ".opencode/plugins/vexillum-wake.ts",
        Safe("nothing wakes OpenCode until `vx upgrade`");
    /// Your Codex settings, and among them the server `vx mcp`.
    codex_config() = ".codex/config.toml",
        Unsafe("your settings are lost, and Codex lacks the tools until `vx upgrade`");
    /// Your Gemini CLI settings, and among them the server `vx mcp`.
    gemini_settings() = ".gemini/settings.json",
        Unsafe("your settings are lost, and Gemini CLI lacks the tools until `vx upgrade`");
    /// What Prettier passes over, and among that the files of vx.
    prettier_ignore() = ".prettierignore",
        Unsafe("your own rules are lost; `vx upgrade` restores the rest");
    /// The choices of `vx init`, and a record of what it added.
    config() = ".vexillum/config.json",
        Unsafe("`vx init` makes it again, but `vx uninstall` then leaves more behind");
    /// The project's model and effort profiles.
    models() = ".vexillum/models.json", Safe("your own and the built-in profiles apply");
    /// The project's settings. `vx init` proposes them, and never changes them.
    settings() = ".vexillum/settings.json", Safe("your own settings and the defaults apply");
    /// Whether the commander may land without asking.
    yolo() = ".vexillum/yolo.json", Safe("yolo is off");
    /// Keeps `forum/` and the backups out of git.
    ignore_rules() = ".vexillum/.gitignore",
        Safe("they show in `git status`, and `vx check` fails until `vx upgrade`");
    /// Throw-away pages that agents write for the forum.
    forum_pages() = ".vexillum/forum/", Safe("the pages are lost");
    /// The edited block that `vx upgrade --force` replaced.
    block_backup() = ".vexillum/agents-md-slot.backup.md", Safe("the backup is lost");
    /// `AGENTS.md` or `CLAUDE.md` as it was before `vx upgrade` repaired its markers.
    file_backup(file: &str) = ".vexillum/{file}.backup", Safe("the backup is lost");
    /// An earlier one of the two backups above.
    earlier_backup(file: &str, n: u32) = ".vexillum/{file}.backup.{n}", Safe("the backup is lost");
    /// An edited skill that `vx upgrade --force` replaced. Earlier ones end in a number.
    skill_backup(name: &str) = ".vexillum/backups/skills/{name}/", Safe("the backup is lost");
    /// The same for Pi's extension.
    pi_backup(file: &str) = ".vexillum/backups/pi/{file}", Safe("the backup is lost");
    /// The same for OpenCode's plugin.
    opencode_backup(file: &str) = ".vexillum/backups/opencode/{file}", Safe("the backup is lost");
}
