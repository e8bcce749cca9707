//! The flags that choose a soldier's harness, model and machine.

use crate::cli::arguments::HarnessParser;
use crate::project::models::ProfileOverrides;
use crate::project::{HarnessName, MachineName};

#[derive(clap::Args)]
pub struct ProfileFlags {
    /// A profile from `vx models`
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,

    /// The agent CLI, or one of your own `agents`; `shell` runs the prompt as a script
    #[arg(long, value_parser = HarnessParser)]
    pub harness: Option<HarnessName>,

    /// The model, by the harness's name for it
    #[arg(long)]
    pub model: Option<String>,

    /// How hard the model thinks, by the harness's name for it
    #[arg(long)]
    pub effort: Option<String>,

    /// One of `vx machine list` to work on, or `local`
    #[arg(long, value_name = "NAME")]
    pub machine: Option<MachineName>,
}

impl ProfileFlags {
    pub fn overrides(&self) -> ProfileOverrides {
        ProfileOverrides {
            harness: self.harness,
            model: self.model.clone(),
            effort: self.effort.clone(),
            machine: self.machine.clone(),
            when: None,
        }
    }
}
