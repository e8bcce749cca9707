use std::io;

use anyhow::Result;

use crate::cli::Exit;
use crate::forum;
use crate::ui::Ui;

pub(super) fn run(ui: &Ui) -> Result<Exit> {
    // With nobody to read it, the work still goes on.
    forum::serve_order(io::stdin().lock(), |report| drop(ui.data(report)))?;
    Ok(Exit::Done)
}
