//! Markdown as HTML that can do nothing: markup stays text, and nothing is fetched from elsewhere.

use maud::{Markup, PreEscaped};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd, html};

/// For a reply or a report, which has no files beside it.
pub fn render(markdown: &str) -> Markup {
    convert(markdown, |_| false)
}

/// For a page, whose images and links may lead to the files in its folder.
pub fn render_page(markdown: &str) -> Markup {
    convert(markdown, |url| !url.contains([':', '\\']) && !url.starts_with('/'))
}

fn convert(markdown: &str, is_beside: fn(&str) -> bool) -> Markup {
    let mut options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    // Further down, the words between two rules are no front matter.
    options.set(Options::ENABLE_YAML_STYLE_METADATA_BLOCKS, markdown.starts_with("---"));
    let mut ends = Vec::new();
    let events = Parser::new_ext(markdown, options).filter_map(|event| match event {
        Event::Html(markup) | Event::InlineHtml(markup) => Some(Event::Text(markup)),
        Event::Start(Tag::HtmlBlock | Tag::MetadataBlock(_)) => {
            Some(Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)))
        }
        Event::End(TagEnd::HtmlBlock | TagEnd::MetadataBlock(_)) => {
            Some(Event::End(TagEnd::CodeBlock))
        }
        Event::Start(tag @ (Tag::Link { .. } | Tag::Image { .. })) => {
            let kept = kept_link(tag, is_beside);
            ends.push(kept.as_ref().map(Tag::to_end));
            kept.map(Event::Start)
        }
        Event::End(TagEnd::Link | TagEnd::Image) => ends.pop()?.map(Event::End),
        other => Some(other),
    });
    let mut rendered = String::new();
    html::push_html(&mut rendered, events);
    PreEscaped(rendered)
}

/// An image on the web becomes a link.
fn kept_link(tag: Tag<'_>, is_beside: fn(&str) -> bool) -> Option<Tag<'_>> {
    let (Tag::Link { link_type, dest_url, title, id }
    | Tag::Image { link_type, dest_url, title, id }) = tag.clone()
    else {
        return None;
    };
    if ["https://", "http://", "mailto:"].iter().any(|it| dest_url.starts_with(it)) {
        Some(Tag::Link { link_type, dest_url, title, id })
    } else {
        is_beside(&dest_url).then_some(tag)
    }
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
