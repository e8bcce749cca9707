//! Finding the programs that the user has installed, and no more of their home than those take up.

use std::env;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::view::{Access, View};
use crate::os::environment::Environment;
use crate::store::atomic;

const SYSTEM: &[&str] = if cfg!(target_os = "linux") {
    &[
        "/bin",
        "/etc",
        "/gnu/store",
        "/lib",
        "/lib32",
        "/lib64",
        "/nix/store",
        "/opt",
        "/run/current-system",
        "/sbin",
        "/snap",
        "/sys",
        "/usr",
        "/var/cache/fontconfig",
        "/var/lib/dpkg",
        "/var/lib/gems",
        "/var/lib/ghc",
        "/var/lib/texmf",
    ]
} else {
    &[
        "/Applications",
        "/Library/Apple",
        "/Library/Application Support/ClaudeCode",
        "/Library/Developer",
        "/Library/Frameworks",
        "/Library/Java",
        "/Library/Preferences",
        "/System/Cryptexes",
        "/System/Library",
        "/System/Volumes/Preboot",
        "/bin",
        "/etc",
        "/nix/store",
        "/opt",
        "/sbin",
        "/usr",
        "/var/db/timezone",
        "/var/select",
    ]
};

/// Keys in those folders, which only root could read anyway.
const SYSTEM_KEYS: [&str; 7] = [
    "/etc/gshadow",
    "/etc/kubernetes",
    "/etc/rancher",
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/ssh",
    "/etc/ssl/private",
];

/// Where version managers keep their tools and choices, from the home.
pub const TOOLCHAINS: &[&str] = &[
    ".asdf",
    ".config/mise",
    ".fnm",
    ".ghcup",
    ".local/lib",
    ".local/pipx",
    ".local/share/fnm",
    ".local/share/mise",
    ".local/share/pipx",
    ".local/share/uv/python",
    ".local/share/uv/tools",
    ".nvm",
    ".pyenv",
    ".rbenv",
    ".rustup",
    ".sdkman",
    ".tool-versions",
    ".volta",
];

/// The variables that name a toolchain, or the certificates to trust.
const NAMED_BY: [&str; 16] = [
    "ASDF_DATA_DIR",
    "CARGO_HTTP_CAINFO",
    "CONDA_PREFIX",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "GOROOT",
    "JAVA_HOME",
    "MISE_DATA_DIR",
    "NODE_EXTRA_CA_CERTS",
    "NVM_DIR",
    "PIP_CERT",
    "PYENV_ROOT",
    "REQUESTS_CA_BUNDLE",
    "RUSTUP_HOME",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
];

pub struct Tools<'a> {
    pub view: &'a mut View,
    pub home: &'a Path,
    /// Soldiers write here, so no link in it is followed.
    pub vx_home: &'a Path,
    /// A soldier's commit may put a link here, so only one to a program is followed.
    pub checkout: &'a Path,
}

pub fn show_system(view: &mut View) {
    view.set_each(SYSTEM, Access::Read);
    if nix::unistd::geteuid().is_root() {
        view.set_each(SYSTEM_KEYS, Access::Hidden);
    }
}

impl Tools<'_> {
    pub fn show_installed(&mut self, caller: &Environment) {
        let named = NAMED_BY.iter().filter_map(|name| caller.path(name));
        for folder in TOOLCHAINS.iter().map(|name| self.home.join(name)).chain(named) {
            self.show(&folder);
        }
        let is_system =
            |path: &Path| ["/usr", "/bin", "/sbin"].iter().any(|it| path.starts_with(it));
        for folder in env::split_paths(caller.get("PATH").unwrap_or_default()) {
            // These are shown already, and have too many programs to look at each.
            let is_distributions = is_system(&folder) && !folder.starts_with("/usr/local");
            if is_distributions || !folder.is_absolute() {
                continue;
            }
            self.show(&folder);
            let real = atomic::resolve(&folder);
            let is_trusted = ![self.checkout, self.vx_home].iter().any(|it| folder.starts_with(it));
            if is_trusted && let Some(whole) = self.installation(&real) {
                self.show(whole);
            }
            for entry in atomic::entries(&folder).unwrap_or_default() {
                if entry.read_link().is_ok_and(|target| !is_system(&target)) {
                    self.show_program(&entry);
                }
            }
        }
    }

    /// Shows the program at `path`, with the package or the installation that it is part of.
    pub fn show_program(&mut self, path: &Path) {
        let is_program = path.metadata().is_ok_and(|it| it.is_file() && it.mode() & 0o111 != 0);
        if !is_program || path.starts_with(self.vx_home) {
            return;
        }
        let Some(real) = self.view.follow(path) else { return };
        let packages = real.ancestors().filter(|it| it.ends_with("node_modules")).last();
        let whole = packages.or_else(|| self.installation(real.parent()?));
        whole.into_iter().chain([&*real]).for_each(|it| self.show(it));
    }

    /// The folder above `programs`, if that has their libraries too. Other such folders, as `~/.cargo`
    /// and `~/.docker`, hold logins.
    fn installation<'p>(&self, programs: &'p Path) -> Option<&'p Path> {
        let above = programs.parent().filter(|above| *above != self.home.join(".local"))?;
        let is_usual = ["bin", "condabin", "sbin", "shims"].iter().any(|it| programs.ends_with(it));
        (is_usual && ["lib", "libexec"].iter().any(|it| above.join(it).is_dir())).then_some(above)
    }

    /// Shows what the user's set-up names, unless that would show their whole home.
    pub fn show(&mut self, path: &Path) {
        if path.starts_with(self.vx_home) || path.starts_with(self.checkout) {
            return;
        }
        let holds_no_home =
            |real: &PathBuf| !self.home.starts_with(real) && !real.starts_with(self.vx_home);
        if let Some(real) = self.view.follow(path).filter(holds_no_home)
            && self.view.access(&real) != Access::Read
            && real != Path::new("/tmp")
        {
            self.view.set(real, Access::Read);
        }
    }
}
