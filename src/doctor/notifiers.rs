//! Whether the general can be told.

use anyhow::Result;

use super::{Finding, Level};
use crate::context::Context;
use crate::excerpt;
use crate::project::NotifySetting;
use crate::sentinel::notify::{DESKTOP, DESKTOP_PROGRAM, NotifyState};

pub fn check(context: &Context) -> Result<Vec<Finding>> {
    // Another check tells of settings that cannot be read.
    let setting = NotifySetting::load(&context.home).unwrap_or_default();
    let failures = NotifyState::of(&context.home).failures;
    let finding = |notifier: &String| {
        let name = excerpt::start(notifier, 60);
        match failures.get(notifier) {
            _ if notifier == DESKTOP && context.which(DESKTOP_PROGRAM).is_none() => Level::Warning
                .says(format!("`desktop` needs `{DESKTOP_PROGRAM}`, which is not on your PATH"))
                .hint("install it; Debian has it in `libnotify-bin`"),
            Some(why) => Level::Warning
                .says(format!("`{name}` failed when it last ran: {why}"))
                .hint("fix it, and try it with `vx pending add Test`"),
            None => Level::Ok.says(format!("`{name}` is told")),
        }
    };
    Ok(setting.notify.iter().map(finding).collect())
}
