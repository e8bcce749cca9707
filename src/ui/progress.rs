//! The two ways to show an operation's progress.

use std::sync::Once;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use jiff::ZonedDateTime;

use super::{Text, Ui};
use crate::progress::Progress;

/// Progress on a terminal. Anywhere else, only warnings and waits show.
pub struct Spinner<'ui> {
    ui: &'ui Ui,
    bar: ProgressBar,
    ticking: Once,
}

impl<'ui> Spinner<'ui> {
    pub(super) fn new(ui: &'ui Ui) -> Self {
        let target =
            if ui.quiet { ProgressDrawTarget::hidden() } else { ProgressDrawTarget::stderr() };
        Self { ui, bar: ProgressBar::with_draw_target(None, target), ticking: Once::new() }
    }

    /// Clears the line while `print` writes something that is to stay.
    pub fn suspend<T>(&self, print: impl FnOnce() -> T) -> T {
        self.bar.suspend(print)
    }

    fn show(&self, template: &str) {
        self.bar.set_style(ProgressStyle::with_template(template).expect("the template is valid"));
    }
}

impl Progress for Spinner<'_> {
    fn step(&self, what: &str) {
        if self.bar.is_hidden() {
            return;
        }
        self.show("{spinner:.cyan} {wide_msg} {elapsed:.dim}");
        self.bar.unset_length();
        self.bar.set_message(Text::from(what).clip(usize::MAX).render(false));
        self.ticking.call_once(|| self.bar.enable_steady_tick(Duration::from_millis(80)));
    }

    fn count(&self, done: u64, total: u64) {
        if self.bar.length().is_none() {
            self.show("{spinner:.cyan} {msg} {wide_bar:.cyan/dim} {human_pos}/{human_len}");
        }
        self.bar.set_length(total);
        self.bar.set_position(done);
    }

    fn held_up(&self, what: &str) {
        if self.bar.is_hidden() {
            self.ui.say(what);
        }
    }

    fn warn(&self, warning: &str) {
        self.suspend(|| self.ui.warn(warning));
    }

    fn warn_of(&self, error: &anyhow::Error) {
        self.suspend(|| self.ui.warn_of(error));
    }
}

impl Drop for Spinner<'_> {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

/// Progress as dated lines on stderr, for a process whose stderr is its log.
pub struct ProgressLog<'ui>(pub(super) &'ui Ui);

impl Progress for ProgressLog<'_> {
    fn step(&self, what: &str) {
        self.0.say(format!("{} {what}", ZonedDateTime::now().strftime("%F %T")));
    }

    fn warn(&self, warning: &str) {
        self.step(&format!("warning: {warning}"));
    }
}
