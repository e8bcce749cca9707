//! What `init`, `upgrade` and `uninstall` share: their flags, and the way from a patch to its
//! being shown, accepted and applied.

use anyhow::{Context, Result, bail};
use serde_json::json;

use super::preview;
use crate::cli::arguments::{one_of, switch};
use crate::cli::{Exit, call};
use crate::ops::setup::{self, Plan};
use crate::refusal::refusal;
use crate::scaffold::{Choices, CommanderName, Language, Patch, Purpose, Step};
use crate::ui::Ui;

pub const CANCELLED: &str = "cancelled, and nothing was written";

#[derive(clap::Args)]
pub struct ChoiceArgs {
    /// The agents that will command [default: as recorded, else claude]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = one_of::<CommanderName>())]
    commander: Vec<CommanderName>,

    /// The language of the block [default: the present block's, else that of your own text]
    #[arg(long, value_parser = one_of::<Language>())]
    lang: Option<Language>,

    /// Do without the skills
    #[arg(long)]
    no_skills: bool,

    /// Install the skills after all
    #[arg(long, overrides_with = "no_skills")]
    skills: bool,

    /// Do without the pre-commit hook
    #[arg(long)]
    no_git_hook: bool,

    /// Install the pre-commit hook after all
    #[arg(long, overrides_with = "no_git_hook")]
    git_hook: bool,
}

impl From<ChoiceArgs> for Choices {
    fn from(args: ChoiceArgs) -> Self {
        Self {
            commanders: args.commander,
            language: args.lang,
            skills: switch(args.skills, args.no_skills),
            git_hook: switch(args.git_hook, args.no_git_hook),
            ..Self::default()
        }
    }
}

#[derive(clap::Args)]
pub struct PatchArgs {
    /// Apply the changes without asking
    #[arg(short, long)]
    pub yes: bool,

    /// Write nothing, and print the changes as a patch for `git apply`
    #[arg(long)]
    pub dry_run: bool,

    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

impl PatchArgs {
    pub fn plan(&self, ui: &Ui, purpose: Purpose, choices: &Choices) -> Result<Plan> {
        call(ui, |context| setup::plan(context, purpose, choices, self.dry_run))
    }

    /// Gets the user's word on `patch`, which loses the steps that they decline.
    pub fn approve(&self, ui: &Ui, patch: &mut Patch) -> Result<()> {
        if self.yes || self.dry_run || patch.all_steps()?.is_empty() {
            return Ok(());
        }
        let prompt = ui.prompt().with_context(|| {
            refusal!("there is no terminal to ask on, so nothing was written")
                .hint("pass `--dry-run` to see the changes, and `--yes` to apply them")
        })?;
        if !preview::review(ui, &prompt, patch)? {
            bail!(CANCELLED);
        }
        Ok(())
    }

    /// Applies the plan, unless this is a dry run, and reports on it. Gives the steps that it took.
    pub fn carry_out(&self, ui: &Ui, plan @ Plan { patch, .. }: &Plan) -> Result<Vec<Step>> {
        let steps = patch.all_steps()?;
        call(ui, |context| setup::apply(context, plan))?;
        if self.json {
            print_json(ui, patch, &steps, !self.dry_run)?;
        } else if self.dry_run {
            print_diff(ui, patch, &steps)?;
        } else if !steps.is_empty() {
            ui.print(preview::list(&steps, true))?;
        }
        preview::notices(ui, patch);
        if steps.is_empty() {
            ui.say("Nothing to change.");
        }
        Ok(if self.dry_run { Vec::new() } else { steps })
    }
}

pub fn exit_for(patch: &Patch) -> Exit {
    Exit::done_if(!patch.has_failures())
}

pub fn print_json(ui: &Ui, patch: &Patch, steps: &[Step], applied: bool) -> Result<()> {
    let changes = steps.iter().flat_map(|step| {
        step.changes.iter().map(|change| {
            let name = change.name(&patch.root).to_string_lossy();
            json!({ "path": name, "action": change.action(), "reason": step.reason })
        })
    });
    let changes: Vec<_> = changes.collect();
    ui.json(&json!({ "applied": applied, "changes": changes, "notices": patch.notices }))
}

fn print_diff(ui: &Ui, patch: &Patch, steps: &[Step]) -> Result<()> {
    for step in steps {
        if !step.touches_working_tree(&patch.root) {
            let Step { action, name, reason, .. } = step;
            let _ = ui.alert(format!("Outside this patch, vx would {action} {name} ({reason})."));
            continue;
        }
        for change in &step.changes {
            ui.data(&change.diff(&patch.root))?;
        }
    }
    Ok(())
}
