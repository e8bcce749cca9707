use std::env;
use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use anyhow::Result;

use crate::cli::Exit;
use crate::exec::End;
use crate::git::export_private_git;
use crate::ops::confine::{Request, confine, confine_offline};
use crate::os::environment::Environment;
use crate::project::HarnessName;
use crate::sandbox::{inner, probe};
use crate::store::input::Limit;
use crate::ui::Ui;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Internal: run a command in a camp's sandbox
    #[command(hide = true)]
    Confine {
        #[arg(long)]
        offline: bool,
        #[arg(long)]
        harness: Option<HarnessName>,
        camp: PathBuf,
        #[arg(last = true, required = true)]
        command: Vec<OsString>,
    },
    /// Internal: be the first process in a sandbox
    #[command(hide = true)]
    Inside {
        listener: i32,
        ports: Vec<u16>,
        #[arg(last = true, required = true)]
        command: Vec<OsString>,
    },
    /// Internal: print what a sandbox's git directory has gained
    #[command(hide = true)]
    ExportGit { git_dir: PathBuf },
    /// Internal: lay decoys out, and try them from a sandbox
    #[command(hide = true)]
    ProbeSandbox,
    /// Internal: try those decoys
    #[command(hide = true)]
    TryDecoys { root: PathBuf, port: u16, outside: i32 },
}

impl Command {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let own = &Environment::of_process();
        match self {
            Self::Confine { offline, harness, camp, command } => {
                // With a relative entry on `PATH`, a program would be looked for in the camp.
                env::set_current_dir("/")?;
                let request = Request { camp, harness, command };
                let run = if offline { confine_offline } else { confine };
                run(own, &request)?.end_this_process()
            }
            Self::Inside { listener, ports, command } => {
                inner::run(listener, &ports, &command, (&env::current_dir()?, own))?
            }
            Self::ExportGit { git_dir } => {
                export_private_git(&git_dir, &Limit::MESSAGE.read("the request", io::stdin())?)?
            }
            Self::ProbeSandbox => {
                return Ok(Exit::done_if(probe::lay_out_and_run(own)? == End::Exited(0)));
            }
            Self::TryDecoys { root, port, outside } => {
                ui.data(probe::try_inside(&root, port, outside, own).as_bytes())?
            }
        }
        Ok(Exit::Done)
    }
}
