//! Columns that fit the terminal. One that is empty, heading and all, takes no room.

use super::{Text, Tone, terminal_width};

const GAP: usize = 2;
const MIN_WIDTH: usize = 8;

pub struct Table<const N: usize> {
    rows: Vec<[Text; N]>,
    flexible: &'static [usize],
}

impl<const N: usize> Table<N> {
    pub fn new(headings: [&str; N]) -> Self {
        Self { rows: vec![headings.map(|heading| Tone::Faint.paint(heading))], flexible: &[] }
    }

    /// The columns that may be cut on a narrow terminal, the most expendable first.
    pub fn flexible(self, columns: &'static [usize]) -> Self {
        Self { flexible: columns, ..self }
    }

    pub fn row(&mut self, cells: [Text; N]) {
        self.rows.push(cells);
    }

    /// Whether the terminal has room for it with nothing cut.
    pub fn fits(&self) -> bool {
        Self::excess(self.widths(), terminal_width()) == 0
    }

    fn widths(&self) -> [usize; N] {
        std::array::from_fn(|column| {
            self.rows.iter().map(|row| row[column].width()).max().unwrap_or(0)
        })
    }

    fn excess(widths: [usize; N], available: Option<usize>) -> usize {
        let used = widths.iter().filter(|width| **width > 0);
        let wanted = used.map(|width| width + GAP).sum::<usize>().saturating_sub(GAP);
        available.map_or(0, |available| wanted.saturating_sub(available))
    }

    fn layout(&self, available: Option<usize>) -> Text {
        let mut widths = self.widths();
        let mut excess = Self::excess(widths, available);
        for &column in self.flexible {
            let cut = excess.min(widths[column].saturating_sub(MIN_WIDTH));
            widths[column] -= cut;
            excess -= cut;
        }

        let mut text = Text::default();
        for (index, row) in self.rows.iter().enumerate() {
            if index > 0 {
                text += "\n";
            }
            // Padding is written only before a later cell, so that no line ends in spaces.
            let mut padding = 0;
            for (cell, width) in row.iter().zip(widths).filter(|(_, width)| *width > 0) {
                let cell = cell.clip(width);
                let used = cell.width();
                if used > 0 {
                    text += Text::from(" ".repeat(std::mem::take(&mut padding))) + cell;
                }
                padding += width.saturating_sub(used) + GAP;
            }
        }
        text
    }
}

impl<const N: usize> From<Table<N>> for Text {
    fn from(table: Table<N>) -> Self {
        table.layout(terminal_width())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_narrow_terminal_cuts_only_the_flexible_column() {
        let mut table = Table::new(["NAME", "WHY", "NEXT"]).flexible(&[1]);
        table.row(["日本語".into(), "a rather\nlong reason".into(), "vx land".into()]);
        table.row(["b".into(), "short".into(), "".into()]);
        assert_eq!(
            table.layout(Some(28)).render(false),
            "NAME    WHY          NEXT\n日本語  a rather l…  vx land\nb       short"
        );
    }
}
