//! A patch as a person sees it.

use anyhow::Result;

use crate::ops::setup::Plan;
use crate::os::shell;
use crate::scaffold::{Action, NoticeKind, Owner, Patch, Step};
use crate::ui::{Prompt, Text, Tone, Ui};

#[derive(Clone, Copy)]
enum Answer {
    ApplyAll,
    Choose,
    SeeAll,
    Cancel,
}

/// Shows the patch, and tells whether to apply what is then left of it.
pub fn review(ui: &Ui, prompt: &Prompt, patch: &mut Patch) -> Result<bool> {
    let steps = patch.all_steps()?;
    let is_theirs = |step: &&Step| matches!(step.owner, Owner::User | Owner::GitHook);
    show_diffs(ui, patch, steps.iter().filter(is_theirs))?;
    loop {
        ui.alert(Tone::Strong.paint(format!("In {}, vx would:", patch.root.display())))?;
        ui.alert(list(&steps, false) + "\n")?;
        for notice in &patch.notices {
            ui.warn(format!("{}: {}", notice.name, notice.message));
        }
        let answers = [
            ("Apply all", Answer::ApplyAll),
            ("Choose file by file", Answer::Choose),
            ("See every diff", Answer::SeeAll),
            ("Cancel", Answer::Cancel),
        ];
        match prompt.one_of("Go ahead?", &answers)? {
            Some(Answer::ApplyAll) => return Ok(true),
            Some(Answer::SeeAll) => show_diffs(ui, patch, steps.iter())?,
            Some(Answer::Cancel) | None => return Ok(false),
            Some(Answer::Choose) if patch.steps.is_empty() => return Ok(true),
            Some(Answer::Choose) => {
                let label = |step: &Step| format!("{} {}", step.action, step.name).into();
                let items: Vec<_> = patch.steps.iter().map(label).collect();
                let question = "Space ticks or unticks, Enter applies what is ticked";
                let accepted = prompt.some_of(question, &items)?.unwrap_or_default();
                patch.keep(&accepted);
                return Ok(!accepted.is_empty());
            }
        }
    }
}

fn show_diffs<'a>(ui: &Ui, patch: &Patch, steps: impl Iterator<Item = &'a Step>) -> Result<()> {
    for change in steps.flat_map(|step| &step.changes) {
        let name = change.name(&patch.root).display();
        ui.alert(Tone::Strong.paint(format!("── {} {name}", change.action())))?;
        ui.alert(Text::from_hunks(&change.hunks()) + "\n")?;
    }
    Ok(())
}

/// One line for each step, as something to do or as something `done`.
pub fn list(steps: &[Step], done: bool) -> Text {
    let width = steps.iter().map(|step| step.name.chars().count()).max().unwrap_or(0);
    let mut text = Text::default();
    for (at, Step { name, owner, action, reason, .. }) in steps.iter().enumerate() {
        let tone = match action {
            Action::Create => Tone::Good,
            Action::Change => Tone::Attention,
            Action::Remove => Tone::Bad,
        };
        let label = tone.paint(format!("  {action}{}", if done { "d" } else { "" }))
            + format!(" {name:<width$}  ");
        let is_theirs = matches!(owner, Owner::User | Owner::GitHook) && *action == Action::Change;
        text += if at == 0 { "" } else { "\n" };
        text += if is_theirs && !done {
            label.beside(Tone::Attention, &format!("YOUR FILE: {reason}"))
        } else {
            label.beside(Tone::Faint, reason)
        };
    }
    text
}

pub fn notices(ui: &Ui, patch: &Patch) {
    for notice in &patch.notices {
        let label = match notice.kind {
            NoticeKind::Failed => Tone::Bad.paint("error: "),
            NoticeKind::Kept | NoticeKind::Advice => Tone::Attention.paint("warning: "),
        };
        let _ = ui.alert(label + format!("{}: {}", notice.name, notice.message));
        if let Some(change) = &notice.forced_change {
            ui.say(Text::from_hunks(&change.hunks()));
        }
        if let Some(hint) = &notice.hint {
            let _ = ui.alert(Tone::Note.paint("hint: ") + hint);
        }
    }
}

/// Gives the command that commits what `steps` wrote, but for what git ignores.
pub fn say_what_to_commit(
    ui: &Ui,
    Plan { project, patch, .. }: &Plan,
    steps: &[Step],
    subject: &str,
) {
    let paths = patch.committable(&project.repo, steps);
    if paths.is_empty() {
        return;
    }
    let is_at_top = std::env::current_dir().is_ok_and(|folder| folder == patch.root);
    let git =
        if is_at_top { "git".into() } else { format!("git -C {}", shell::quote(&patch.root)) };
    let paths = paths.iter().map(shell::quote).collect::<Vec<_>>().join(" ");
    ui.say("\nCommit these files:");
    ui.say(Tone::Note.paint(format!("  {git} add -- {paths}\n  {git} commit -m '{subject}'")));
}
