//! Which of a caller's variables its soldier does not get.

use strum::VariantArray;

use crate::git::REPOSITORY_VARIABLES;
use crate::os::environment::Environment;
use crate::os::variable;
use crate::project::HarnessName;
use crate::{harness, pane};

/// Less the variables that tie `caller` to its own agent's session, and to its folder.
pub fn without_session(caller: &Environment) -> Environment {
    caller.without(is_session_variable)
}

/// As [`without_session`], and less those of its terminal too.
pub fn for_turn(caller: &Environment) -> Environment {
    caller.without(|name| is_session_variable(name) || pane::describes_terminal(name))
}

fn is_session_variable(name: &str) -> bool {
    let ours = [
        variable::COMMANDER,
        variable::ANSWER,
        variable::ATTACHED,
        variable::SERVICE,
        variable::REPORT,
        "PWD",
        "OLDPWD",
    ];
    let sessions =
        HarnessName::VARIANTS.iter().flat_map(|name| harness::get(*name).session_variables());
    let matches = |pattern: &&str| {
        pattern.strip_suffix('*').map_or(*pattern == name, |start| name.starts_with(start))
    };
    ours.iter().chain(REPOSITORY_VARIABLES).chain(sessions).any(matches)
}
