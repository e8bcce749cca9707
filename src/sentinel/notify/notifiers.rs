//! Running the user's notifiers.

use std::path::Path;
use std::time::Duration;
use std::{process, thread};

use anyhow::{Result, ensure};

use super::{Message, NotifyState};
use crate::context::Context;
use crate::exec::{Invocation, Job};
use crate::os::environment::Environment;
use crate::os::variable;
use crate::progress::Unheard;
use crate::project::NotifySetting;
use crate::store::atomic;

pub const DESKTOP: &str = "desktop";
pub const DESKTOP_PROGRAM: &str =
    if cfg!(target_os = "macos") { "osascript" } else { "notify-send" };

const TIMEOUT: Duration = Duration::from_secs(30);

/// Runs them all at once, so that one that hangs keeps no other back.
pub(super) fn send(context: &Context, message: &Message) -> Result<()> {
    let (home, setting) = (&context.home, NotifySetting::load(&context.home)?);
    if !setting.wants(message.event) {
        return Ok(());
    }
    let input = home.notify_input(process::id());
    atomic::write(&input, format!("{}\n", serde_json::to_string(message)?).as_bytes())?;
    // Nothing ends what counts as a service, and one that hangs must be ended.
    let environment = &context
        .environment
        .without(|name| [variable::SERVICE, variable::RUN, variable::CHECK].contains(&name));
    thread::scope(|scope| {
        for notifier in &setting.notify {
            let input = &input;
            scope.spawn(move || {
                let failure = run(notifier, message, input, environment).err();
                NotifyState::note_run(home, notifier, failure.map(|error| format!("{error:#}")))
            });
        }
    });
    atomic::remove(&input)
}

fn run(notifier: &str, message: &Message, input: &Path, environment: &Environment) -> Result<()> {
    let root = Path::new("/");
    let invocation = if notifier == DESKTOP {
        Invocation::new(DESKTOP_PROGRAM, desktop_arguments(message), root, environment)
    } else {
        let folder = Some(&*message.project).filter(|it| it.is_dir()).unwrap_or(root);
        Invocation { input: Some(input.into()), ..Invocation::shell(notifier, folder, environment) }
    };
    let finished = Job::new(invocation).with_timeout(Some(TIMEOUT)).run(&Unheard)?;
    let said = finished.output.last_line().map(|line| format!(": {line}"));
    ensure!(finished.is_success(), "it {}{}", finished.ending(), said.unwrap_or_default());
    Ok(())
}

fn desktop_arguments(message: &Message) -> Vec<String> {
    let lines = [Some(&message.summary), message.next.as_ref()].into_iter().flatten();
    let body = lines.map(String::as_str).collect::<Vec<_>>().join("\n");
    let (flags, body): (&[&str], _) = if cfg!(target_os = "macos") {
        const SHOW: &str = "display notification (item 2 of argv) with title (item 1 of argv)";
        (&["-e", "on run argv", "-e", SHOW, "-e", "end run", "--"], body)
    } else {
        // `notify-send` expands backslashes in a body, and the desktop takes it for markup.
        let escapes = [("\\", "\\\\"), ("&", "&amp;"), ("<", "&lt;"), (">", "&gt;")];
        (
            &["--app-name=vexillum", "--"],
            escapes.iter().fold(body, |body, (sign, escape)| body.replace(sign, escape)),
        )
    };
    flags.iter().map(|&flag| flag.to_owned()).chain([message.title(), body]).collect()
}
