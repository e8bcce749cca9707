//! `vx status` for a person.

use std::collections::{HashMap, HashSet};
use std::iter;

use jiff::Timestamp;

use super::Args;
use crate::cli::look::pending;
use crate::cli::tasks;
use crate::excerpt;
use crate::ops::status::{ListedTask, Report};
use crate::task::{CheckState, ShownChecks, ShownTask, Status, TaskName, Usage};
use crate::ui::{Table, Text, Tone};

/// A deeper stack would leave the table no room.
const MOST_INDENTS: usize = 6;

impl Args {
    pub(super) fn view(&self, report: &Report) -> Text {
        let mut text = match &report.tasks[..] {
            [ListedTask { task, .. }] if self.task.is_some() => details(task),
            [] if !report.damaged.is_empty() => "No task can be read.".into(),
            [] => r#"No tasks. Send a soldier with `vx dispatch "what to do"`."#.into(),
            tasks => self.table(tasks),
        };
        if self.task.is_none() && report.usage != Usage::default() {
            text += Text::from("\n\n") + Tone::Faint.paint(format!("In all: {}", report.usage));
        }
        if !report.pending.is_empty() {
            text += Text::from("\n\n") + Tone::Attention.paint("Decisions that the general owes:");
        }
        report.pending.iter().fold(text, |text, decision| text + "\n" + pending::describe(decision))
    }

    /// Where the terminal is too narrow, the next commands go below the table, so that none is cut.
    fn table(&self, tasks: &[ListedTask]) -> Text {
        let cost_heading = if tasks.iter().any(|it| it.task.usage.is_some()) { "COST" } else { "" };
        let trees = as_trees(tasks);
        let rows = || trees.iter().map(|&(depth, listed)| self.row(depth, listed));

        let mut wide =
            Table::new(["ID", "NAME", "KIND", "STATUS", "AGE", cost_heading, "WHY", "NEXT"]);
        for Row { id, name, kind, status, age, cost, why, next } in rows() {
            let next = next.map(|command| Tone::Note.paint(command)).unwrap_or_default();
            wide.row([id, name, kind, status, age, cost, why, next]);
        }
        if wide.fits() {
            return wide.into();
        }

        let mut narrow =
            Table::new(["NAME", "STATUS", "AGE", cost_heading, "WHY"]).flexible(&[4, 0]);
        let (mut commands, mut seen) = (Vec::new(), HashSet::new());
        for Row { name, status, age, cost, why, next, .. } in rows() {
            narrow.row([name, status, age, cost, why]);
            commands.extend(next.filter(|next| seen.insert(next.clone())));
        }
        let heading = if commands.is_empty() { "" } else { "\n\nNEXT" };
        let table = Text::from(narrow) + Tone::Faint.paint(heading);
        commands.into_iter().fold(table, |text, command| text + "\n" + Tone::Note.paint(command))
    }

    fn row(&self, depth: usize, listed @ ListedTask { task, .. }: &ListedTask) -> Row {
        let (mut name, next) = tasks::name_and_next(listed, self.all_projects);
        if let Some(indent) = depth.checked_sub(1) {
            name = Tone::Faint.paint("  ".repeat(indent.min(MOST_INDENTS)) + "└ ") + name;
        }
        Row {
            id: Tone::Faint.paint(task.id.short()),
            name,
            kind: task.kind.to_string().into(),
            status: tasks::status(task.status()),
            age: age(task.created_at).into(),
            cost: task.usage.as_ref().map(Usage::cost).unwrap_or_default().into(),
            why: excerpt::start(&why(listed), 80).into(),
            next,
        }
    }
}

struct Row {
    id: Text,
    name: Text,
    kind: Text,
    status: Text,
    age: Text,
    cost: Text,
    why: Text,
    next: Option<String>,
}

/// What is going on comes first, and then what the checks say, since a narrow table cuts the rest.
fn why(ListedTask { task, last_activity, .. }: &ListedTask) -> String {
    let reason = task.state().reason();
    let ago = last_activity.map(|last| format!("last active {} ago", age(last)));
    let parts = match task.doing() {
        Some(doing) if !task.needs_supervisor() => [Some(doing), None],
        doing if reason.is_none() => [doing, ago],
        _ if task.status() == Status::Shipped => [task.pull_request_in_brief().or(reason), None],
        _ => [task.checks_in_brief().or_else(|| tasks::resuming(task)), reason],
    };
    parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

/// Each with its depth. A child follows its parent, and a stack stands where its most pressing task would.
fn as_trees(tasks: &[ListedTask]) -> Vec<(usize, &ListedTask)> {
    let places: HashMap<_, _> = tasks.iter().map(|listed| listed.task.id).zip(0..).collect();
    let parent_of = |listed: &ListedTask| places.get(&listed.task.parent()?.id).copied();
    let parents: Vec<_> = tasks.iter().map(parent_of).collect();
    let from_root = |at| {
        let mut path: Vec<_> = iter::successors(Some(at), |&at| parents[at]).collect();
        path.reverse();
        path
    };
    let mut paths: Vec<_> = (0..tasks.len()).map(from_root).collect();
    let mut most_pressing = HashMap::new();
    for (at, path) in paths.iter().enumerate() {
        most_pressing.entry(path[0]).or_insert(at);
    }
    paths.sort_by_cached_key(|path| (most_pressing[&path[0]], path.clone()));
    paths.iter().filter_map(|path| Some((path.len() - 1, &tasks[*path.last()?]))).collect()
}

fn age(since: Timestamp) -> String {
    match Timestamp::now().duration_since(since).as_secs().max(0) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

fn details(task: &ShownTask) -> Text {
    let start = task
        .attempt
        .base_commit
        .map(|commit| format!(" at {}", commit.short()))
        .unwrap_or_default();
    let parent = task.parent().map(|parent| format!("{}{start}", parent.name));
    let question = task.open_decision().map(|decision| {
        decision
            .numbered_options()
            .fold(decision.question.clone(), |text, option| text + "\n" + &option)
    });
    let warnings: Vec<_> = task.internal.soldier.warnings.iter().map(String::as_str).collect();
    let unheard = task.amendments.iter().enumerate().filter(|(at, _)| !task.has_heard(*at));
    let unheard: Vec<_> = unheard.map(|(_, it)| excerpt::start(&it.text, 100)).collect();
    let rows = [
        ("id", Some(task.id.to_string())),
        ("kind", Some(format!("{}, dispatched {} ago", task.kind, age(task.created_at)))),
        ("now", task.doing().or_else(|| tasks::resuming(task))),
        ("soldier", Some(task.describe_agent())),
        (
            "pod",
            task.internal.remote.as_ref().and_then(|it| Some(it.pod.as_ref()?.name.to_string())),
        ),
        ("base", Some(format!("{}{}", task.camp_base, if parent.is_some() { "" } else { &start }))),
        ("parent", parent),
        ("try of", task.group().map(TaskName::to_string)),
        ("with", task.internal.companion.as_ref().map(|it| it.name.to_string())),
        ("branch", task.camp_path.is_some().then(|| task.camp_branch.to_string())),
        ("camp", task.camp_path.as_ref().map(|camp| camp.display().to_string())),
        ("port", task.port.map(|port| port.to_string())),
        ("checks", task.checks.as_ref().map(checks)),
        (
            "report",
            task.attempt
                .report
                .as_ref()
                .filter(|report| report.exists())
                .map(|report| report.display().to_string()),
        ),
        ("issue", task.internal.issue.as_ref().map(|issue| issue.url.clone())),
        ("pull request", pull_request(task)),
        ("usage", task.usage.as_ref().map(Usage::to_string)),
        ("warning", Some(warnings.join("\n")).filter(|text| !text.is_empty())),
        ("unheard", Some(unheard.join("\n")).filter(|text| !text.is_empty())),
        ("prompt", Some(excerpt::start(&task.prompt, 600))),
        (
            "said",
            task.attempt
                .output
                .as_deref()
                .filter(|_| question.is_none())
                .map(|output| excerpt::end(output, 600)),
        ),
        ("asks", question),
        ("next", task.next_command()),
    ];
    let rows = rows.into_iter().filter_map(|(label, value)| Some((label, value?)));
    rows.fold(tasks::status_line(task), |text, (label, value)| {
        text + "\n" + Tone::Faint.paint(format!("  {label:<13}")).beside(Tone::Plain, &value)
    })
}

fn checks(checks: &ShownChecks) -> String {
    let lines = checks
        .output
        .iter()
        .filter(|_| checks.state != CheckState::Stale)
        .flat_map(|it| it.lines());
    lines.fold(checks.describe(), |text, line| text + "\n| " + line)
}

fn pull_request(task: &ShownTask) -> Option<String> {
    let details = task.pull_request_news().iter().flat_map(|news| &news.details);
    let details = details.flat_map(|it| it.lines()).map(|line| format!("| {line}"));
    let lines = task.pull_request_in_brief().into_iter().chain(details);
    Some(lines.fold(task.pr_url.clone()?, |text, line| text + "\n" + &line))
}
