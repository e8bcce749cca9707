use anyhow::Result;

use crate::cli::Exit;
use crate::context::Context;
use crate::ops::restack::restack;
use crate::progress::Unheard;
use crate::store::ProjectKey;

/// Internal: move the children in a project's stacks onto their parents
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {
    project: ProjectKey,
}

impl Args {
    pub(super) fn run(self) -> Result<Exit> {
        restack(&Context::of_process(&Unheard)?, &self.project).map(|()| Exit::Done)
    }
}
