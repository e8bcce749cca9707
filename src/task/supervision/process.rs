//! The process `vx supervise`.

use anyhow::Result;

use crate::os::environment::Environment;
use crate::os::{daemon, variable};
use crate::store::{Lock, TaskId};
use crate::task::Records;

/// Starts it with the supervisor's `lock`. With no `variables`, it has those of this process.
pub fn start(
    records: &Records,
    id: TaskId,
    lock: Lock,
    variables: Option<&Environment>,
) -> Result<()> {
    let mut command = daemon::detached(&records.store.run(id).log())?;
    if let Some(variables) = variables {
        variables.give_to(&mut command);
    } else {
        for name in variable::MARKS.into_iter().chain([variable::SERVICE]) {
            command.env_remove(name);
        }
    }
    command.args(["supervise", "--", &records.key.to_string(), &id.to_string()]);
    command.env(variable::HOME, records.home.path()).env(variable::TASK, id.to_string());
    lock.hand_over(move |file| daemon::start(command.stdin(file)))
}
