//! All that decides what a sandbox allows, and the view of the files that comes of it.

use std::fs;
use std::path::{Path, PathBuf};

use super::needs::{Needs, users_file};
use super::tools::{self, Tools};
use super::view::{Access, View};
use crate::os::environment::Environment;
use crate::project::SandboxSetting;
use crate::store::{SandboxDir, input};

pub struct Policy<'a> {
    pub camp: &'a Path,
    pub dir: &'a SandboxDir,
    pub checkout: &'a Path,
    pub git_dir: &'a Path,
    pub vx_home: &'a Path,
    /// The user's, with its links followed.
    pub home: &'a Path,
    pub caller: &'a Environment,
    pub setting: &'a SandboxSetting,
    pub needs: &'a Needs,
    /// The variables that the setting `env` gives, which are meant for the camp whatever they look like.
    pub given: Vec<String>,
    /// Programs that need not be on the caller's `PATH`.
    pub programs: Vec<PathBuf>,
    /// What the user's git config names.
    pub named_by_git: Vec<PathBuf>,
    /// Parts of `git_dir` and of `vx_home`.
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
}

impl Policy<'_> {
    pub(super) fn view(&self) -> View {
        let (mut view, &Self { home, vx_home, checkout, dir, .. }) = (View::default(), self);
        tools::show_system(&mut view);
        view.set("/tmp", Access::Scratch);
        view.set(self.caller.user_home().unwrap_or_default(), Access::Hidden);

        // A repository of dotfiles is the whole home.
        let holds_home = home.starts_with(checkout);
        let checkout = if holds_home { self.git_dir } else { checkout };
        view.set(checkout, Access::Read);
        let mut tools = Tools { view: &mut view, home, vx_home, checkout };
        tools.show_installed(self.caller);
        self.programs.iter().for_each(|program| tools.show_program(program));
        let settings = self.needs.settings.iter().map(|name| self.source(name));
        for path in settings.filter(|it| it.is_dir()).chain(self.named_by_git.clone()) {
            tools.show(&path);
        }

        let users = [(&self.setting.read, Access::Read), (&self.setting.write, Access::Write)];
        for (paths, access) in users {
            view.set_each(paths.iter().map(|path| path.expanded(home)), access);
        }
        view.set_each([vx_home, self.git_dir], Access::Hidden);
        let config = dir.git_config().with_file_name("");
        view.set_each(self.readable.iter().chain([&config]), Access::Read);
        let own = [self.camp.to_owned(), dir.git(), dir.home(), dir.outbox(), dir.temporary()];
        view.set_each(own.iter().chain(&self.writable), Access::Write);

        // A socket on a read-only mount still takes connections.
        for socket in listening_sockets() {
            if socket.canonicalize().is_ok_and(|real| self.is_shown_by_chance(&view, &real)) {
                view.set(socket, Access::Hidden);
            }
        }
        view
    }

    /// Whether `socket` is in view only because of the folder that it lies in.
    fn is_shown_by_chance(&self, view: &View, socket: &Path) -> bool {
        let mut chosen = self.setting.read.iter().map(|path| path.expanded(self.home));
        view.access(socket) == Access::Read
            && !socket.starts_with(self.vx_home)
            && !chosen.any(|path| path.canonicalize().is_ok_and(|it| it == socket))
    }

    /// Where the user has the harness's file `name`.
    pub(super) fn source(&self, name: &str) -> PathBuf {
        users_file(name, self.needs.moved_by, self.home, self.caller)
    }

    /// The text of each of the harness's settings files.
    pub(super) fn harness_settings(&self) -> impl Iterator<Item = String> {
        let files = self.needs.settings.iter().filter(|name| !name.to_lowercase().ends_with(".md"));
        files.filter_map(|name| text_of(&self.source(name)))
    }
}

pub(super) fn text_of(file: &Path) -> Option<String> {
    input::decode("it", &input::bytes(file).ok()??).ok()
}

/// Only Linux lists them. On macOS a socket is out of reach unless it is allowed by name.
fn listening_sockets() -> Vec<PathBuf> {
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    let mut paths: Vec<PathBuf> =
        table.lines().filter_map(|line| Some(line[line.find(" /")? + 1..].into())).collect();
    paths.sort();
    paths.dedup();
    paths
}
