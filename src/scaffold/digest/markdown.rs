//! Markdown without its formatting, which is the HTML that it stands for.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TextMergeStream, html};

use super::{Syntax, single_spaced};

pub fn unformatted(text: &str) -> String {
    // The parser would miss front matter that begins with a blank line, as Biome leaves it.
    let parts = text.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---\n"));
    let (front_matter, body) = parts.unwrap_or(("", text));
    let parser = Parser::new_ext(body, Options::ENABLE_TABLES);
    // The definition of a link is not rendered, but somebody wrote it.
    let mut page = format!("{front_matter} {}", parser.reference_definitions().iter().count());

    let mut fence = None;
    let events = TextMergeStream::new(parser).map(|event| match (&event, fence.take()) {
        (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))), _) => {
            fence = Some(Syntax::named(language));
            event
        }
        (Event::Text(code), Some(syntax)) => Event::Text(syntax.digest(code.as_bytes()).into()),
        _ => event,
    });
    html::push_html(&mut page, events);
    single_spaced(&page)
}
