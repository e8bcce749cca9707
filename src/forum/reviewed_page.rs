//! The page under review, and the files that it may read.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use maud::html;

use super::{markdown, pages};
use crate::refusal::refusal;
use crate::store::input;

enum Format {
    Html,
    Markdown,
}

fn format(path: &Path) -> Option<Format> {
    match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
        "html" | "htm" => Some(Format::Html),
        "md" | "markdown" => Some(Format::Markdown),
        _ => None,
    }
}

pub fn is_page(path: &Path) -> bool {
    format(path).is_some()
}

/// The file as HTML.
pub fn html(path: &Path) -> Result<String> {
    let name = path.display().to_string();
    let Some(format) = format(path).filter(|_| path.is_file() || !path.exists()) else {
        bail!(refusal!("{name} is not a page").hint("give an .html or an .md file"))
    };
    let text =
        input::decode(&name, &input::bytes(path)?.with_context(|| format!("{name} is gone"))?)?;
    Ok(match format {
        Format::Html => text,
        Format::Markdown => {
            let title = path.file_name().unwrap_or_default().to_string_lossy();
            pages::document(&title, None, &html! { main { (markdown::render_page(&text)) } })
        }
    })
}

/// Puts `script` before all of the page's own, but after its doctype, which must come first.
pub fn with_script(page: &str, script: &str) -> String {
    let mut rest = page.trim_start();
    while let Some(end) = [("<!--", "-->"), ("<!", ">"), ("<?", ">")]
        .iter()
        .find(|(open, _)| rest.starts_with(open))
        .and_then(|(_, close)| Some(rest.find(close)? + close.len()))
    {
        rest = rest[end..].trim_start();
    }
    let prologue = &page[..page.len() - rest.len()];
    format!("{prologue}{}{rest}", html! { script src=(script) {} }.0)
}

/// The file that `page` asks for as `asked`: itself, or a visible file in its folder or below.
pub fn resolve(page: &Path, asked: &Path) -> Result<PathBuf> {
    let folder = page.parent().context("the page has no folder")?;
    let is_allowed = |path: &Path| {
        let is_visible = |part| matches!(part, Component::Normal(name) if !name.as_encoded_bytes().starts_with(b"."));
        Some(path.as_os_str()) == page.file_name() || path.components().all(is_visible)
    };
    ensure!(is_allowed(asked), "a page may read only the visible files in its own folder");
    let named = folder.join(asked);
    // One that is missing is still watched, since the agent may be about to write it.
    let Ok(real) = named.canonicalize() else { return Ok(named) };
    ensure!(real.strip_prefix(folder).is_ok_and(is_allowed), "that link leaves the page's folder");
    Ok(named)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_script_comes_first_but_for_the_doctype() {
        for (before, after) in [
            ("", "<p>a"),
            ("<!DOCTYPE html>\r\n", "<html><script>own</script>"),
            ("<?xml version='1.0'?><!-- a > b -->\n<!doctype html>", "é"),
            ("", "<!-- never closed"),
        ] {
            let expected = format!(r#"{before}<script src="s.js"></script>{after}"#);
            assert_eq!(with_script(&format!("{before}{after}"), "s.js"), expected);
        }
    }
}
