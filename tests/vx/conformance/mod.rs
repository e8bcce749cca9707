//! One suite that every real harness must pass, on every backend. Only the model is scripted.

mod claude;
mod panes;
mod permissions;
mod scenarios;
mod steering;
mod users_claude;

use serde_json::json;

use crate::support::herdr::Herdr;
use crate::support::model::{Conversation, Model, Step};
use crate::support::{Sandbox, TaskRef};

struct Rig {
    sandbox: Sandbox,
    model: Model,
    harness: &'static str,
    backend: &'static str,
    is_sandboxed: bool,
    _herdr: Option<Herdr>,
}

type Setting = (&'static str, &'static str);

impl Rig {
    fn new(setting: Setting, script: Vec<(&'static str, Vec<Step>)>) -> Self {
        Self::deciding(setting, move |conversation| conversation.follow(&script))
    }

    fn deciding(
        (harness, backend): Setting,
        decide: impl Fn(&Conversation) -> Step + Send + Sync + 'static,
    ) -> Self {
        let model = Model::start(decide);
        let mut sandbox = Sandbox::new();
        sandbox.install_agent(harness, &model);
        let sandboxed = backend.strip_prefix("sandboxed ");
        let (backend, is_sandboxed) = (sandboxed.unwrap_or(backend), sandboxed.is_some());
        if is_sandboxed {
            // The scenarios' gates and signs are there.
            let settings =
                json!({ "permissions": "sandboxed", "sandbox": { "write": [sandbox.root()] } });
            sandbox.configure(&settings);
        }
        let herdr = (backend == "herdr").then(|| Herdr::start(&mut sandbox));
        Self { sandbox, model, harness, backend, is_sandboxed, _herdr: herdr }
    }

    fn dispatch(&self, args: &[&str]) -> TaskRef<'_> {
        let flags =
            ["dispatch", "--name", "job", "--harness", self.harness, "--backend", self.backend];
        self.sandbox.task(self.sandbox.vx(flags).args(args))
    }

    /// Dispatches a soldier whose commands need no approval.
    fn dispatch_trusted(&self, prompt: &str) -> TaskRef<'_> {
        if self.is_sandboxed {
            return self.dispatch(&[prompt]);
        }
        if self.harness != "claude" {
            return self.dispatch(&["--permissions", "bypass", prompt]);
        }
        // It refuses `bypass` where the tests run as root.
        self.sandbox.allow_claude_all_commands();
        self.dispatch(&[prompt])
    }

    /// Waits until a conversation on disk holds `text`, which is a moment after the fact.
    fn await_saved(&self, text: &str) {
        let home =
            if self.is_sandboxed { "$VX_HOME/projects/*/camps/*.sandbox/home" } else { "$HOME" };
        let folders = ".claude .pi .codex .local .gemini .copilot .qwen";
        self.sandbox
            .await_success(&format!("cd {home}; grep -rqa --exclude='log*' '{text}' {folders}"));
    }

    /// All that the model was told in the latest conversation that holds `text`.
    #[track_caller]
    fn heard_with(&self, text: &str) -> String {
        self.model.heard(text).unwrap_or_else(|| panic!("the model never heard {text:?}")).heard()
    }
}

macro_rules! suite {
    ($name:ident, $setting:expr $(, $module:ident::$extra:ident)*) => {
        mod $name {
            suite!(@tests steering, $setting,
                a_steered_message_joins_the_turn_once,
                an_urgent_message_ends_the_running_command,
                a_kill_between_sending_and_hearing_loses_no_message
            );
            suite!(@tests scenarios, $setting,
                a_question_is_answered_the_mission_ends_done_and_a_follow_up_joins_the_conversation,
                a_killed_soldier_is_interrupted_and_resumes_with_its_history,
                a_model_error_fails_the_task_with_its_reason_and_keeps_the_work,
                a_guarded_soldier_edits_and_commits_unasked,
                a_scout_writes_its_report_unasked
            );
            $(suite!(@tests $module, $setting, $extra);)*
        }
    };
    (@tests $module:ident, $setting:expr $(, $scenario:ident)+) => {$(
        #[test]
        #[ignore = "needs the agent CLIs and tmux"]
        fn $scenario() {
            super::$module::$scenario($setting);
        }
    )+};
}

suite!(
    claude_headless,
    ("claude", "headless"),
    panes::attach_opens_a_settled_soldiers_conversation,
    permissions::one_is_allowed_one_refused_and_one_allowed_always,
    scenarios::a_lost_conversation_begins_again_from_the_brief
);
suite!(
    claude_tmux,
    ("claude", "tmux"),
    permissions::one_is_allowed_one_refused_and_one_allowed_always,
    panes::the_general_can_type,
    panes::messages_keep_the_interface_and_the_draft,
    panes::escape_is_noticed_at_once,
    scenarios::a_lost_conversation_begins_again_from_the_brief
);
suite!(
    claude_herdr,
    ("claude", "herdr"),
    permissions::one_is_allowed_one_refused_and_one_allowed_always
);
suite!(pi_headless, ("pi", "headless"));
suite!(
    pi_tmux,
    ("pi", "tmux"),
    panes::the_general_can_type,
    panes::messages_keep_the_interface_and_the_draft,
    panes::escape_is_noticed_at_once
);
suite!(
    opencode_headless,
    ("opencode", "headless"),
    permissions::one_is_allowed_one_refused_and_one_allowed_always,
    permissions::the_users_rules_in_the_environment_still_hold,
    scenarios::a_lost_conversation_begins_again_from_the_brief
);
suite!(
    opencode_tmux,
    ("opencode", "tmux"),
    permissions::one_is_allowed_one_refused_and_one_allowed_always,
    permissions::an_effort_leaves_the_users_agent_as_it_is,
    panes::messages_keep_the_interface_and_the_draft
);
suite!(
    codex_headless,
    ("codex", "headless"),
    panes::attach_opens_a_settled_soldiers_conversation,
    permissions::one_is_allowed_one_refused_and_one_allowed_always,
    scenarios::a_lost_conversation_begins_again_from_the_brief
);
suite!(
    codex_tmux,
    ("codex", "tmux"),
    permissions::one_is_allowed_one_refused_and_one_allowed_always,
    panes::the_general_can_type,
    panes::messages_keep_the_interface_and_the_draft,
    panes::escape_is_noticed_at_once
);
suite!(
    gemini,
    ("gemini", "headless"),
    panes::attach_opens_a_settled_soldiers_conversation,
    permissions::one_is_allowed_one_refused_and_one_allowed_always,
    scenarios::a_lost_conversation_begins_again_from_the_brief
);
suite!(
    copilot,
    ("copilot", "headless"),
    panes::attach_opens_a_settled_soldiers_conversation,
    permissions::one_is_allowed_one_refused_and_one_allowed_always,
    scenarios::a_lost_conversation_begins_again_from_the_brief
);
suite!(
    qwen,
    ("qwen", "headless"),
    panes::attach_opens_a_settled_soldiers_conversation,
    permissions::one_is_allowed_one_refused_and_one_allowed_always,
    scenarios::a_lost_conversation_begins_again_from_the_brief
);

// Each harness gets its model, its conversation and its way to be steered into a sandbox.
macro_rules! sandboxed {
    ($name:ident, $harness:literal, $backend:literal $(, $module:ident::$extra:ident)*) => {
        mod $name {
            const SETTING: (&str, &str) = ($harness, concat!("sandboxed ", $backend));
            suite!(@tests steering, SETTING, an_urgent_message_ends_the_running_command);
            suite!(@tests scenarios, SETTING,
                a_question_is_answered_the_mission_ends_done_and_a_follow_up_joins_the_conversation
            );
            $(suite!(@tests $module, SETTING, $extra);)*
        }
    };
}

sandboxed!(
    sandboxed_claude_headless,
    "claude",
    "headless",
    panes::attach_opens_a_settled_soldiers_conversation,
    scenarios::a_killed_soldier_is_interrupted_and_resumes_with_its_history,
    scenarios::a_scout_writes_its_report_unasked,
    steering::a_kill_between_sending_and_hearing_loses_no_message
);
sandboxed!(
    sandboxed_claude_tmux,
    "claude",
    "tmux",
    panes::the_general_can_type,
    panes::escape_is_noticed_at_once,
    steering::a_steered_message_joins_the_turn_once
);
sandboxed!(sandboxed_claude_herdr, "claude", "herdr");
sandboxed!(sandboxed_pi_headless, "pi", "headless");
sandboxed!(sandboxed_pi_tmux, "pi", "tmux");
sandboxed!(sandboxed_opencode_headless, "opencode", "headless");
sandboxed!(sandboxed_opencode_tmux, "opencode", "tmux");
sandboxed!(sandboxed_codex_headless, "codex", "headless");
sandboxed!(sandboxed_codex_tmux, "codex", "tmux");
sandboxed!(sandboxed_gemini, "gemini", "headless");
sandboxed!(sandboxed_copilot, "copilot", "headless");
sandboxed!(sandboxed_qwen, "qwen", "headless");
