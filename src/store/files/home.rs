//! The files in `~/.vexillum` that belong to no project.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{self, PathBuf};

use anyhow::{Context, Result};
use jiff::civil::Date;

use super::ProjectStore;
use crate::os::environment::Environment;
use crate::os::variable;
use crate::refusal::refusal;
use crate::store::{ProjectKey, TaskId, atomic};

const USUAL_NAME: &str = ".vexillum";

root! {
    /// The vexillum home: `$VX_HOME`, or `~/.vexillum`.
    Home
}

impl Home {
    /// Finds the home, which need not exist yet.
    pub fn locate(environment: &Environment) -> Result<Self> {
        let path = environment
            .path(variable::HOME)
            .or_else(|| Some(environment.user_home()?.join(USUAL_NAME)))
            .with_context(|| refusal!("there is no home folder").hint("set VX_HOME or HOME"))?;
        // git reports canonical paths.
        Ok(Self(atomic::resolve(&path::absolute(path)?)))
    }

    /// Makes the home, for the user alone.
    pub fn make(&self) -> Result<()> {
        atomic::make_folder(&self.0)?;
        // The user may have made it, for their settings. Any other folder may have other uses too.
        if self.0.ends_with(USUAL_NAME) && self.0.metadata()?.mode() & 0o077 != 0 {
            let _ = fs::set_permissions(&self.0, Permissions::from_mode(0o700));
        }
        Ok(())
    }

    fn projects_folder(&self) -> PathBuf {
        self.0.join("projects")
    }

    /// The days on which anything was used, oldest first.
    pub fn usage_days(&self) -> Result<Vec<Date>> {
        atomic::parsed_names(&self.0.join("usage"), "")
    }

    pub fn usage_of(&self, day: Date) -> PathBuf {
        self.0.join("usage").join(day.to_string())
    }

    pub fn project(&self, key: &ProjectKey) -> ProjectStore {
        ProjectStore::at(self.projects_folder().join(key.to_string()))
    }

    /// The home that `store` lies in, and its key there.
    pub fn of_project(store: &ProjectStore) -> Option<(Self, ProjectKey)> {
        let key = store.path().file_name()?.to_str()?.parse().ok()?;
        Some((Self::at(store.path().parent()?.parent()?), key))
    }

    /// Every project that has state here.
    pub fn projects(&self) -> Result<Vec<ProjectKey>> {
        atomic::parsed_names(&self.projects_folder(), "")
    }

    pub fn project_with_task(&self, id: TaskId) -> Result<Option<ProjectKey>> {
        Ok(self.projects()?.into_iter().find(|key| self.project(key).task(id).exists()))
    }

    /// Whether `path`, which is canonical, lies in a camp of this home.
    pub fn holds_camp(&self, path: &path::Path) -> bool {
        path.starts_with(self.projects_folder())
    }
}

table! { Home, ROWS:
    /// Your own model profiles, under those of each project.
    models() = "models.json", Safe("the built-in profiles apply");
    /// Your own settings, under those of each project.
    settings() = "settings.json", Safe("the defaults apply");
    /// A link to the binary, for hooks that have no `PATH`.
    binary_link() = "bin/vx",
        Safe("a hook with no `vx` on its `PATH` is deaf until the next `vx dispatch`");
    /// A link from the first of ten ports to the camp that has them.
    port(first: u16) in ports = "ports/{first}", Safe("that camp gets other ports");
    /// Held while a camp is given its ports.
    ports_lock() = "ports.lock", Safe("nothing");
    /// One of the `max_checks` places, held while checks run. It names their task.
    check_place(number: usize) = "checks/{number}.lock", Safe("more checks may run at once");
    /// The missions that one `vx land` has yet to come to.
    queues() = "queues/", SafeWhen("no mission is landing");
    /// Exists while `vx land --together` moves its bases, and says how to finish if that is killed.
    joint_landing(id: TaskId) in joint_landings = "together/{id}/",
        Unsafe("one base may stay without its half; the next `vx land` finishes it");
    /// What one task has used on one day, hour by hour.
    usage(day: Date, id: TaskId) = "usage/{day}/{id}.json", Safe("`vx usage` and the daily budget no longer count it");
    /// How much of that day's spending no longer counts, since you granted more.
    usage_grant(day: Date) = "usage/{day}/granted", Safe("the daily budget counts from midnight again");
    /// Held for a moment by each soldier that returns after a limit, so that they come one by one.
    resume_lock() = "resume.lock", Safe("nothing");
    /// The notifiers that failed when they last ran, and when each project was last called idle.
    notify_state() = "notify/state.json", Safe("`vx doctor` no longer names them");
    /// Held while that changes.
    notify_lock() = "notify/state.lock", Safe("nothing");
    /// The input of notifiers that run.
    notify_input(pid: u32) = "notify/{pid}.input", Safe("nothing");
    /// What went wrong in telling you.
    notify_log() = "notify.log", Safe("nothing");
    /// The lock that the one sentinel holds.
    sentinel_lock() = "sentinel.lock", SafeWhen("the sentinel is stopped");
    /// The sentinel's process id.
    sentinel_pid() = "sentinel.pid", SafeWhen("the sentinel is stopped");
    /// The build that the sentinel runs, so that a newer one can replace it.
    sentinel_build() = "sentinel.json", SafeWhen("the sentinel is stopped");
    /// What the sentinel did.
    sentinel_log() = "sentinel.log", Safe("nothing");
    /// A live `vx sentinel await`.
    awaiter(pid: u32) in awaiters = "sentinel-awaiters/{pid}.json",
        Safe("nothing; its awaiter writes it again");
    /// The project in which a live commander waits, and how fast its wakes have come.
    commander_state(pid: u32) in commander_states = "sentinel-posts/{pid}.json", Safe("nothing; its next awaiter writes it again");
    /// Held by the follower of a task's pull request, and by its standby.
    follower_lock(id: TaskId) in follower_locks = "followers/{id}.lock", SafeWhen("no pull request is followed");
    /// A task whose supervisor or follower the sentinel watches.
    watched(id: TaskId) in watch_list = "sentinel-watch/{id}.json",
        Safe("a crash of that supervisor is found only by the next command");
}
