use anyhow::Result;
use clap::builder::NonEmptyStringValueParser;

use super::outcome;
use crate::cli::help::examples;
use crate::cli::{Exit, tasks};
use crate::context::Context;
use crate::git::BranchName;
use crate::landing;
use crate::ops::ship::{Event, Options, PullRequestOptions, Request, Shipped, ship};
use crate::task::Task;
use crate::ui::{Tone, Ui};

/// Open a pull request for a mission, after checks and a review
///
/// The reviewer is a fresh agent that cannot write, chosen by the profile `review`. A blocking finding
/// ships nothing, and nor does a review that fails. Shipping again updates the pull request, and never
/// overwrites a commit of somebody else's. It needs `gh` for GitHub, `glab` for GitLab, or
/// `GITEA_TOKEN` for Gitea and Forgejo.
#[derive(clap::Args)]
#[command(after_help = examples(&["vx ship fix-login --follow --fix --merge", "vx ship fix-login --draft --title 'Fix the login'"]))]
pub struct Args {
    /// The task's name, its id, or the start of its id
    task: String,

    /// The pull request's title [default: the first commit's subject]
    #[arg(long, allow_hyphen_values = true, value_parser = NonEmptyStringValueParser::new())]
    title: Option<String>,

    /// Its body [default: the commits' messages, and the review]
    #[arg(long, allow_hyphen_values = true)]
    body: Option<String>,

    /// Push it under this name [default: that of `dispatch --branch`, or the `branch` setting]
    #[arg(long, value_name = "NAME")]
    branch: Option<BranchName>,

    /// Open it as a draft
    #[arg(long)]
    draft: bool,

    /// Give it this label; may be repeated
    #[arg(long = "label", value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    labels: Vec<String>,

    /// Ask this user, or `ORG/TEAM`, for a review; may be repeated
    #[arg(long = "reviewer", value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    reviewers: Vec<String>,

    /// Watch it in the background, and wake the commander when it needs somebody or ends
    #[arg(long = "follow")]
    follows: bool,

    /// Merge it once CI has passed and its base's rules are met, bring the base up, and strike the task
    #[arg(long, requires = "follows")]
    merge: bool,

    /// Have the soldier fix a failing check or a blocking finding, and with `--follow` also failed CI, review comments and conflicts
    #[arg(long)]
    fix: bool,

    /// How often `--fix` asks the soldier; with `--follow`, for each of those three
    #[arg(long, value_name = "N", default_value_t = 2, requires = "fix")]
    max_rounds: u32,

    /// Skip the review
    #[arg(long)]
    no_review: bool,

    /// Run the checks even on files that have passed them
    #[arg(long)]
    recheck: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(in crate::cli) fn request(&self) -> Request {
        let Self { draft, no_review, recheck, follows: follow, merge, .. } = *self;
        let (labels, reviewers) = (self.labels.clone(), self.reviewers.clone());
        let (title, body) = (self.title.clone(), self.body.clone());
        let options = Options {
            pull_request: PullRequestOptions { title, body, draft, labels, reviewers },
            branch: self.branch.clone(),
            follow,
            merge,
            no_review,
            recheck,
            rounds: if self.fix { self.max_rounds } else { 0 },
        };
        Request { task: self.task.clone(), options }
    }

    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let (request, Self { fix, json, .. }) = (self.request(), self);
        let (spinner, mut shown, flags) = (ui.spinner(), Ok(()), request.options.flags_to_fix());
        let response = ship(&Context::of_process(&spinner)?, &request, |task, event| {
            spinner.suspend(|| match event {
                Event::Fixing(failure) => outcome::fixing(ui, task, failure),
                Event::Refused(refused, error) => {
                    outcome::refuse(ui, task, (refused, error), ("ship", &flags), fix)
                }
                Event::Shipped(_) if json => {}
                Event::Shipped(shipped) => shown = show(ui, task, shipped),
            });
        })?;
        drop(spinner);

        if json {
            shown = ui.json(&response);
        } else {
            shown = shown.and(outcome::restacked(ui, &response.restacked));
        }
        // A closed pipe must not hide a failure.
        if response.shipped.is_some() { shown.map(|()| Exit::Done) } else { Ok(Exit::Failed) }
    }
}

fn show(ui: &Ui, task: &Task, shipped: &Shipped) -> Result<()> {
    let verb = match (shipped.created, shipped.was_up_to_date) {
        (true, _) => "Shipped ",
        (_, true) => "Following the pull request of ",
        _ => "Updated the pull request of ",
    };
    ui.print(Tone::Good.paint(verb) + tasks::name(task) + format!(": {}", shipped.pr_url))?;
    if shipped.flaky {
        ui.print(format!(
            "  A check passed only on a retry; `{}` shows which.",
            task.command("status")
        ))?;
    }
    for finding in shipped.findings.iter().flatten() {
        ui.print(format!("  {finding}"))?;
    }
    let Some(following) = &shipped.following else {
        let after = task.parent().map(|it| format!(", once {} is merged", it.name));
        ui.hint(format!(
            "`{} --merge-pr` merges it{}",
            task.command("land"),
            after.unwrap_or_default()
        ));
        return Ok(());
    };
    let can_fix = following.max_rounds > 0 && landing::can_fix(task);
    let fixing = if can_fix { "go to its soldier" } else { "wake the commander" };
    let ending = if following.merge {
        "it is merged once it can be"
    } else {
        "a wake tells when it can be merged"
    };
    ui.print(format!(
        "  It is followed: failed CI, reviews and conflicts {fixing}, and {ending}."
    ))?;
    ui.hint(format!(
        "`{}` shows how it stands, and `{}` ends the following",
        task.command("status"),
        task.command("stop")
    ));
    Ok(())
}
