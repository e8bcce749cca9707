//! The agent CLIs: which are installed, and in which version.

use std::collections::BTreeSet;
use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use semver::Version;

use super::{Finding, Level};
use crate::context::Context;
use crate::exec::{Invocation, Job};
use crate::harness;
use crate::progress::Unheard;
use crate::project::models::{Models, ProfileOverrides};
use crate::project::{HarnessName, Project, Settings};
use crate::scaffold;

const TIME_FOR_VERSION: Duration = Duration::from_secs(30);

pub fn check(context: &Context, project: &Project) -> Result<Vec<Finding>> {
    // Another check tells of settings that cannot be read.
    let agents = Settings::agents(&project.home).unwrap_or_default();
    let (wanted, checkout) = (wanted(project), project.checkout());
    let mut names: BTreeSet<_> = agents.harness_names().chain(wanted.iter().copied()).collect();
    names.remove(&HarnessName::Shell);

    let findings = |name| match harness::locate(name, context) {
        Ok(path) => installed(name, &path, checkout.path(), context),
        Err(error) if harness::built_in(name).is_none() && agents.get(name).is_none() => Ok(vec![
            Level::Broken.for_error(&error.context("a profile in models.json cannot be used")),
        ]),
        Err(error) if wanted.contains(&name) || agents.get(name).is_some() => {
            Ok(vec![Level::Warning.for_error(&error)])
        }
        Err(_) => Ok(vec![Level::Note.says(format!("{name} is not installed"))]),
    };
    // Each takes a second or more to say its version.
    thread::scope(|scope| {
        let looks: Vec<_> =
            names.into_iter().map(|name| scope.spawn(move || findings(name))).collect();
        let found = looks.into_iter().map(|look| look.join().expect("looking does not panic"));
        Ok(found.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    })
}

fn installed(
    name: HarnessName,
    path: &Path,
    checkout: &Path,
    context: &Context,
) -> Result<Vec<Finding>> {
    let (harness, at) = (harness::get(name, &context.home)?, path.display());
    let finding = match (version(path, context), harness.package()) {
        (Some(version), Some(package)) if version < package.oldest => Level::Warning
            .says(format!(
                "{name} {version} at {at} is older than {}, the oldest known to work",
                package.oldest
            ))
            .hint(format!("update it, as with `{}`", package.installer())),
        (Some(version), _) => Level::Ok.says(format!("{name} {version} is at {at}")),
        (None, Some(_)) => Level::Warning
            .says(format!("{name} is at {at}, but does not say its version"))
            .hint(format!("see that `{} --version` runs", harness.program())),
        (None, None) => Level::Ok.says(format!("{name} is at {at}")),
    };
    let obstacle = harness.obstacle_to_pane(checkout, &context.environment).map(|why| {
        Level::Warning
            .says(format!("{name} cannot work in a pane, or be woken as a commander: {why}"))
    });
    Ok([finding].into_iter().chain(obstacle).collect())
}

fn version(program: &Path, context: &Context) -> Option<Version> {
    let invocation = Invocation::new(program, ["--version"], Path::new("/"), &context.environment);
    let job = Job::new(invocation).with_stderr_apart().with_timeout(Some(TIME_FOR_VERSION));
    let said = job.run(&Unheard).ok()?.output.text();
    said.split_whitespace().find_map(|word| word.trim_matches(['v', '.', ',']).parse().ok())
}

/// Those that command here, or that a profile names. A file that cannot be read names none.
fn wanted(project: &Project) -> BTreeSet<HarnessName> {
    let mut wanted = BTreeSet::new();
    if let Ok(models) = Models::load(&project.home, &project.checkout()) {
        let names = models.names().map(Some).chain([None]);
        let choices =
            names.filter_map(|name| models.choose(name, ProfileOverrides::default()).ok());
        wanted.extend(choices.map(|choice| choice.harness));
    }
    wanted.extend(scaffold::commanders(&project.checkout()).into_iter().map(HarnessName::from));
    wanted
}
