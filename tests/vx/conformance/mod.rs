//! One suite that every real harness must pass, on every backend. Only the model is scripted.

mod claude;
mod scenarios;

use crate::support::herdr::Herdr;
use crate::support::model::{Conversation, Model, Speaker, Step, shell};
use crate::support::{Sandbox, TaskRef};

struct Rig {
    sandbox: Sandbox,
    model: Model,
    harness: &'static str,
    backend: &'static str,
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
        let model = Model::start(move |conversation| {
            unfolded(conversation).map_or_else(|step| step, |whole| decide(&whole))
        });
        let mut sandbox = Sandbox::new();
        sandbox.install_agent(harness, &model);
        let herdr = (backend == "herdr").then(|| Herdr::start(&mut sandbox));
        Self { sandbox, model, harness, backend, _herdr: herdr }
    }

    fn dispatch(&self, args: &[&str]) -> TaskRef<'_> {
        let flags =
            ["dispatch", "--name", "job", "--harness", self.harness, "--backend", self.backend];
        self.sandbox.task(self.sandbox.vx(flags).args(args))
    }

    /// All that the model was told in the latest conversation that holds `text`.
    #[track_caller]
    fn heard_with(&self, text: &str) -> String {
        self.model.heard(text).unwrap_or_else(|| panic!("the model never heard {text:?}")).heard()
    }
}

/// Codex in a pane is told to read its message from a file. This gives the conversation with each
/// such message in place, or else the step that reads the latest.
fn unfolded(conversation: &Conversation) -> Result<Conversation, Step> {
    let mut unfolded = conversation.clone();
    let pointer =
        |(_, text): &(Speaker, String)| Some(text.split_once("and act on it: ")?.1.to_owned());
    while let Some(at) = unfolded.messages.iter().position(|message| pointer(message).is_some()) {
        let Some((_, contents)) = unfolded.messages.get(at + 2).cloned() else {
            return Err(shell(format!("cat {}", pointer(&unfolded.messages[at]).unwrap())));
        };
        unfolded.messages.splice(at..at + 3, [(Speaker::Other, contents)]);
    }
    Ok(unfolded)
}

macro_rules! suite {
    ($name:ident, $setting:expr $(, $extra:ident)*) => {
        mod $name {
            suite!(@tests $setting,
                a_question_is_answered_the_mission_ends_done_and_a_follow_up_joins_the_conversation,
                a_killed_soldier_is_interrupted_and_resumes_with_its_history,
                a_model_error_fails_the_task_with_its_reason_and_keeps_the_work,
                a_scout_writes_its_report_unasked
                $(, $extra)*
            );
        }
    };
    (@tests $setting:expr $(, $scenario:ident)+) => {$(
        #[test]
        #[ignore = "needs the agent CLIs and tmux"]
        fn $scenario() {
            super::scenarios::$scenario($setting);
        }
    )+};
}

suite!(
    claude_headless,
    ("claude", "headless"),
    a_permission_is_allowed_and_another_refused,
    a_lost_conversation_begins_again_from_the_brief
);
suite!(
    claude_tmux,
    ("claude", "tmux"),
    a_permission_is_allowed_and_another_refused,
    the_general_can_type_in_the_pane,
    a_lost_conversation_begins_again_from_the_brief
);
suite!(claude_herdr, ("claude", "herdr"), a_permission_is_allowed_and_another_refused);
suite!(pi_headless, ("pi", "headless"));
suite!(pi_tmux, ("pi", "tmux"), the_general_can_type_in_the_pane);
suite!(
    opencode_headless,
    ("opencode", "headless"),
    needing_a_permission_fails_the_task_and_says_so,
    the_users_rules_in_the_environment_still_hold
);
suite!(
    opencode_tmux,
    ("opencode", "tmux"),
    a_permission_is_allowed_and_another_refused,
    an_effort_leaves_the_users_agent_as_it_is
);
suite!(codex_headless, ("codex", "headless"), a_lost_conversation_begins_again_from_the_brief);
suite!(codex_tmux, ("codex", "tmux"));
