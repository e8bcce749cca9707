//! `VX_LOG=debug`: each git run, lock wait and transition, on stderr.

use std::{env, io, process};

use tracing::level_filters::LevelFilter;

use crate::os::variable;
use crate::ui::Ui;

pub fn start(ui: &Ui) {
    let Some(value) = env::var(variable::LOG).ok().filter(|value| !value.is_empty()) else {
        return;
    };
    let Ok(level) = value.parse::<LevelFilter>() else {
        return ui.warn(format!(
            "{} is {value:?}, and only `debug` or `off` means anything",
            variable::LOG
        ));
    };
    let log = tracing_subscriber::fmt().with_max_level(level).with_target(false);
    log.with_writer(io::stderr).log_internal_errors(false).init();
    tracing::debug!(pid = process::id(), version = env!("CARGO_PKG_VERSION"), "vx has started");
}
