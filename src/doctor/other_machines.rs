//! Whether the user's other machines could be reached. Only `vx machine check` connects.

use anyhow::Result;

use super::{Finding, Level};
use crate::context::Context;
use crate::project::{MachineName, MachineSetting, Settings};

pub fn check(context: &Context) -> Result<Vec<Finding>> {
    // Another check tells of settings that cannot be read.
    let machines = Settings::machines(&context.home).unwrap_or_default();
    let finding = |(name, setting): (&MachineName, &MachineSetting)| {
        let program = setting.access.program();
        match setting.unset_in(&context.environment).next() {
            _ if context.which(program).is_none() => Level::Warning
                .says(format!("{name} is reached by `{program}`, which is not on your PATH"))
                .hint("install it"),
            Some(unset) => Level::Warning
                .says(format!("{unset} is not set, so a soldier on {name} would lack it"))
                .hint("export it in the shell of your commander"),
            None => Level::Ok.says(format!(
                "{name} is reached by `{program}`; `vx machine check {name}` tries it"
            )),
        }
    };
    Ok(machines.iter().map(finding).collect())
}
