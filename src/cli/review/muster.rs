use anyhow::Result;

use super::opening::Opening;
use crate::cli::Exit;
use crate::cli::help::examples;
use crate::forum::Subject;
use crate::forum::pages::muster;
use crate::project::Project;
use crate::task::refuse_soldier;
use crate::ui::Ui;

/// Show the board of all tasks in the browser
///
/// It stays current while it is open. Its buttons queue instructions for the commander, and Send
/// delivers them.
#[derive(clap::Args)]
#[command(after_help = examples(&["vx muster", "vx muster --no-open"]))]
pub struct Args {
    #[command(flatten)]
    opening: Opening,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let project = Project::current()?;
        refuse_soldier(&project.home, "muster")?;
        self.opening.own_page(ui, &project, Subject::Muster, &muster::write(&project)?)
    }
}
