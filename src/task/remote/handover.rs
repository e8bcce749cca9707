//! Sending a task to its machine: its record, its settings, and what the camp there lacks.

use std::fs::{self, File};
use std::io::Cursor;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::connection::{Connection, Opened, objects_in};
use super::protocol::{Handover, Request};
use super::work::HomeCamp;
use crate::camp::Pool;
use crate::git::HalfDone;
use crate::os::environment::Environment;
use crate::progress::Progress;
use crate::project::{Project, Settings};
use crate::store::{Checkout, input};
use crate::task::storage::lookup;
use crate::task::{Order, Task};

impl Connection {
    /// Readies the camp there to be as the one here, and begins the task's remote turn if it has one.
    pub fn hand_over(
        &mut self,
        (project, task): (&Project, &Task),
        opened: &Opened,
        caller: &Environment,
        progress: &dyn Progress,
    ) -> Result<()> {
        // The settings travel unparsed, so a fault in them is found here.
        task.settings(&project.home)?;
        let (repo, mut camp) = (&project.repo, HomeCamp::lock(project, task)?);
        if !opened.has_camp {
            camp.finish_arrival(progress)?;
        }
        let (now, agreement) = (camp.state()?, camp.agreement.as_ref().filter(|_| opened.has_camp));
        let is_new = agreement.is_none();
        let has_changed = agreement.is_none_or(|it| it.here != now && !it.is_arriving);
        let half_done = has_changed.then(|| camp.worktree.half_done()).transpose()?.flatten();
        if is_new {
            for path in Pool::of(project).included_files(camp.slot)? {
                self.include(camp.worktree.path(), path)?;
            }
        }

        let base = repo.tip(&task.camp_base)?;
        let commits = [base, task.attempt.base_commit, task.internal.landing.onto];
        let named = half_done.iter().flat_map(HalfDone::named_objects).chain(named_in_orders(task));
        let wanted = objects_in(repo, &commits, now.roots().chain(named));
        let known = opened.known.iter().map(ToString::to_string);
        let pack = repo
            .pack_beyond(wanted, known.chain(agreement.iter().flat_map(|it| it.there.roots())))?;

        let text =
            |path: &PathBuf| Some(String::from_utf8_lossy(&input::bytes(path).ok()??).into_owned());
        let awaited = lookup::awaited_reports(&project.home, task)?.into_iter();
        let handover = Handover {
            task: task.as_guest().into(),
            turn: task.remote_turn().map(|turn| turn.id),
            is_new,
            settings: Settings::for_other_machine(&project.home, &Checkout::at(&task.checkout))?,
            git_config: repo.guest_config(caller.user_home().as_deref())?,
            base,
            work: has_changed.then(|| (now.clone(), half_done)),
            report: text(&task.report_file(&project.store)),
            awaited_reports: awaited
                .filter_map(|path| Some((path.file_name()?.into(), text(&path)?)))
                .collect(),
        };
        // Agreed in advance, since the camp there may already be at work when a kill comes.
        if is_new && !opened.has_camp {
            camp.agree(now.clone(), now.clone())?;
        }
        self.channel.send_with(&Request::HandOver(handover.into()), pack)?;
        self.await_done(progress)?;
        if has_changed && opened.has_camp { camp.agree(now.clone(), now) } else { Ok(()) }
    }

    fn include(&mut self, camp: &Path, path: PathBuf) -> Result<()> {
        let file = camp.join(&path);
        let Ok(found) = file.symlink_metadata() else { return Ok(()) };
        let (mode, is_link) = (found.permissions().mode(), found.is_symlink());
        let request = Request::Include { path: path.into(), mode, is_link };
        if is_link {
            self.channel
                .send_with(&request, Cursor::new(fs::read_link(file)?.into_os_string().into_vec()))
        } else {
            self.channel.send_with(&request, File::open(file)?)
        }
    }
}

/// A request for a fix may name a commit that is to be merged.
fn named_in_orders(task: &Task) -> impl Iterator<Item = String> {
    let queued = task.attempt.orders.iter().filter_map(|order| match order {
        Order::FollowUp { amendment } => task.amendments.get(*amendment),
        _ => None,
    });
    let words = queued.flat_map(|it| it.text.split(|letter: char| !letter.is_ascii_hexdigit()));
    words.filter(|word| word.len() == 40).map(str::to_owned)
}
