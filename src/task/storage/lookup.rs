//! Finding the task that somebody means: by its id, its name, or the start of its id.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Result, ensure};

use super::pointer::TaskPointer;
use crate::project::Project;
use crate::refusal::{ErrorKind, refusal};
use crate::store::{Document, Home, Listing, ProjectKey, TaskId};
use crate::task::supervision::liveness;
use crate::task::{Records, Status, Task};

/// A task, with the project that it works in.
pub struct Target {
    /// Shared among the tasks of one command, since an open repository takes descriptors.
    pub project: Rc<Project>,
    pub task: Task,
}

impl Target {
    /// Finds a task of the project `here`, or one that it sent into another.
    pub fn find(here: &Project, query: &str) -> Result<Self> {
        Targets::seen_from(here).find(query)
    }

    pub fn records(&self) -> Records {
        Records::of(&self.project)
    }

    pub fn reread(&self) -> Result<Self> {
        Ok(Self { project: self.project.clone(), task: self.records().get(self.task.id)? })
    }
}

/// Makes [`Target`]s, and opens each project once.
pub struct Targets<'a> {
    here: &'a Project,
    opened: HashMap<ProjectKey, Rc<Project>>,
}

impl<'a> Targets<'a> {
    pub fn seen_from(here: &'a Project) -> Self {
        Self { here, opened: HashMap::new() }
    }

    pub fn find(&mut self, query: &str) -> Result<Target> {
        let (records, task) = find(&Records::of(self.here), query)?;
        let Target { project, task } = self.of(&records, task)?;
        Ok(Target { project, task: liveness::refresh(&records, task)? })
    }

    /// A task of `records` that has been read already.
    pub fn of(&mut self, records: &Records, task: Task) -> Result<Target> {
        let here = self.here;
        let project = match self.opened.entry(records.key.clone()) {
            Entry::Occupied(opened) => opened.into_mut(),
            Entry::Vacant(place) => place.insert(Rc::new(if records.key == here.key {
                Project::discover(here.home.clone(), here.checkout().path())?
            } else {
                Project::open(&here.home, &records.key)?
            })),
        };
        Ok(Target { project: Rc::clone(project), task })
    }
}

/// The task with this id, in whichever project of `home` it is.
pub fn anywhere(home: &Home, id: TaskId) -> Result<Option<(Records, Task)>> {
    let Some(records) = project_of(home, id)? else { return Ok(None) };
    Ok(records.load(id)?.map(|task| (records, task)))
}

/// The reports of the scouts that `task` has waited for.
pub fn awaited_reports(home: &Home, task: &Task) -> Result<Vec<PathBuf>> {
    if let Some(notes) = &task.internal.guest {
        return Ok(notes.awaited_reports.clone());
    }
    let report = |id| Ok(anywhere(home, id)?.and_then(|(_, task)| task.attempt.report));
    task.after.iter().filter_map(|&id| report(id).transpose()).collect()
}

pub fn project_of(home: &Home, id: TaskId) -> Result<Option<Records>> {
    Ok(home.project_with_task(id)?.map(|key| Records::new(home, &key)))
}

/// The project's own tasks and those that it sent into others, as they truly stand, oldest first.
pub fn list_tasks(here: &Records, with_struck: bool) -> Result<Listing<(Records, Task)>> {
    let (own, cross_project) = if with_struck {
        (here.all()?, cross_project(here)?)
    } else {
        (here.unstruck()?, unstruck_cross_project(here)?)
    };
    let tasks = own.found.into_iter().map(|task| (here.clone(), task)).chain(cross_project.found);
    let mut listing: Listing<_> = tasks
        .map(|(records, task)| liveness::refresh(&records, task).map(|task| Some((records, task))))
        .collect();
    listing.found.sort_by_key(|(_, task)| task.created_at);
    listing.damaged.extend(own.damaged.into_iter().chain(cross_project.damaged));
    Ok(listing)
}

/// The tasks that this project sent into others.
fn cross_project(here: &Records) -> Result<Listing<(Records, Task)>> {
    let Listing { found, damaged } = TaskPointer::load_all(&here.store.cross_project_tasks())?;
    let follow = |pointer: TaskPointer| {
        let records = Records::new(&here.home, &pointer.project);
        Ok(records.load(pointer.task)?.map(|task| (records, task)))
    };
    let mut listing: Listing<_> = found.into_iter().map(follow).collect();
    listing.damaged.extend(damaged);
    Ok(listing)
}

/// Those of them that are not struck. It goes by the other projects' indexes, so that the struck
/// ones are never read.
fn unstruck_cross_project(here: &Records) -> Result<Listing<(Records, Task)>> {
    let mut listing = Listing::default();
    if !here.store.cross_project_tasks().exists() {
        return Ok(listing);
    }
    for key in here.home.projects()?.iter().filter(|key| **key != here.key) {
        let there = Records::new(&here.home, key);
        match there.unstruck_where(|id| here.store.cross_project_task(id).exists()) {
            Ok(Listing { found, damaged }) => {
                listing.found.extend(found.into_iter().map(|task| (there.clone(), task)));
                listing.damaged.extend(damaged);
            }
            Err(error) => listing.damaged.push(error),
        }
    }
    Ok(listing)
}

/// The unstruck tasks, beyond those of its own project, that can be named wherever `task` can.
pub(in crate::task) fn name_scope(records: &Records, task: &Task) -> Result<Vec<Task>> {
    let origin = task.internal.origin_key.as_ref().map(|key| Records::new(&records.home, key));
    let mut tasks = origin.as_ref().map(Records::unstruck).transpose()?.unwrap_or_default().found;
    for sender in origin.iter().chain([records]) {
        tasks.extend(unstruck_cross_project(sender)?.found.into_iter().map(|(_, task)| task));
    }
    Ok(tasks)
}

/// As [`find`], and else by its name or its id in any project.
pub fn find_anywhere(here: &Records, query: &str) -> Result<(Records, Task)> {
    let found = find(here, query);
    let is_unknown = |error| ErrorKind::of(error) == ErrorKind::NotFound;
    if found.as_ref().map_or_else(|it| !is_unknown(it), |(_, it)| it.status() != Status::Struck) {
        return found;
    }
    let mut matches = Vec::new();
    for key in here.home.projects()? {
        let records = Records::new(&here.home, &key);
        let is_meant = |task: &Task| {
            [task.name.as_str(), &task.id.short(), &task.id.to_string()].contains(&query)
        };
        let tasks = records.unstruck()?.found.into_iter().filter(is_meant);
        matches.extend(tasks.map(|task| (records.clone(), task)));
    }
    refuse_several(&matches, query, |task| task.checkout.display().to_string())?;
    matches.pop().map_or(found, Ok)
}

fn refuse_several(
    matches: &[(Records, Task)],
    query: &str,
    describe: impl Fn(&Task) -> String,
) -> Result<()> {
    let each = matches.iter().map(|(_, task)| format!("{} ({})", task.id, describe(task)));
    ensure!(
        matches.len() < 2,
        refusal!("{query:?} could mean {}", each.collect::<Vec<_>>().join(", "))
            .hint("give the whole id")
    );
    Ok(())
}

fn refuse_group<'a>(tasks: impl Iterator<Item = &'a Task>, query: &str) -> Result<()> {
    let tries = tasks.filter(|task| task.group().is_some_and(|group| group.as_str() == query));
    let names: Vec<_> = tries.map(|task| task.name.to_string()).collect();
    ensure!(
        names.is_empty(),
        refusal!("{query} is a group of tries, and not one task")
            .hint(format!("name one: {}", names.join(", ")))
    );
    Ok(())
}

/// A whole id comes first, then the name of a task that is not struck, that of one that is, and last
/// the start of an id, since a name such as `add` could be that too.
pub fn find(here: &Records, query: &str) -> Result<(Records, Task)> {
    let local = |task| (here.clone(), task);
    if let Ok(id) = query.parse() {
        if let Some(task) = here.load(id)? {
            return Ok(local(task));
        }
        if here.store.cross_project_task(id).exists()
            && let Ok(Some(sent)) = anywhere(&here.home, id)
        {
            return Ok(sent);
        }
    }
    let Listing { found, damaged } = here.unstruck()?;
    let is_named = |(_, task): &(Records, Task)| task.name.as_str() == query;
    let unstruck = found.into_iter().map(local).chain(unstruck_cross_project(here)?.found);
    let (mut matches, others): (Vec<_>, Vec<_>) = unstruck.partition(is_named);

    if matches.is_empty() {
        refuse_group(others.iter().map(|(_, task)| task), query)?;
        let cross_project = cross_project(here)?.found;
        let struck = here.all()?.found.into_iter().map(local).chain(cross_project.iter().cloned());
        // A damaged record may be the one that was meant, so no struck namesake stands in for it.
        let same_name = struck.filter(is_named).filter(|_| damaged.is_empty());
        matches.extend(same_name.max_by_key(|(_, task)| task.updated_at));
        if matches.is_empty() && !query.is_empty() {
            let has_prefix = |id: &TaskId| id.to_string().starts_with(query);
            for id in here.ids()?.into_iter().filter(has_prefix) {
                matches.push(local(here.get(id)?));
            }
            matches.extend(cross_project.into_iter().filter(|(_, task)| has_prefix(&task.id)));
        }
    }
    if let Some(error) = damaged.into_iter().next().filter(|_| matches.is_empty()) {
        return Err(error.context(format!("no readable task is called {query:?}")));
    }

    refuse_several(&matches, query, |task| task.name.to_string())?;
    let unknown = || {
        refusal!("there is no task {query:?}")
            .hint("`vx status --all` lists them")
            .of_kind(ErrorKind::NotFound)
    };
    Ok(matches.pop().ok_or_else(unknown)?)
}
