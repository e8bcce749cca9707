//! `AGENTS.md` and `CLAUDE.md`: which of them gets the block, and how Claude Code comes to read it.

use std::path::Path;

use anyhow::Result;

use super::block::{Block, Language, Markers, State};
use crate::scaffold::draft::{Draft, Planner};
use crate::scaffold::text::{Code, Source};
use crate::scaffold::tree::{Content, follow_links};
use crate::scaffold::{Change, NoticeKind, Owner, Purpose};

const IMPORT: &str = "@AGENTS.md";

pub fn consider(planner: &mut Planner, language: Option<Language>) {
    let tree = planner.tree;
    let (agents, claude) = (tree.agents_md(), tree.claude_md());
    let are_one_file = follow_links(&agents) == follow_links(&claude);
    let [in_agents, in_claude] =
        [&agents, &claude].map(|path| Source::new(tree.read(path).ok()?.bytes()).ok());
    let has_markers = |source: &Option<Source>| {
        source.as_ref().is_some_and(|source| !Markers::of(source).are_absent())
    };

    if planner.purpose == Purpose::Uninstall {
        planner.consider(agents, Owner::User, false, |draft| draft.edit(withdraw));
        if !are_one_file {
            planner.consider(claude, Owner::User, false, |draft| draft.edit(withdraw));
        }
        return;
    }

    let own_text = [&in_agents, &in_claude].into_iter().flatten().flat_map(Source::to_bytes);
    let own_text: Vec<_> = own_text.collect();
    let plan =
        |draft: &mut Draft| draft.edit(|draft, source| place(draft, source, language, &own_text));
    if has_markers(&in_agents) || (agents.exists() && !has_markers(&in_claude)) {
        planner.consider(agents, Owner::User, true, plan);
        if !are_one_file && in_agents.is_some() {
            planner.consider(claude, Owner::User, true, |draft| draft.edit(import));
        }
    } else {
        planner.consider(claude, Owner::User, true, plan);
    }
}

/// Brings the file's block into being, or up to date.
fn place(
    draft: &mut Draft,
    source: &mut Source,
    language: Option<Language>,
    own_text: &[u8],
) -> Result<()> {
    let Markers { block, strays } = Markers::of(source);
    let language = language
        .unwrap_or_else(|| Language::of(block.map_or(own_text, |block| source.slice(block.body))));
    if let Some(first) = strays.first() {
        if draft.purpose == Purpose::Init {
            let line = source.line_number(first.start);
            let message = format!("left alone: the vexillum marker on line {line} is out of place");
            draft.notice(NoticeKind::Kept, &message, Some("`vx upgrade` repairs the markers"));
            return Ok(());
        }
        draft.because("markers repaired");
        let name = draft.tree.name_of(&draft.path);
        back_up(draft, &draft.tree.file_backup(&name), source.to_bytes())?;
        for stray in strays.into_iter().rev() {
            source.splice(stray, "");
        }
    }

    let Some(block) = Markers::of(source).block else {
        draft.because("the vexillum block");
        draft.receipt.digest = Some(language.digest());
        return source.append_prose(&language.block());
    };
    let state = block.state(source, language, draft.receipt.digest.as_deref());
    match state {
        State::Current => {}
        State::Stale => draft.because("the vexillum block, brought up to date"),
        State::Drifted if draft.may_overwrite_edits() => {
            draft.because("the edited vexillum block replaced");
            back_up(draft, &draft.tree.block_backup(), source.slice(block.lines).into())?;
        }
        State::Drifted => return keep_drifted(draft, source, &block, language),
        State::Newer => {
            let message = "left alone: a newer vx wrote its block";
            draft.notice(NoticeKind::Kept, message, Some("install that vx"));
            return Ok(());
        }
    }
    draft.receipt.digest = Some(language.digest());
    if state != State::Current {
        source.splice(block.span, &language.block());
    }
    Ok(())
}

/// The backup is no easier to read than the file that it comes from.
fn back_up(draft: &mut Draft, backup: &Path, bytes: Vec<u8>) -> Result<()> {
    let mode = draft.tree.read(&draft.path)?.content.and_then(|content| content.mode);
    draft.back_up(backup, &Content { bytes, mode }.alone())
}

fn keep_drifted(
    draft: &mut Draft,
    source: &Source,
    block: &Block,
    language: Language,
) -> Result<()> {
    let mut before = draft.tree.read(&draft.path)?;
    before.content = Some(Content::new(source.to_bytes()));
    let mut forced = source.clone();
    forced.splice(block.span.clone(), &language.block());

    let line = source.line_number(block.span.start);
    let message = format!("the vexillum block on line {line} was edited, and is left alone");
    let hint = "move your words outside the markers; `vx upgrade --force` backs the block up and \
        replaces it";
    draft.notice(NoticeKind::Kept, &message, Some(hint)).withheld =
        Some(Change::to(before, Some(forced.to_bytes())));
    Ok(())
}

/// Claude Code reads `AGENTS.md` only if `CLAUDE.md` imports it.
fn import(draft: &mut Draft, source: &mut Source) -> Result<()> {
    let (text, code) = (source.ascii(), Code::of(source));
    let mut mentions = [IMPORT, "@./AGENTS.md"].into_iter().flat_map(|it| text.match_indices(it));
    let imports = mentions.any(|(at, mention)| {
        let neighbours = [text[..at].chars().last(), text[at + mention.len()..].chars().next()];
        code.around(at).is_none() && neighbours.into_iter().flatten().all(char::is_whitespace)
    });
    if !imports {
        draft.because("has Claude Code read AGENTS.md");
        draft.receipt.added.insert(IMPORT.into());
        source.append_prose(IMPORT)?;
    }
    Ok(())
}

#[expect(clippy::unnecessary_wraps, reason = "it is an edit like the others")]
fn withdraw(draft: &mut Draft, source: &mut Source) -> Result<()> {
    if draft.receipt.added.remove(IMPORT)
        && let Some(line) = source.find_line(IMPORT)
    {
        draft.because("the import of AGENTS.md");
        source.cut(line);
    }
    let Markers { block, strays } = Markers::of(source);
    let recorded = draft.receipt.digest.take();
    let is_edited = |block: &Block| {
        let state = block.state(source, Language::English, recorded.as_deref());
        !matches!(state, State::Current | State::Stale)
    };
    if !strays.is_empty() || block.as_ref().is_some_and(is_edited) {
        let hint = "delete it by hand if you do not want it";
        draft.notice(NoticeKind::Kept, "its vexillum block was edited, and is kept", Some(hint));
    } else if let Some(block) = block {
        draft.because("the vexillum block");
        source.cut(block.lines);
    }
    Ok(())
}
