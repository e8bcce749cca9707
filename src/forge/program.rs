//! Asking through `gh api` or `glab api`, which know the user's login.
//!
//! Texts go as JSON on stdin, so none is ever an argument.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::mpsc;
use std::time::Instant;
use std::{io, thread};

use anyhow::{Context as _, Result, bail};
use http::Method;

use super::api::{Reply, Request, TIMEOUT, Transport, Trouble};
use crate::context::Context;
use crate::excerpt::{self, Tail};
use crate::git::REPOSITORY_VARIABLES;
use crate::os::environment::Environment;
use crate::os::processes::{self, Signal};
use crate::os::streams;
use crate::progress::{CANCELLATION_POLL, Progress, refuse_cancelled};
use crate::refusal::refusal;
use crate::store::input::Limit;

/// With these, the output would be for a terminal, or would have the token in it.
const UNWANTED: [&str; 5] =
    ["GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG", "GLAB_DEBUG_HTTP"];

const ALLOW_COLOURS: &str = "--allow-escape-sequences";

/// `gh`'s exit status when it has no login.
const NO_LOGIN: i32 = 4;

pub struct Tool {
    pub name: &'static str,
    pub forge: &'static str,
    pub home_page: &'static str,
}

pub struct Program<'a> {
    name: &'static str,
    path: PathBuf,
    /// The caller's.
    folder: PathBuf,
    environment: Environment,
    progress: &'a dyn Progress,
}

/// A [`Program`], for one host.
pub struct ProgramApi<'a> {
    pub program: Program<'a>,
    pub host: String,
}

impl<'a> Program<'a> {
    /// It gets the caller's variables, less those that are `withheld`.
    pub fn find(tool: &Tool, withheld: &[&str], context: &Context<'a>) -> Result<Self> {
        let &Tool { name, forge, home_page } = tool;
        let path = context.which(name).with_context(|| {
            refusal!("pull requests need {forge}'s `{name}`, which is not on your PATH")
                .hint(format!("install it from {home_page}, and run `{name} auth login`"))
        })?;
        let left_out = [&UNWANTED, REPOSITORY_VARIABLES, withheld].concat();
        let mut environment = context.environment.without(|name| left_out.contains(&name));
        // Else each call might ask another host for a newer version.
        environment.set("GH_NO_UPDATE_NOTIFIER", "1").set("GLAB_CHECK_UPDATE", "false");
        environment.set("GLAB_SEND_TELEMETRY", "false");
        let folder = context.folder().unwrap_or(Path::new("/")).to_owned();
        Ok(Self { name, path, folder, environment, progress: context.progress })
    }

    pub fn run(
        &self,
        args: impl IntoIterator<Item: AsRef<OsStr>>,
        input: &[u8],
        folder: &Path,
    ) -> Result<Output> {
        let mut command = Command::new(&self.path);
        self.environment.give_to(&mut command).args(args).current_dir(folder);
        command.stdin(streams::input(input)?).stdout(Stdio::piped()).stderr(Stdio::piped());
        let child = command.spawn().with_context(|| format!("cannot run {}", self.name))?;
        let (pid, start, (sender, ended)) = (child.id(), Instant::now(), mpsc::channel());
        thread::spawn(move || drop(sender.send(output_of(child))));
        loop {
            if let Ok(output) = ended.recv_timeout(CANCELLATION_POLL) {
                return output;
            }
            if self.progress.is_cancelled() || start.elapsed() > TIMEOUT {
                processes::signal(pid, Signal::SIGKILL);
                refuse_cancelled(self.progress)?;
                bail!(Trouble::Unreachable("it has not answered for a minute".into()));
            }
        }
    }
}

/// As [`Child::wait_with_output`], with a limit on stdout, and only the end of stderr.
fn output_of(mut child: Child) -> Result<Output> {
    let (stdout, mut stderr) =
        child.stdout.take().zip(child.stderr.take()).expect("both are piped");
    let mut said = Tail::default();
    let stdout = thread::scope(|scope| {
        scope.spawn(|| io::copy(&mut stderr, &mut said));
        Limit::REPLY.read("the reply", stdout)
    });
    let status = child.wait()?;
    Ok(Output { status, stdout: stdout?, stderr: said.text().into() })
}

impl Transport for ProgramApi<'_> {
    fn send(&self, request: &Request) -> Result<Reply> {
        let mut args = vec![
            "api".to_owned(),
            "--include".to_owned(),
            format!("--hostname={}", self.host),
            format!("--method={}", request.method),
        ];
        args.extend(request.unless_tag.map(|tag| format!("--header=If-None-Match: {tag}")));
        if request.body.is_some() {
            args.extend(["--header=Content-Type: application/json", "--input=-"].map(Into::into));
        }
        args.push(request.path.to_owned());
        let input = request.body.as_deref().unwrap_or_default().as_bytes();
        let mut output = self.program.run(&args, input, &self.program.folder)?;
        // A newer `gh` holds back a log with colours in it, and an older one has no such flag.
        if request.method == Method::GET && complaint(&output).contains(ALLOW_COLOURS) {
            args.push(ALLOW_COLOURS.to_owned());
            output = self.program.run(&args, input, &self.program.folder)?;
        }
        // It also fails if the body was cut off.
        let is_whole = |reply: &Reply| output.status.success() || !reply.status().is_success();
        parse(&output.stdout).filter(is_whole).ok_or_else(|| {
            let said = complaint(&output);
            let lacks_login = output.status.code() == Some(NO_LOGIN) || said.contains("auth login");
            if lacks_login { Trouble::Login(said) } else { Trouble::Unreachable(said) }.into()
        })
    }

    fn login_hint(&self) -> String {
        format!("`{} auth login --hostname {}` logs in", self.program.name, self.host)
    }
}

/// Its stderr, on one line.
pub fn complaint(output: &Output) -> String {
    let said = String::from_utf8_lossy(&output.stderr);
    let words = said.split_whitespace().skip_while(|word| *word == "ERROR");
    excerpt::start(&words.collect::<Vec<_>>().join(" "), 500)
}

/// What `--include` prints. Its first line may name HTTP/2, which no parser of HTTP/1 takes.
fn parse(printed: &[u8]) -> Option<Reply> {
    let (first, rest) = printed.split_at(printed.iter().position(|&byte| byte == b'\n')? + 1);
    let status = str::from_utf8(first).ok()?.strip_prefix("HTTP/")?.split_whitespace().nth(1)?;
    let mut room = [httparse::EMPTY_HEADER; 200];
    let httparse::Status::Complete((length, headers)) =
        httparse::parse_headers(rest, &mut room).ok()?
    else {
        return None;
    };
    let reply = http::Response::builder().status(status);
    let reply = headers.iter().fold(reply, |reply, it| reply.header(it.name, it.value));
    reply.body(rest[length..].to_vec()).ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fuzz::{config, jumble};
    use crate::progress::Unheard;

    const PIECES: &[&str] = &["HTTP/2.0 ", "404 ", "\n", "\r\n", "Etag: ", ":", "é", "\0", "{}"];

    #[test]
    fn much_on_stderr_does_not_hold_the_answer_up() {
        let program = Program {
            name: "sh",
            path: "/bin/sh".into(),
            folder: "/".into(),
            environment: Environment::default(),
            progress: &Unheard,
        };
        let script = "printf %1000000s warning >&2; echo answer";
        let output = program.run(["-c", script], b"", &program.folder).unwrap();
        assert_eq!(output.stdout, b"answer\n");
        assert_eq!(complaint(&output), "warning");
        assert!(output.stderr.len() < 1_000_000);
    }

    proptest! {
        #![proptest_config(config())]

        #[test]
        fn a_body_is_never_taken_for_a_status_or_a_header(body in jumble(PIECES)) {
            let printed = format!("HTTP/2.0 200 OK\nEtag: W/\"a\"\r\n\r\n{body}");
            let reply = parse(printed.as_bytes()).unwrap();
            prop_assert_eq!((reply.status().as_u16(), reply.headers().len()), (200, 1));
            prop_assert_eq!(reply.body(), body.as_bytes());
            prop_assert!(parse(body.as_bytes()).is_none() || body.starts_with("HTTP/"));
        }
    }
}
