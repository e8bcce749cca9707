//! What each harness needs inside a sandbox.

use crate::project::HarnessName;
use crate::sandbox::Needs;

pub fn of(name: HarnessName) -> &'static Needs {
    match name {
        HarnessName::Claude => &CLAUDE,
        HarnessName::Codex => &CODEX,
        HarnessName::Pi => &PI,
        HarnessName::Opencode => &OPENCODE,
        HarnessName::Gemini => &GEMINI,
        HarnessName::Copilot => &COPILOT,
        HarnessName::Qwen => &QWEN,
        HarnessName::Shell | HarnessName::Other(_) => &Needs::NOTHING,
    }
}

/// For a harness that talks to any provider.
const PROVIDERS: &[&str] = &[
    "api.anthropic.com",
    "api.cerebras.ai",
    "api.deepseek.com",
    "api.groq.com",
    "api.mistral.ai",
    "api.openai.com",
    "api.x.ai",
    "auth.openai.com",
    "chatgpt.com",
    "console.anthropic.com",
    "generativelanguage.googleapis.com",
    "models.dev",
    "opencode.ai",
    "openrouter.ai",
    "platform.claude.com",
];
const PROVIDERS_VARIABLES: &[&str] = &[
    "ANTHROPIC_*",
    "AZURE_OPENAI_*",
    "CEREBRAS_API_KEY",
    "DEEPSEEK_API_KEY",
    "GEMINI_API_KEY",
    "GOOGLE_GENERATIVE_AI_API_KEY",
    "GROQ_API_KEY",
    "MISTRAL_API_KEY",
    "OPENAI_*",
    "OPENCODE_*",
    "OPENROUTER_API_KEY",
    "XAI_API_KEY",
];

const CLAUDE: Needs = Needs {
    state: &[".claude", ".claude.json"],
    settings: &[
        ".claude.json",
        ".claude/CLAUDE.md",
        ".claude/agents",
        ".claude/commands",
        ".claude/hooks",
        ".claude/output-styles",
        ".claude/plugins",
        ".claude/rules",
        ".claude/settings.json",
        ".claude/skills",
    ],
    logins: &[".claude/.credentials.json"],
    moved_by: &[
        ("CLAUDE_CONFIG_DIR", ".claude.json", ".claude.json"),
        ("CLAUDE_CONFIG_DIR", ".claude", ""),
    ],
    variables: &["ANTHROPIC_*", "CLAUDE_CODE_*", "MAX_MCP_OUTPUT_TOKENS", "MAX_THINKING_TOKENS"],
    // With these it runs unasked as root too, and trusts a camp that it cannot trace to the checkout.
    switches: &["IS_SANDBOX", "CLAUDE_CODE_SANDBOXED"],
    hosts: &["api.anthropic.com", "claude.ai", "console.anthropic.com", "platform.claude.com"],
    needless_hosts: &["*.anthropic.com", "*.claude.ai", "*.datadoghq.com", "*.sentry.io"],
};

const CODEX: Needs = Needs {
    state: &[".codex"],
    settings: &[
        ".agents/skills",
        ".codex/AGENTS.md",
        ".codex/config.toml",
        ".codex/prompts",
        ".codex/rules",
    ],
    logins: &[".codex/auth.json"],
    moved_by: &[("CODEX_HOME", ".codex", "")],
    variables: &["AZURE_OPENAI_*", "CODEX_API_KEY", "OPENAI_*"],
    switches: &[],
    hosts: &["api.openai.com", "auth.openai.com", "chatgpt.com"],
    needless_hosts: &["*.chatgpt.com"],
};

const PI: Needs = Needs {
    state: &[".pi"],
    settings: &[
        ".agents/skills",
        ".pi/agent/AGENTS.md",
        ".pi/agent/bin",
        ".pi/agent/extensions",
        ".pi/agent/models.json",
        ".pi/agent/prompts",
        ".pi/agent/settings.json",
        ".pi/agent/skills",
    ],
    logins: &[".pi/agent/auth.json"],
    moved_by: &[("PI_CODING_AGENT_DIR", ".pi/agent", "")],
    variables: PROVIDERS_VARIABLES,
    switches: &[],
    hosts: PROVIDERS,
    needless_hosts: &["pi.dev"],
};

const OPENCODE: Needs = Needs {
    state: &[".config/opencode", ".local/share/opencode", ".local/state/opencode"],
    settings: &[
        ".config/opencode/AGENTS.md",
        ".config/opencode/agents",
        ".config/opencode/commands",
        ".config/opencode/opencode.json",
        ".config/opencode/opencode.jsonc",
        ".config/opencode/plugins",
        ".config/opencode/skills",
    ],
    logins: &[".local/share/opencode/auth.json"],
    moved_by: &[("XDG_CONFIG_HOME", ".config", ""), ("XDG_DATA_HOME", ".local/share", "")],
    variables: PROVIDERS_VARIABLES,
    switches: &[],
    hosts: PROVIDERS,
    needless_hosts: &["*.opencode.ai"],
};

const GEMINI: Needs = Needs {
    state: &[".gemini"],
    settings: &[
        ".gemini/.env",
        ".gemini/GEMINI.md",
        ".gemini/commands",
        ".gemini/extensions",
        ".gemini/google_accounts.json",
        ".gemini/settings.json",
        ".gemini/skills",
    ],
    logins: &[".gemini/oauth_creds.json"],
    moved_by: &[("GEMINI_CLI_HOME", ".gemini", ".gemini")],
    variables: &["GEMINI_*", "GOOGLE_API_KEY", "GOOGLE_GEMINI_*", "GOOGLE_VERTEX_*"],
    switches: &[],
    hosts: &[
        "cloudcode-pa.googleapis.com",
        "generativelanguage.googleapis.com",
        "oauth2.googleapis.com",
    ],
    needless_hosts: &["play.googleapis.com"],
};

/// Its key is one to GitHub. `GH_TOKEN` may open more than Copilot, so that stays outside.
const COPILOT: Needs = Needs {
    state: &[".copilot"],
    settings: &[
        ".copilot/agents",
        ".copilot/config.json",
        ".copilot/copilot-instructions.md",
        ".copilot/settings.json",
        ".copilot/skills",
    ],
    logins: &[],
    moved_by: &[("COPILOT_HOME", ".copilot", "")],
    variables: &["COPILOT_*"],
    switches: &[],
    hosts: &["*.githubcopilot.com", "api.github.com"],
    needless_hosts: &[],
};

const QWEN: Needs = Needs {
    state: &[".qwen"],
    settings: &[
        ".qwen/.env",
        ".qwen/QWEN.md",
        ".qwen/agents",
        ".qwen/settings.json",
        ".qwen/skills",
    ],
    logins: &[".qwen/oauth_creds.json"],
    moved_by: &[("QWEN_HOME", ".qwen", "")],
    variables: &["DASHSCOPE_API_KEY", "OPENAI_*", "QWEN_*"],
    switches: &[],
    hosts: &[
        "*.dashscope.aliyuncs.com",
        "*.qwen.ai",
        "dashscope-intl.aliyuncs.com",
        "dashscope.aliyuncs.com",
    ],
    needless_hosts: &["*.rum.aliyuncs.com"],
};
