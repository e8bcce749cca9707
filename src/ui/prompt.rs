//! Questions on the terminal. They go to stderr, so they work while stdout is piped.

use std::io::{self, ErrorKind, IsTerminal};
use std::sync::Arc;

use anyhow::Result;
use console::Term;
use dialoguer::theme::ColorfulTheme;
use dialoguer::{MultiSelect, Select};
use signal_hook::consts::SIGINT;

use super::{Text, Ui};

/// A person at a terminal. Each question gives `None` if they press Esc or Ctrl-C.
pub struct Prompt(());

impl Ui {
    /// The way to ask, if anybody is there to answer.
    #[expect(clippy::unused_self, reason = "whoever asks must have been given the Ui")]
    pub fn prompt(&self) -> Option<Prompt> {
        (io::stdin().is_terminal() && io::stderr().is_terminal()).then_some(Prompt(()))
    }
}

#[expect(clippy::unused_self, reason = "whoever asks must have found a terminal")]
impl Prompt {
    pub fn one_of<T: Copy>(&self, question: &str, answers: &[(&str, T)]) -> Result<Option<T>> {
        let theme = ColorfulTheme::default();
        let menu = Select::with_theme(&theme).with_prompt(question).default(0);
        let chosen = ask(|| menu.items(answers.iter().map(|(label, _)| label)).interact_opt())?;
        Ok(chosen.map(|at| answers[at].1))
    }

    /// The positions of the items that are left ticked. All are ticked at first.
    pub fn some_of(&self, question: &str, items: &[Text]) -> Result<Option<Vec<usize>>> {
        let items = items.iter().map(|item| (item.clip(usize::MAX).render(false), true));
        // In the plain theme, since the other shows ticks and the cursor by colour alone.
        let menu = MultiSelect::new().with_prompt(question).report(false);
        ask(|| menu.items_checked(items).interact_opt())
    }
}

/// Catches Ctrl-C, which would otherwise leave the cursor hidden.
fn ask<T>(question: impl FnOnce() -> dialoguer::Result<Option<T>>) -> Result<Option<T>> {
    signal_hook::flag::register(SIGINT, Arc::default())?;
    let answer = question();
    Term::stderr().show_cursor()?;
    match answer {
        Err(dialoguer::Error::IO(error)) if error.kind() == ErrorKind::Interrupted => Ok(None),
        answer => Ok(answer?),
    }
}
