use std::io;

use anyhow::Result;

use crate::cli::Exit;
use crate::forum;
use crate::os::environment::Environment;
use crate::ui::Ui;

pub(super) fn run(ui: &Ui) -> Result<Exit> {
    forum::serve_order(io::stdin().lock(), Environment::of_process(), &|line| ui.data(line))?;
    Ok(Exit::Done)
}
