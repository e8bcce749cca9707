//! Telling of the hosts that a task's sandbox has refused.

use crate::project::HostPattern;
use crate::sandbox::{Destination, Needs};
use crate::store::TaskId;
use crate::task::{Records, Task};

/// More than these in one turn are neither logged nor told.
const MOST: usize = 20;

/// Puts each into the task's log and into its record, from where it reaches the wake.
pub fn reporter(records: Records, id: TaskId, needs: &Needs) -> impl Fn(Destination) + use<> {
    let needless: Vec<HostPattern> =
        needs.needless_hosts.iter().flat_map(|it| it.parse()).collect();
    move |to| {
        let host = to.to_string();
        let is_news = |task: &Task| {
            let known = &task.internal.soldier.refused_hosts;
            known.len() < MOST && !known.contains(&host)
        };
        if needless.iter().any(|pattern| pattern.matches(&to.name, to.port))
            || !records.get(id).is_ok_and(|task| is_news(&task))
        {
            return;
        }
        // On a full disk, the answer to the request has said it all the same.
        let _ = records.change(id, |task| {
            if is_news(task) {
                task.internal.soldier.refused_hosts.push(host.clone());
                records.log(id).note(&format!(
                    r#"the sandbox refused {host}; "sandbox": {{"hosts": ["{host}"]}} in your own settings.json allows it"#
                ));
            }
        });
    }
}
