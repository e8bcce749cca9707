//! Markdown as HTML that can do nothing: markup stays text, and nothing is fetched.

use maud::{Markup, PreEscaped};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd, html};

pub fn render(markdown: &str) -> Markup {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut links_kept = Vec::new();
    let events = Parser::new_ext(markdown, options).filter_map(|event| match event {
        Event::Html(markup) | Event::InlineHtml(markup) => Some(Event::Text(markup)),
        Event::Start(Tag::HtmlBlock) => Some(Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))),
        Event::End(TagEnd::HtmlBlock) => Some(Event::End(TagEnd::CodeBlock)),
        Event::Start(
            Tag::Link { link_type, dest_url, title, id }
            | Tag::Image { link_type, dest_url, title, id },
        ) => {
            let is_kept =
                ["https://", "http://", "mailto:"].iter().any(|it| dest_url.starts_with(it));
            links_kept.push(is_kept);
            is_kept.then_some(Event::Start(Tag::Link { link_type, dest_url, title, id }))
        }
        Event::End(TagEnd::Link | TagEnd::Image) => {
            links_kept.pop()?.then_some(Event::End(TagEnd::Link))
        }
        other => Some(other),
    });
    let mut rendered = String::new();
    html::push_html(&mut rendered, events);
    PreEscaped(rendered)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_stays_text_and_only_plain_links_are_kept() {
        for (markdown, expected) in [
            ("**a** <b onclick=x>", "<p><strong>a</strong> &lt;b onclick=x&gt;</p>"),
            ("<script>x</script>", "<pre><code>&lt;script&gt;x&lt;/script&gt;</code></pre>"),
            ("[a](javascript:x) [b](../end) <JavaScript:x>", "<p>a b JavaScript:x</p>"),
            (
                "![a](https://example.com/a.png)",
                r#"<p><a href="https://example.com/a.png">a</a></p>"#,
            ),
            ("[![a](data:x)](http://example.com)", r#"<p><a href="http://example.com">a</a></p>"#),
        ] {
            assert_eq!(render(markdown).0.trim(), expected);
        }
    }
}
