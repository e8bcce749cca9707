use std::path::PathBuf;

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser;

use super::profile::ProfileFlags;
use crate::cli::arguments::{self, one_of};
use crate::cli::help::examples;
use crate::cli::{Exit, call, tasks};
use crate::forge::Link;
use crate::git::BranchName;
use crate::ops::dispatch::{Dispatched, Request, dispatch};
use crate::project::{Backend, Budget, Permissions};
use crate::task::{Kind, Status, Task, TaskName};
use crate::ui::{Text, Ui};

/// Send a soldier into a camp of its own
#[derive(clap::Args)]
#[command(after_help = examples(&[
    r#"vx dispatch --name fix-login "Fix the redirect loop on the login page""#,
    r#"vx dispatch --kind scout --profile scout-facts "Where are sessions stored?""#,
    "vx dispatch --issue 123",
    r#"vx dispatch --base fix-login "Add tests for the fix""#,
    r#"vx dispatch --name faster --tries 3 "Make the import faster""#,
    "vx dispatch --after fix-login --prompt-file brief.md",
]))]
pub struct Args {
    /// What the soldier is to do
    #[arg(required_unless_present_any = ["prompt_file", "issue"])]
    prompt: Option<String>,

    /// Read the prompt from a file, or with `-` from stdin
    #[arg(long, value_name = "FILE", conflicts_with = "prompt")]
    prompt_file: Option<PathBuf>,

    /// The task's name [default: the prompt's first words]
    #[arg(long)]
    name: Option<TaskName>,

    /// A mission ends in commits, a scout in a report
    #[arg(long, value_parser = one_of::<Kind>(), default_value = "mission")]
    kind: Kind,

    /// Print the task as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten, next_help_heading = "The soldier")]
    profile: ProfileFlags,

    /// `sandboxed` asks nothing and is confined to its camp; `bypass` asks nothing and is not [default: the `permissions` setting]
    #[arg(long, value_parser = one_of::<Permissions>(), help_heading = "The soldier")]
    permissions: Option<Permissions>,

    /// Halt it at these limits, such as `usd=5,tokens=2000000,time=1h` [default: the `budget` setting]
    #[arg(long, value_name = "LIMITS", help_heading = "The soldier")]
    budget: Option<Budget>,

    /// Where the soldier runs [default: `VX_BACKEND`, or the `backend` setting]
    #[arg(long, value_parser = one_of::<Backend>(), help_heading = "The soldier")]
    backend: Option<Backend>,

    /// The branch to start from and land on, or a mission to build on once it is done [default: the branch checked out]
    #[arg(long, value_name = "BRANCH|TASK", value_parser = NonEmptyStringValueParser::new(), help_heading = "Where it starts")]
    base: Option<String>,

    /// Start from this commit, such as a tag; it still lands on the base
    #[arg(long, value_name = "COMMIT", conflicts_with = "pr", help_heading = "Where it starts")]
    from: Option<String>,

    /// Start from the checkout as it is; your uncommitted changes become its first commit
    #[arg(long, conflicts_with_all = ["from", "pr"], help_heading = "Where it starts")]
    with_changes: bool,

    /// Start only once this mission has landed, or this scout is done; may be repeated
    #[arg(long, value_name = "TASK", help_heading = "Where it starts")]
    after: Vec<String>,

    /// Work in the repository at DIR; the wakes still come here
    #[arg(long, value_name = "DIR", help_heading = "Where it starts")]
    project: Option<PathBuf>,

    /// Give it a camp with nothing left of earlier tasks, and run all of the set-up
    #[arg(long, help_heading = "Where it starts")]
    fresh: bool,

    /// Run the checks before it is done, and have its soldier fix a failure [default: the `verify` setting]
    #[arg(long, overrides_with = "no_verify", help_heading = "Checks")]
    verify: bool,

    /// Leave the checks until it lands
    #[arg(long, help_heading = "Checks")]
    no_verify: bool,

    /// Brief the soldier with this issue, which its pull request then closes
    #[arg(long, value_name = "NUMBER|URL", help_heading = "Pull requests")]
    issue: Option<Link>,

    /// Go on with this pull request's branch, to which `vx ship` then pushes
    #[arg(long, value_name = "NUMBER|URL", help_heading = "Pull requests")]
    pr: Option<Link>,

    /// The name under which `vx ship` pushes it [default: the `branch` setting]
    #[arg(long, value_name = "NAME", conflicts_with = "pr", help_heading = "Pull requests")]
    branch: Option<BranchName>,

    /// Send N rivals, NAME-1 to NAME-N, of which `vx pick` keeps one
    #[arg(long, value_name = "N", conflicts_with = "pr", help_heading = "Rivals and pairs")]
    tries: Option<usize>,

    /// Send a rival with this profile; repeat it for each
    #[arg(long = "try", value_name = "PROFILE", conflicts_with_all = ["tries", "profile", "pr"], help_heading = "Rivals and pairs")]
    try_profiles: Vec<String>,

    /// Start once this mission, of any project, is done, and give its camp as `VX_WITH`
    #[arg(long, value_name = "TASK", help_heading = "Rivals and pairs")]
    with: Option<String>,
}

impl Args {
    pub(in crate::cli) fn request(&self) -> Result<Request> {
        Ok(Request {
            prompt: arguments::message(
                "the prompt",
                self.prompt.clone(),
                self.prompt_file.as_deref(),
            )?,
            kind: self.kind,
            name: self.name.clone(),
            overrides: self.profile.overrides(),
            profile: self.profile.profile.clone(),
            backend: self.backend,
            permissions: self.permissions,
            base: self.base.clone(),
            from: self.from.clone(),
            with_changes: self.with_changes,
            branch: self.branch.clone(),
            with: self.with.clone(),
            tries: self.tries,
            try_profiles: self.try_profiles.clone(),
            after: self.after.clone(),
            project: self.project.clone(),
            verify: arguments::switch(self.verify, self.no_verify),
            fresh: self.fresh,
            issue: self.issue.clone(),
            pr: self.pr.clone(),
            budget: self.budget.unwrap_or_default(),
        })
    }

    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let request = self.request()?;
        let dispatched = call(ui, |context| dispatch(context, &request))?;
        match &dispatched {
            _ if self.json => ui.json(&dispatched)?,
            Dispatched::One(task) => ui.print(summary(task))?,
            Dispatched::Tries { group, tasks } => {
                tasks.iter().try_for_each(|task| ui.print(summary(task)))?;
                ui.hint(format!("`vx compare {}` sets them side by side", group.quoted()));
            }
        }
        Ok(Exit::Done)
    }
}

fn summary(task: &Task) -> Text {
    let head = Text::from(format!("Dispatched {} ", task.kind)) + tasks::name(task);
    let start = task.start_in_words();
    let head = head + format!(" ({}) from {start}: {}", task.id.short(), task.describe_agent());
    match task.state().reason() {
        Some(reason) if task.status() == Status::Pending => {
            head + format!("\nIt is pending, and {reason}.")
        }
        _ => head,
    }
}
