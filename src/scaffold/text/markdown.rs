//! Finding the code in a Markdown file, where a marker or an import does not count.

use std::ops::Range;

use anyhow::{Result, bail};
use pulldown_cmark::{Event, Parser, Tag};

use super::Source;
use crate::refusal::refusal;

/// The code blocks and code spans of a file, in order.
pub struct Code(Vec<Range<usize>>);

impl Code {
    pub fn of(source: &Source) -> Self {
        let is_code =
            |event: &Event| matches!(event, Event::Start(Tag::CodeBlock(_)) | Event::Code(_));
        // A lone CR ends a line in Markdown too, but the parser misses it around a fence.
        let text = source.ascii().replace("\r\n", " \n").replace('\r', "\n");
        let events = Parser::new(&text).into_offset_iter();
        Self(events.filter(|(event, _)| is_code(event)).map(|(_, span)| span).collect())
    }

    /// The start of the code that holds `offset`.
    pub fn around(&self, offset: usize) -> Option<usize> {
        let next = self.0.get(self.0.partition_point(|span| span.end <= offset))?;
        next.contains(&offset).then_some(next.start)
    }
}

impl Source {
    /// As [`append`](Self::append), unless the lines would fall into a code fence.
    pub fn append_prose(&mut self, lines: &str) -> Result<()> {
        self.append(lines);
        if let Some(fence) = Code::of(self).around(self.ascii().trim_end().len() - 1) {
            bail!(
                refusal!("the code fence on line {} is never closed", self.line_number(fence))
                    .hint("close it, then run this again")
            );
        }
        Ok(())
    }
}
