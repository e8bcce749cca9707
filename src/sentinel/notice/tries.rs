//! The one notice for rival tries that have all stopped.

use super::next_step;
use super::quoting::one_line;
use crate::excerpt;
use crate::task::tries::Group;
use crate::task::{ShownTask, State, Usage, Viewer};

/// `one` is any of them.
pub fn tell(group: &Group, one: &ShownTask) -> String {
    let mut viewer = Viewer::default();
    let tries = group.unstruck().map(|task| viewer.show(&group.records, task.clone()));
    let mut lines: Vec<_> = tries.map(|task| line(&task)).collect();
    let headline = format!("vexillum: the {} tries of {} have stopped", lines.len(), group.name);
    lines.insert(0, headline);
    lines.push(format!("next: {}", next_step::among_tries(one)));
    lines.join("\n  ")
}

fn line(task: &ShownTask) -> String {
    let state = match task.state() {
        // The detail is not ours.
        State::Failed(failure) => format!("failed: {}", failure.summary),
        State::Blocked { .. } => "blocked".to_owned(),
        state => state.to_string(),
    };
    let state = format!("{} is {}", task.name, excerpt::start(&one_line(&state), 120));
    let facts = [Some(state), task.checks_in_brief(), task.usage.as_ref().map(Usage::cost)];
    facts.into_iter().flatten().collect::<Vec<_>>().join("; ")
}
