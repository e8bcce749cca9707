//! `AGENTS.md` and `CLAUDE.md`: which of them gets the block, and how Claude Code comes to read it.

use std::path::Path;

use anyhow::Result;

use super::block::{Block, Language, Markers, State};
use crate::scaffold::planner::{PartPlan, Planner};
use crate::scaffold::text::{Code, Source};
use crate::scaffold::tree::{Content, follow_links};
use crate::scaffold::{Change, NoticeKind, Owner, Purpose};

const IMPORT: &str = "@AGENTS.md";

pub fn plan(planner: &mut Planner, language: Option<Language>) {
    let tree = planner.tree;
    let (agents, claude) = (tree.agents_md(), tree.claude_md());
    let are_one_file = follow_links(&agents) == follow_links(&claude);
    let [in_agents, in_claude] =
        [&agents, &claude].map(|path| Source::new(tree.read(path).ok()?.bytes()).ok());
    let has_markers = |source: &Option<Source>| {
        source.as_ref().is_some_and(|source| !Markers::of(source).are_absent())
    };

    if planner.purpose == Purpose::Uninstall {
        planner.plan_part(agents, Owner::User, false, |part| part.edit(uninstall));
        if !are_one_file {
            planner.plan_part(claude, Owner::User, false, |part| part.edit(uninstall));
        }
        return;
    }

    let own_text = [&in_agents, &in_claude].into_iter().flatten().flat_map(Source::to_bytes);
    let own_text: Vec<_> = own_text.collect();
    let edit_block = |part: &mut PartPlan| {
        part.edit(|part, source| add_or_update_block(part, source, language, &own_text))
    };
    if has_markers(&in_agents) || (agents.exists() && !has_markers(&in_claude)) {
        planner.plan_part(agents, Owner::User, true, edit_block);
        if !are_one_file && in_agents.is_some() {
            planner.plan_part(claude, Owner::User, true, |part| part.edit(import));
        }
    } else {
        planner.plan_part(claude, Owner::User, true, edit_block);
    }
}

/// Adds the block to the file, or brings it up to date.
fn add_or_update_block(
    part: &mut PartPlan,
    source: &mut Source,
    language: Option<Language>,
    own_text: &[u8],
) -> Result<()> {
    let Markers { block, strays } = Markers::of(source);
    let language = language
        .unwrap_or_else(|| Language::of(block.map_or(own_text, |block| source.slice(block.body))));
    if let Some(first) = strays.first() {
        if part.purpose == Purpose::Init {
            let line = source.line_number(first.start);
            let message = format!("left alone: the vexillum marker on line {line} is out of place");
            part.notice(NoticeKind::Kept, &message, Some("`vx upgrade` repairs the markers"));
            return Ok(());
        }
        part.add_reason("markers repaired");
        let name = part.tree.name_of(&part.path);
        back_up(part, &part.tree.file_backup(&name), source.to_bytes())?;
        for stray in strays.into_iter().rev() {
            source.splice(stray, "");
        }
    }

    let Some(block) = Markers::of(source).block else {
        part.add_reason("the vexillum block");
        part.receipt.digest = Some(language.digest());
        return source.append_prose(&language.block());
    };
    let state = block.state(source, language, part.receipt.digest.as_deref());
    match state {
        State::Current => {}
        State::Stale => part.add_reason("the vexillum block, brought up to date"),
        State::Drifted if part.may_overwrite_edits() => {
            part.add_reason("the edited vexillum block replaced");
            back_up(part, &part.tree.block_backup(), source.slice(block.lines).into())?;
        }
        State::Drifted => return keep_drifted(part, source, &block, language),
        State::Newer => {
            let message = "left alone: a newer vx wrote its block";
            part.notice(NoticeKind::Kept, message, Some("install that vx"));
            return Ok(());
        }
    }
    part.receipt.digest = Some(language.digest());
    if state != State::Current {
        source.splice(block.span, &language.block());
    }
    Ok(())
}

/// The backup gets the original's mode, so that a private file stays private.
fn back_up(part: &mut PartPlan, backup: &Path, bytes: Vec<u8>) -> Result<()> {
    let mode = part.tree.read(&part.path)?.content.and_then(|content| content.mode);
    part.back_up(backup, &Content { bytes, mode }.into_file_set())
}

fn keep_drifted(
    part: &mut PartPlan,
    source: &Source,
    block: &Block,
    language: Language,
) -> Result<()> {
    let mut before = part.tree.read(&part.path)?;
    before.content = Some(Content::new(source.to_bytes()));
    let mut forced = source.clone();
    forced.splice(block.span.clone(), &language.block());

    let line = source.line_number(block.span.start);
    let message = format!("the vexillum block on line {line} was edited, and is left alone");
    let hint = "move your words outside the markers; `vx upgrade --force` backs the block up and \
        replaces it";
    part.notice(NoticeKind::Kept, &message, Some(hint)).forced_change =
        Some(Change::to(before, Some(forced.to_bytes())));
    Ok(())
}

/// Claude Code reads `AGENTS.md` only if `CLAUDE.md` imports it.
fn import(part: &mut PartPlan, source: &mut Source) -> Result<()> {
    let (text, code) = (source.ascii(), Code::of(source));
    let mut mentions = [IMPORT, "@./AGENTS.md"].into_iter().flat_map(|it| text.match_indices(it));
    let imports = mentions.any(|(at, mention)| {
        let neighbours = [text[..at].chars().last(), text[at + mention.len()..].chars().next()];
        code.around(at).is_none() && neighbours.into_iter().flatten().all(char::is_whitespace)
    });
    if !imports {
        part.add_reason("has Claude Code read AGENTS.md");
        part.receipt.added.insert(IMPORT.into());
        source.append_prose(IMPORT)?;
    }
    Ok(())
}

#[expect(clippy::unnecessary_wraps, reason = "it is an edit like the others")]
fn uninstall(part: &mut PartPlan, source: &mut Source) -> Result<()> {
    if part.receipt.added.remove(IMPORT)
        && let Some(line) = source.find_line(IMPORT)
    {
        part.add_reason("the import of AGENTS.md");
        source.cut(line);
    }
    let Markers { block, strays } = Markers::of(source);
    let recorded = part.receipt.digest.take();
    let is_edited = |block: &Block| {
        let state = block.state(source, Language::English, recorded.as_deref());
        !matches!(state, State::Current | State::Stale)
    };
    if !strays.is_empty() || block.as_ref().is_some_and(is_edited) {
        let hint = "delete it by hand if you do not want it";
        part.notice(NoticeKind::Kept, "its vexillum block was edited, and is kept", Some(hint));
    } else if let Some(block) = block {
        part.add_reason("the vexillum block");
        source.cut(block.lines);
    }
    Ok(())
}
