//! Progress as dated lines on stderr, for a process whose stderr is its log.

use jiff::ZonedDateTime;

use super::Ui;
use crate::progress::Progress;

pub struct ProgressLog<'ui>(pub(super) &'ui Ui);

impl Progress for ProgressLog<'_> {
    fn step(&self, what: &str) {
        self.0.say(format!("{} {what}", ZonedDateTime::now().strftime("%F %T")));
    }

    fn warn(&self, warning: &str) {
        self.step(&format!("warning: {warning}"));
    }
}
