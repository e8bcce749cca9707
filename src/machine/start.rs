//! Starting the `vx` over there, and copying this one over if it has none that fits.

use std::env;
use std::fs::File;
use std::process::Stdio;

use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::carrier::Carrier;
use super::channel::Channel;
use super::greeting::{Greeting, PREFIX, VERSION, greeting};
use super::{Machine, Place, Purpose};
use crate::excerpt;
use crate::os::{shell, variable};
use crate::progress::Progress;
use crate::refusal::refusal;
use crate::store::build::Build;
use crate::store::{GuestDir, short_hash};

enum Answer<In, Out> {
    Serves(Channel<In, Out>),
    /// With the name of its system, and the version of a `vx` that does not fit.
    HasNoVx {
        system: String,
        other: String,
    },
}

impl Place<'_> {
    /// A channel to the `vx` there, if the machine has git and the `harness`'s program.
    pub fn connect<In, Out>(
        self,
        harness: Option<&str>,
        progress: &dyn Progress,
    ) -> Result<Channel<In, Out>>
    where
        In: DeserializeOwned + Send + 'static,
        Out: Serialize,
    {
        let (name, build) = (&self.machine.name, Build::own()?);
        let script = self.machine.serving_script(&build, harness);
        let (system, other) = match self.greet(&script, progress)? {
            Answer::Serves(channel) => return Ok(channel),
            Answer::HasNoVx { system, other } => (system, other),
        };
        let has = if other.is_empty() {
            "no vx".into()
        } else {
            format!("{other}, which cannot talk to vx {VERSION}")
        };
        let cannot_copy = |why: &str| {
            refusal!("{name} has {has}, and a copy of this one cannot run there: {why}").hint(
                match self.pod {
                    Some(_) => format!("add vx {VERSION} to the machine's `image`"),
                    None => {
                        format!("install it there: `cargo install vexillum --version {VERSION}`")
                    }
                },
            )
        };
        if !is_like_this_system(&system) {
            bail!(cannot_copy(&format!("it is {system}")));
        }
        progress.step(&format!("Copying vx to {name}"));
        if let Some(why) = self.copy(&build)? {
            bail!(cannot_copy(&why));
        }
        match self.greet(&script, progress)? {
            Answer::Serves(channel) => Ok(channel),
            Answer::HasNoVx { .. } => bail!(cannot_copy("the copy has gone")),
        }
    }

    fn greet<In, Out>(self, script: &str, progress: &dyn Progress) -> Result<Answer<In, Out>>
    where
        In: DeserializeOwned + Send + 'static,
        Out: Serialize,
    {
        let name = &self.machine.name;
        let mut carrier = Carrier::start(self.shell(script, Purpose::Connection)?, Stdio::piped())?;
        let (line, reader) = match Greeting::wait_for(&mut carrier, progress)? {
            Greeting::Line(line, reader) => (line, reader),
            Greeting::Closed => return Err(self.machine.out_of_reach(&carrier.why_it_ended())),
            Greeting::TimedOut => return Err(self.machine.out_of_reach("it does not answer")),
            Greeting::OnlyNoise => bail!(
                refusal!("{name} prints without end, and no vx answers there")
                    .hint("see that its login scripts print nothing when there is no terminal")
            ),
        };
        match line.strip_prefix(PREFIX).and_then(|rest| rest.split_once(' ')) {
            _ if line == greeting() => {
                let stdin = carrier.child.stdin.take().context("it is piped")?;
                Ok(Answer::Serves(Channel::over(reader, stdin).carried_by(carrier)))
            }
            Some(("lacks", program)) => bail!(
                refusal!("{name} has no `{}`", excerpt::start(program, 60)).hint(match self.pod {
                    Some(_) => "add it to the machine's `image`",
                    None => "install it there, and see that `~/.profile` puts it on the PATH",
                })
            ),
            Some(("has", rest)) => {
                let (system, other) = rest.split_once(';').unwrap_or((rest, ""));
                let [system, other] = [system, other].map(|it| excerpt::start(it, 60));
                Ok(Answer::HasNoVx { system, other })
            }
            Some(_) => bail!(
                refusal!("the vx on {name} cannot talk to vx {VERSION}")
                    .hint("install the same version on both machines")
            ),
            None => Err(self.machine.out_of_reach(&carrier.why_it_ended())),
        }
    }

    /// Gives why the copy cannot run there, if it cannot. Nothing is then left of it.
    fn copy(self, build: &Build) -> Result<Option<String>> {
        let binary = File::open(&build.binary)?;
        let (start, size) = (self.machine.script_start(build), binary.metadata()?.len());
        let script = format!(
            r#"{start}; umask 077; new=$vx.$$; mkdir -p "${{vx%/*}}" && cat >"$new" && [ $(wc -c <"$new") = {size} ] && chmod 700 "$new" && "$new" remote greet >/dev/null && mv "$new" "$vx" && exit; cat >/dev/null; rm -f "$new"; rmdir -p "${{vx%/*}}" 2>/dev/null; exit 3"#
        );
        let mut carrier = Carrier::start(self.shell(&script, Purpose::Connection)?, binary.into())?;
        match carrier.child.wait()?.code() {
            Some(0) => Ok(None),
            Some(3) => Ok(Some(carrier.why_it_ended())),
            _ => Err(self.machine.out_of_reach(&carrier.why_it_ended())),
        }
    }
}

// Each script is one line with no `'` or `!`, which any login shell passes on as it is.
impl Machine {
    /// Sets `root` and `vx` to this home's folder there, and to where its copy of `build` belongs.
    fn script_start(&self, build: &Build) -> String {
        let id = format!("{}-{}", build.version, short_hash(build.built_at.to_string()));
        let (copy, home) = (GuestDir::at("$root").binary(&id), variable::HOME);
        format!(
            r"root=${{{home}:-$HOME/.vexillum}}/guests/{}; vx={}",
            self.guest_id,
            copy.display()
        )
    }

    fn serving_script(&self, build: &Build, harness: Option<&str>) -> String {
        let (programs, home) = (shell::line(["git"].into_iter().chain(harness)), variable::HOME);
        [
            self.script_start(build),
            // An image need have no home for the pod's user.
            format!(r#"[ -w "$HOME" ] || [ -z "${home}" ] || {{ export HOME="${home}/home"; mkdir -p "$HOME"; }}"#),
            format!(r#"for it in {programs}; do command -v "$it" >/dev/null || exec echo "{PREFIX}lacks $it"; done"#),
            format!(r#"[ -x "$vx" ] || {{ vx=vx; [ "$(vx remote greet 2>/dev/null)" = "{}" ]; }} || exec echo "{PREFIX}has $(uname -sm);$(vx --version 2>/dev/null)""#, greeting()),
            r#"exec "$vx" remote serve "$root""#.into(),
        ]
        .join("; ")
    }
}

/// `system` is what `uname -sm` prints.
fn is_like_this_system(system: &str) -> bool {
    let system = system.to_lowercase().replace("darwin", "macos").replace("arm64", "aarch64");
    system == format!("{} {}", env::consts::OS, env::consts::ARCH)
}
