//! The variables of a task's processes: which of a caller's they do not get, and which are their own.

use std::sync::LazyLock;

use crate::camp::{Camp, CampRunner, Output, Pool};
use crate::exec::Mark;
use crate::git::REPOSITORY_VARIABLES;
use crate::os::environment::Environment;
use crate::os::variable;
use crate::project::{HarnessName, Project, Settings};
use crate::store::Log;
use crate::task::Task;
use crate::task::remote::steps::RemoteSteps;
use crate::task::work::sandboxed::SoldiersFiles;
use crate::{harness, pane};

/// Less the variables that tie `caller` to its own agent's session, and to its folder.
pub fn without_session(caller: &Environment) -> Environment {
    caller.without(is_session_variable)
}

/// As [`without_session`], and less those of its terminal too.
pub fn for_turn(caller: &Environment) -> Environment {
    caller.without(|name| is_session_variable(name) || pane::describes_terminal(name))
}

/// The way to run something for `task` in its `camp`, with a soldier's rights.
pub fn runner<'a>(
    (project, task, camp): (&'a Project, &Task, &Camp),
    settings: &'a Settings,
    caller: &Environment,
) -> CampRunner<'a> {
    let (store, mut own) = (&project.store, Environment::default());
    Mark::task(task.id).put_on(&mut own);
    own.set(variable::PROJECT, &task.checkout);
    let SoldiersFiles { report, pause } = SoldiersFiles::of(store, task);
    own.set(variable::PAUSE, pause).set(variable::REPORT, report);
    if let Some(camp) = &settings.other_camp {
        own.set(variable::WITH, camp);
    }
    let output = Output::Log(Log::of(&store.run(task.id)));
    // If its sandbox has been deleted, nothing runs.
    let is_sandboxed = task.is_sandboxed() || (camp.is_sandboxed && task.machine().is_none());
    let (camp, caller) = (Camp { is_sandboxed, ..camp.clone() }, caller.clone());
    let remote =
        task.machine().map(|_| RemoteSteps { project, task: task.id, caller: caller.clone() });
    let remote = remote.map(|steps| Box::new(steps) as _);
    CampRunner { pool: Pool::of(project), camp, settings, caller, own, output, remote }
}

fn is_session_variable(name: &str) -> bool {
    static OF_HARNESSES: LazyLock<Vec<&str>> = LazyLock::new(|| {
        let harnesses = HarnessName::BUILT_IN.into_iter().filter_map(harness::built_in);
        harnesses.flat_map(|harness| harness.session_variables()).copied().collect()
    });
    let ours = [
        variable::COMMANDER,
        variable::ANSWER,
        variable::ATTACHED,
        variable::SERVICE,
        variable::REPORT,
        variable::WITH,
        "VX_HOOK",
        "VX_LINK",
        "VX_MESSAGE",
        "VX_CONVERSATION",
        "PWD",
        "OLDPWD",
    ];
    let matches = |pattern: &&str| {
        pattern.strip_suffix('*').map_or(*pattern == name, |start| name.starts_with(start))
    };
    ours.iter().chain(REPOSITORY_VARIABLES).chain(&*OF_HARNESSES).any(matches)
}
