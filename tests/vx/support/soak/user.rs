//! The user, who works with git in the main checkout and remembers what git has confirmed.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;

use super::processes::SPARED;
use super::world::World;
use crate::support::Call;

/// Enough that rewriting `packed-refs` takes a moment.
const TAGS: usize = 3000;
const MOST_BRANCHES: usize = 8;

/// How long a lock may stay before the user calls the doctor.
const PATIENCE: Duration = Duration::from_millis(500);

/// The files of the user's uncommitted work. The first two are tracked, and committed empty.
const STAGED: &str = "staged";
const UNSTAGED: &str = "unstaged";
const UNTRACKED: &str = "untracked";

pub struct User<'a> {
    world: &'a World,
    rng: Rng,
    /// The branch that is checked out.
    head: String,
    /// Where the user left each branch but `main`.
    branches: BTreeMap<String, String>,
    /// Every commit that `main` has been at.
    main_was: BTreeSet<String>,
    /// What the uncommitted files hold.
    draft: String,
    serial: usize,
}

impl<'a> User<'a> {
    pub fn move_in(world: &'a World, rng: Rng) -> Result<Self> {
        let sandbox = &world.sandbox;
        sandbox.write(".gitignore", "/cache/\n");
        sandbox.sh(&format!("touch {STAGED} {UNSTAGED}; git add .; git commit -qm Drafts")).ok();
        let tip = world.ask_git(&["rev-parse", "main"])?;
        let tags: Vec<_> = (0..TAGS).map(|tag| format!("{tip} refs/tags/v{tag:05}\n")).collect();
        sandbox.write(".git/packed-refs", tags.concat());
        let mut user = Self {
            world,
            rng,
            head: "main".into(),
            branches: BTreeMap::new(),
            main_was: [tip].into(),
            draft: String::new(),
            serial: 0,
        };
        user.edit()?;
        Ok(user)
    }

    pub fn work(&mut self, prunes: bool, over: &AtomicBool) -> Result<()> {
        while !over.load(Relaxed) {
            thread::sleep(Duration::from_millis(self.rng.u64(..250)));
            let (what, done) = match self.rng.u8(..20) {
                0..4 => ("commit", self.commit()),
                4..6 => ("branch", self.branch()),
                6..11 => ("switch", self.switch()),
                11..14 if self.head != "main" => ("rebase", self.rebase()),
                14..16 => ("pack-refs", self.git(&["pack-refs", "--all"]).map(drop)),
                16 if prunes => ("gc", self.sweep(&["gc", "--quiet", "--prune=now"])),
                17..19 if prunes => ("prune", self.sweep(&["prune", "--expire=now"])),
                _ => ("edit", self.edit()),
            };
            done?;
            self.world.tally.add(format!("user: {what}"), 1);
            self.check_branches()?;
        }
        Ok(())
    }

    /// Keeps changing `packed-refs`, in ways that a stale copy of it would undo.
    pub fn pack_refs(&mut self, over: &AtomicBool) -> Result<()> {
        while !over.load(Relaxed) {
            self.branch()?;
            self.git(&["pack-refs", "--all"])?;
            thread::sleep(Duration::from_millis(self.rng.u64(..50)));
            self.check_branches()?;
        }
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        let file = self.new_name();
        self.world.sandbox.write(&file, &file);
        self.git(&["add", &file])?;
        let said = self.git(&["-c", "core.abbrev=no", "commit", "-m", &file, "--", &file])?;
        let commit = said.strip_prefix(&format!("[{} ", self.head)).and_then(|it| it.get(..40));
        let commit = commit.with_context(|| format!("the user was on {}: {said}", self.head))?;
        if let Some(tip) = self.branches.get_mut(&self.head) {
            let parent = self.world.ask_git(&["rev-parse", &format!("{commit}^")])?;
            ensure!(parent == *tip, "{} was moved from {tip} to {parent}", self.head);
            commit.clone_into(tip);
        } else {
            self.main_was.insert(commit.to_owned());
        }
        Ok(())
    }

    fn branch(&mut self) -> Result<()> {
        let (name, tip) = (self.new_name(), self.world.ask_git(&["rev-parse", "main"])?);
        self.git(&["branch", &name, &tip])?;
        self.branches.insert(name, tip);
        if self.branches.len() > MOST_BRANCHES
            && let Some(oldest) = self.branches.keys().find(|name| **name != self.head).cloned()
        {
            self.git(&[
                "update-ref",
                "-d",
                &format!("refs/heads/{oldest}"),
                &self.branches[&oldest],
            ])?;
            self.branches.remove(&oldest);
        }
        Ok(())
    }

    fn switch(&mut self) -> Result<()> {
        let away = self.rng.choice(self.branches.keys()).filter(|_| self.head == "main");
        self.head = away.map_or("main", String::as_str).to_owned();
        self.git(&["switch", "--quiet", &self.head]).map(drop)
    }

    fn rebase(&mut self) -> Result<()> {
        // A rebase needs a clean tree.
        self.write_draft(String::new())?;
        let onto = self.world.ask_git(&["rev-parse", "main"])?;
        self.git(&["rebase", "--quiet", &onto])?;
        self.world.insist(|| self.leave_rebase())?;
        let tip = self.world.ask_git(&["rev-parse", &self.head])?;
        let own = self.world.ask_git(&["log", "--format=%s", &format!("{onto}..{tip}")])?;
        ensure!(own.lines().all(|it| it.starts_with("mine/")), "{} has gained:\n{own}", self.head);
        self.branches.insert(self.head.clone(), tip);
        self.edit()
    }

    fn edit(&mut self) -> Result<()> {
        let draft = self.new_name();
        self.write_draft(draft)
    }

    fn write_draft(&mut self, draft: String) -> Result<()> {
        self.check_drafts()?;
        for file in [STAGED, UNSTAGED, UNTRACKED] {
            self.world.sandbox.write(file, &draft);
        }
        self.draft = draft;
        self.git(&["add", STAGED]).map(drop)
    }

    /// Beside another git these may fail by git's own design, so the user does not insist.
    fn sweep(&self, args: &[&str]) -> Result<()> {
        if self.world.run("user", self.call(args))?.code != Some(0) {
            self.call_doctor()?;
        }
        Ok(())
    }

    /// Runs git until it succeeds, since `vx` may hold a lock, or have left one.
    fn git(&self, args: &[&str]) -> Result<String> {
        let start = Instant::now();
        let outcome = self.world.insist(|| {
            if start.elapsed() > PATIENCE {
                self.call_doctor()?;
            }
            self.leave_rebase()?;
            let outcome = self.world.run("user", self.call(args))?;
            let is_final = outcome.code == Some(0) || outcome.stderr.contains("known to git");
            ensure!(is_final, "the user's git {args:?} should work: {outcome}");
            Ok(outcome)
        })?;
        ensure!(
            outcome.code == Some(0),
            "a file that the user staged has left the index: {outcome}"
        );
        Ok(outcome.stdout)
    }

    /// Clears what is left of a rebase of the user's that met a lock.
    fn leave_rebase(&self) -> Result<()> {
        let ways = [
            ("rebase-merge", ["rebase", "--abort"]),
            ("CHERRY_PICK_HEAD", ["cherry-pick", "--quit"]),
        ];
        for (trace, args) in ways {
            if self.world.sandbox.repo.join(".git").join(trace).exists() {
                self.world.must("user", self.call(&args))?;
            }
        }
        Ok(())
    }

    fn call_doctor(&self) -> Result<()> {
        self.world.tally.add("user: doctor --fix", 1);
        self.world.run("user", self.world.sandbox.vx(["doctor", "--fix"])).map(drop)
    }

    fn call(&self, args: &[&str]) -> Call {
        self.world.sandbox.git(args).env(SPARED, "1")
    }

    fn new_name(&mut self) -> String {
        self.serial += 1;
        format!("mine/{:05}", self.serial)
    }

    /// All that is the user's is as the user left it. This holds only once `vx` has tidied up.
    pub fn check(&mut self) -> Result<()> {
        let world = self.world;
        self.check_branches()?;
        let main = world.ask_git(&["rev-list", "main"])?;
        let main: HashSet<_> = main.lines().collect();
        let lost: Vec<_> = self.main_was.iter().filter(|it| !main.contains(it.as_str())).collect();
        ensure!(lost.is_empty(), "main should only move forward, and has lost {lost:?}");
        let tags = world.ask_git(&["tag"])?.lines().count();
        ensure!(tags == TAGS, "{tags} of the user's {TAGS} tags are left");

        self.check_drafts()?;
        let status = world.ask_git(&["status", "--porcelain", "--branch"])?;
        let expected = format!("## {}\nM  {STAGED}\n M {UNSTAGED}\n?? {UNTRACKED}", self.head);
        ensure!(status == expected, "`git status` should show\n{expected}\nand shows\n{status}");
        Ok(())
    }

    fn check_branches(&mut self) -> Result<()> {
        let format = "--format=%(refname:lstrip=2) %(objectname)";
        let refs = ["for-each-ref", format, "refs/heads/main", "refs/heads/mine"];
        let refs = self.world.ask_git(&refs)?;
        let refs = refs.lines().filter_map(|line| line.split_once(' '));
        let mut found: BTreeMap<String, _> =
            refs.map(|(name, tip)| (name.into(), tip.into())).collect();
        self.main_was.insert(found.remove("main").context("main is gone")?);
        for name in self.branches.keys().chain(found.keys()) {
            let (left, found) = (self.branches.get(name), found.get(name));
            ensure!(found == left, "the user left {name} at {left:?}, and finds it at {found:?}");
        }
        Ok(())
    }

    fn check_drafts(&self) -> Result<()> {
        for file in [STAGED, UNSTAGED, UNTRACKED] {
            let found = fs::read_to_string(self.world.sandbox.repo.join(file)).unwrap_or_default();
            ensure!(
                found == self.draft,
                "{file} should hold {:?}, and holds {found:?}",
                self.draft
            );
        }
        let staged = self.world.ask_git(&["show", &format!(":{STAGED}")])?;
        ensure!(staged == self.draft, "the user staged {:?}, and finds {staged:?}", self.draft);
        Ok(())
    }
}
