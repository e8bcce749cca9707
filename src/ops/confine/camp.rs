//! A sandboxed camp with its task and settings, and the policy that they come to.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context as _, Result};

use crate::camp::Pool;
use crate::git::{PrivateGit, SharedConfig};
use crate::harness::sandbox_needs;
use crate::os::daemon;
use crate::os::environment::Environment;
use crate::progress::Progress;
use crate::project::{HarnessName, Project, Settings, expand_home};
use crate::refusal::refusal;
use crate::sandbox::{Needs, Policy, outer};
use crate::store::{Home, SandboxDir, SandboxedCamp, UntrustedFolder, atomic};
use crate::task::storage::lookup;
use crate::task::{Records, Task};

pub struct Request {
    pub camp: PathBuf,
    /// The agent that the command is.
    pub harness: Option<HarnessName>,
    pub command: Vec<OsString>,
}

pub struct ConfinedCamp<'a> {
    request: &'a Request,
    caller: &'a Environment,
    pub project: Project,
    pub slot: u32,
    dir: SandboxDir,
    /// An idle camp has none.
    pub task: Option<Task>,
    settings: Settings,
    checkout: PathBuf,
    users_home: PathBuf,
}

impl<'a> ConfinedCamp<'a> {
    pub fn open(caller: &'a Environment, request: &'a Request) -> Result<Self> {
        let camp = SandboxedCamp::around(&request.camp).with_context(|| {
            refusal!("the sandbox of {} has been deleted", request.camp.display())
                .hint("`vx resume` or `vx land` makes it anew")
        })?;
        let (home, key) = Home::of_project(&camp.store).context("it is no camp of vx")?;
        let project = Project::open(&home, &key)?;
        let slot = Pool::of(&project).slots()?.into_iter().find(|it| it.number == camp.slot);
        let task = slot.and_then(|slot| slot.leased_by).map(|id| Records::of(&project).get(id));
        let task = task.transpose()?;
        let settings = task.as_ref().map_or_else(|| project.settings(), |it| it.settings(&home))?;
        let checkout = task.as_ref().map_or(&project.root, |task| &task.checkout).clone();
        let users_home = atomic::resolve(&caller.user_home().context("there is no home folder")?);
        let (slot, dir) = (camp.slot, camp.sandbox());
        [dir.home(), dir.outbox(), dir.temporary()]
            .iter()
            .try_for_each(|it| atomic::make_folder(it))?;
        Ok(Self { request, caller, project, slot, dir, task, settings, checkout, users_home })
    }

    fn needs(&self) -> &'static Needs {
        self.request.harness.map_or(&Needs::NOTHING, sandbox_needs::of)
    }

    pub fn policy(&self) -> Result<Policy<'_>> {
        let Self { project, request, .. } = self;
        let mut readable = PrivateGit::borrowed(&project.repo);
        if let Some(task) = self.task.as_ref().filter(|_| request.harness.is_some()) {
            let run = project.store.run(task.id);
            readable.extend([run.message(), run.harness_files()]);
            readable.extend(lookup::awaited_reports(&project.home, task)?);
        }
        readable.extend(self.settings.other_camp.clone());
        let cargo_output = project.store.cargo_output(self.slot);
        atomic::make_folder(&cargo_output)?;
        let programs = request.command.first().map(PathBuf::from).into_iter();
        Ok(Policy {
            camp: &request.camp,
            dir: &self.dir,
            checkout: &self.checkout,
            git_dir: project.repo.common_dir(),
            vx_home: project.home.path(),
            home: &self.users_home,
            caller: self.caller,
            setting: &self.settings.sandbox,
            needs: self.needs(),
            given: self.settings.env.names(),
            programs: programs.chain([daemon::own_binary()?]).collect(),
            named_by_git: Vec::new(),
            readable,
            writable: vec![cargo_output],
        })
    }

    /// Readies the sandbox's git directory and its home.
    pub fn prepare(&self, policy: &mut Policy, git: &PrivateGit, log: &dyn Progress) -> Result<()> {
        let is_new = !self.dir.agreement().exists();
        if !is_new && !outer::is_in_use(&self.dir)? {
            git.remove_locks()?;
        }
        // A commit that cannot come out is for the soldier to fix.
        git.reconcile(log).or_else(|error| if git.is_ahead() { Ok(()) } else { Err(error) })?;
        if !is_new {
            git.give_refs()?;
        }
        let config = SharedConfig::of(&git.worktree)?;
        atomic::write(&self.dir.git_config(), config.repository.as_bytes())?;
        let usual =
            [".config/git/ignore", ".config/git/attributes"].map(|it| self.users_home.join(it));
        let expanded = |path: &PathBuf| expand_home(path, &self.users_home);
        policy.named_by_git = config.paths.iter().map(expanded).chain(usual).collect();
        policy.named_by_git.retain(|path| path.is_absolute());
        self.forget_last_tenant()?;
        policy.furnish_home(&config.global)
    }

    fn forget_last_tenant(&self) -> Result<()> {
        let Some(id) = self.task.as_ref().map(|task| task.id.to_string()) else { return Ok(()) };
        if fs::read(self.dir.tenant()).is_ok_and(|last| last == id.as_bytes()) {
            return Ok(());
        }
        let home = UntrustedFolder::open(&self.dir.home())?;
        let mut state =
            HarnessName::BUILT_IN.into_iter().flat_map(|it| sandbox_needs::of(it).state);
        state.try_for_each(|name| home.remove(name))?;
        atomic::write(&self.dir.tenant(), id.as_bytes())
    }
}
