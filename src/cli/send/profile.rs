//! The flags that choose a soldier's harness and model.

use crate::cli::arguments::HarnessParser;
use crate::project::HarnessName;
use crate::project::models::ProfileOverrides;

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
}

impl ProfileFlags {
    pub fn overrides(&self) -> ProfileOverrides {
        ProfileOverrides {
            harness: self.harness,
            model: self.model.clone(),
            effort: self.effort.clone(),
            when: None,
        }
    }
}
