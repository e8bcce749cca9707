//! A view that is kept up to date.

use anyhow::Result;
use console::Term;

use super::{Text, Ui};

pub struct Screen<'ui> {
    pub(super) ui: &'ui Ui,
    pub(super) shown: String,
}

impl Screen<'_> {
    /// On a terminal, draws `view` over the last. Anywhere else, prints it if it has changed.
    pub fn show(&mut self, view: &Text) -> Result<()> {
        let rendered = view.render(console::colors_enabled());
        if rendered == self.shown {
            return Ok(());
        }
        let frame = match Term::stdout().size_checked() {
            // Each line erases what is right of it, and the last all below, so nothing flickers.
            Some((rows, _)) => {
                let lines: Vec<_> =
                    rendered.lines().take(usize::from(rows).saturating_sub(1)).collect();
                format!("\x1b[H{}\x1b[J\n", lines.join("\x1b[K\n"))
            }
            None => format!("{rendered}\n\n"),
        };
        self.shown = rendered;
        self.ui.write(frame.as_bytes())
    }
}
