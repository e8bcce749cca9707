use std::io::{BufRead, BufReader, Read};
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::json;

use crate::cli::Exit;
use crate::cli::help::examples;
use crate::os::watch::Watch;
use crate::project::Project;
use crate::task::Target;
use crate::task::lifecycle::stop;
use crate::task::storage::log::{Log, Reader};
use crate::ui::Ui;

/// Show what a soldier said and did
#[derive(clap::Args)]
#[command(after_help = examples(&["vx log fix-login", "vx log fix-login --follow"]))]
pub struct Args {
    /// The task's name, its id, or the start of its id
    task: String,

    /// Keep printing until the task has settled
    #[arg(short, long)]
    follow: bool,

    /// Print JSON
    #[arg(long, conflicts_with = "follow")]
    json: bool,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let target = Target::find(&Project::current()?, &self.task)?;
        let (records, id) = (target.records(), target.task.id);
        let run = records.store.run(id);
        let mut log = BufReader::new(Log::of(run.clone()).reader()?);
        if self.json {
            let mut bytes = Vec::new();
            log.read_to_end(&mut bytes).context("cannot read the log")?;
            ui.json(&json!({ "id": id, "log": String::from_utf8_lossy(&bytes) }))?;
            return Ok(Exit::Done);
        }
        if self.follow {
            let mut watch = Watch::new();
            watch.add(run.path());
            watch.add(&records.store.tasks());
            while stop::refresh(&records, records.get(id)?)?.status().is_active() {
                print_new(ui, &mut log)?;
                watch.wait(Duration::from_secs(1));
            }
        }
        print_new(ui, &mut log)?;
        Ok(Exit::Done)
    }
}

/// Prints whole lines where it can, so that a colour code is not cut in two before it is dropped.
fn print_new(ui: &Ui, log: &mut BufReader<Reader>) -> Result<()> {
    const PIECE: u64 = 64 << 10;
    loop {
        let mut piece = Vec::new();
        log.take(PIECE).read_to_end(&mut piece).context("cannot read the log")?;
        log.take(PIECE).read_until(b'\n', &mut piece).context("cannot read the log")?;
        if piece.is_empty() {
            return Ok(());
        }
        ui.stream(&*console::strip_ansi_codes(&String::from_utf8_lossy(&piece)))?;
    }
}
