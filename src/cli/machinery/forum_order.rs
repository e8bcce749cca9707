use std::io;

use anyhow::Result;

use crate::cli::Exit;
use crate::forum;
use crate::os::environment::Environment;
use crate::ui::Ui;

pub(super) fn run(ui: &Ui) -> Result<Exit> {
    // With nobody to read it, the work still goes on.
    forum::serve_order(io::stdin().lock(), Environment::of_process(), |report| {
        drop(ui.data(report))
    })?;
    Ok(Exit::Done)
}
