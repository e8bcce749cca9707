use std::path::PathBuf;

use anyhow::Result;

use super::profile::ProfileFlags;
use crate::cli::arguments::{self, one_of};
use crate::cli::help::examples;
use crate::cli::{Exit, tasks};
use crate::git::BranchName;
use crate::harness;
use crate::project::models::Models;
use crate::project::{Backend, Permissions, Project};
use crate::sentinel;
use crate::store::build;
use crate::task::dispatch::{Dispatch, environment_warning, leaves_changes_behind};
use crate::task::{
    Commander, Kind, Status, Target, Task, TaskName, commander_panes, refuse_soldier,
};
use crate::ui::{Text, Ui};

/// Send a soldier into a camp of its own
#[derive(clap::Args)]
#[command(after_help = examples(&[
    r#"vx dispatch --name fix-login "Fix the redirect loop on the login page""#,
    r#"vx dispatch --kind scout --profile scout-facts "Where are sessions stored?""#,
    "vx dispatch --after fix-login --prompt-file brief.md",
]))]
pub struct Args {
    /// What the soldier is to do
    #[arg(required_unless_present = "prompt_file")]
    prompt: Option<String>,

    /// Read the prompt from a file, or with `-` from stdin
    #[arg(long, value_name = "FILE", conflicts_with = "prompt")]
    prompt_file: Option<PathBuf>,

    /// A mission ends in commits, a scout in a report
    #[arg(long, value_parser = one_of::<Kind>(), default_value = "mission")]
    kind: Kind,

    /// The task's name [default: the prompt's first words]
    #[arg(long)]
    name: Option<TaskName>,

    #[command(flatten)]
    profile: ProfileFlags,

    /// Where the soldier runs [default: `VX_BACKEND`, or the `backend` setting]
    #[arg(long, value_parser = one_of::<Backend>())]
    backend: Option<Backend>,

    /// `bypass` turns the harness's own checks off [default: the `permissions` setting]
    #[arg(long, value_parser = one_of::<Permissions>())]
    permissions: Option<Permissions>,

    /// The local branch to start from and land on [default: the one checked out]
    #[arg(long, value_name = "BRANCH")]
    base: Option<BranchName>,

    /// Start only once this mission has landed, or this scout is done; may be repeated
    #[arg(long, value_name = "TASK")]
    after: Vec<String>,

    /// Work in the repository at DIR; the wakes still come here
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,

    /// Print the task as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let here = Project::current()?;
        refuse_soldier(&here.home, "dispatch")?;
        let other_project =
            self.project.map(|folder| Project::discover(here.home.clone(), &folder)).transpose()?;
        let project = other_project.as_ref().unwrap_or(&here);
        let models = Models::load(&project.home, &project.checkout())?;
        let after = self.after.iter().map(|query| Ok(Target::find(&here, query)?.task.id));
        let dispatch = Dispatch {
            prompt: arguments::message("the prompt", self.prompt, self.prompt_file.as_deref())?,
            kind: self.kind,
            name: self.name,
            choice: models.choose(self.profile.profile.as_deref(), self.profile.overrides())?,
            backend: self.backend,
            permissions: self.permissions,
            base: self.base,
            after: after.collect::<Result<_>>()?,
        };
        // A commander that has come here by `cd` or `-C` still listens where its hook runs.
        let listening_in = Commander::current()
            .and_then(|commander| sentinel::listening_project(&here.home, commander));
        let listening_in = listening_in
            .filter(|key| *key != here.key)
            .and_then(|key| Project::open(&here.home, &key).ok());
        let origin = listening_in.as_ref().unwrap_or(&here);
        let task =
            dispatch.send(project, (project.key != origin.key).then_some(origin), &ui.spinner())?;

        // The soldier is on its way, so nothing from here on may look like a failed dispatch.
        for error in [build::repair_link(&here.home), commander_panes::record(&here)]
            .into_iter()
            .filter_map(Result::err)
        {
            ui.warn_of(&error);
        }
        if leaves_changes_behind(project, &task) {
            ui.warn(format!(
                "your uncommitted changes are not in the camp, which starts from {}",
                task.camp_base
            ));
        }
        if let Some(warning) = environment_warning(project, &task) {
            ui.warn(warning);
        }
        if let Some(caveat) =
            harness::get(task.attempt.harness).caveat(task.attempt.backend != Backend::Headless)
            && task.internal.permissions == Permissions::Guarded
        {
            ui.warn(caveat);
        }
        tasks::report(ui, self.json, &task, summary(&task))
    }
}

fn summary(task: &Task) -> Text {
    let head = Text::from(format!("Dispatched {} ", task.kind)) + tasks::name(task);
    let head =
        head + format!(" ({}) from {}: {}", task.id.short(), task.camp_base, task.describe_agent());
    match task.state().reason() {
        Some(reason) if task.status() == Status::Pending => {
            head + format!("\nIt is pending, and {reason}.")
        }
        _ => head,
    }
}
