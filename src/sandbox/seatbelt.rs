//! The sandbox on macOS: a profile for `sandbox-exec`. It has never been run, so the probe decides.

use std::fmt::Write;
use std::path::Path;

use super::view::{Access, View};

/// What any program needs. The keychain, the pasteboard, the launching of apps, other terminals and the
/// variables of other processes are not among it.
const BASICS: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork ipc-posix-sem ipc-posix-shm pseudo-tty)
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "sysctl.")
  (sysctl-name-prefix "kern.os") (sysctl-name-prefix "kern.max") (sysctl-name-prefix "kern.proc.pid.")
  (sysctl-name-prefix "kern.proc.pgrp.") (sysctl-name-prefix "net.routetable.")
  (sysctl-name "kern.argmax" "kern.boottime" "kern.hostname" "kern.ngroups" "kern.secure_kernel"
    "kern.usrstack64" "kern.version" "vm.loadavg"))
(allow signal process-info* (target same-sandbox))
(allow file-read-metadata)
(allow file-read* (literal "/") (literal "/dev") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write* file-ioctl (literal "/dev/null") (literal "/dev/zero") (literal "/dev/tty")
  (literal "/dev/ptmx") (literal "/dev/dtracehelper") (subpath "/dev/fd"))
(allow file-read* file-write* (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(allow file-ioctl (regex #"^/dev/ttys[0-9]+$"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.logger") (global-name "com.apple.trustd.agent"))
(allow system-socket (socket-domain AF_UNIX))
"#;

/// There is no network of its own here, so it may use just these `ports` of the machine.
pub fn profile(view: &View, git_link: &Path, sockets: &Path, ports: &[u16]) -> String {
    let mut profile = BASICS.to_owned();
    let mut rule = |verdict: &str, filter: String| {
        writeln!(profile, "({verdict} {filter})").expect("a string takes any text");
    };
    // Of two rules that match, the later counts, unless the earlier names the operation more exactly.
    for (path, access) in view.rules() {
        let under = format!("(subpath {})", quoted(path));
        match access {
            Access::Hidden => rule("deny file-read-data file-write*", under),
            Access::Read => rule("allow file-read* file-read-data", under),
            Access::Write => rule(
                "allow file-read* file-read-data file-write* network-bind network-outbound",
                under,
            ),
            Access::Scratch => {}
        }
    }
    // Bun lists each folder above the one that it starts in.
    for folder in git_link.ancestors().skip(2) {
        rule("allow file-read-data", format!("(literal {})", quoted(folder)));
    }
    rule("deny file-write*", format!("(literal {})", quoted(git_link)));
    rule("allow network-outbound", format!("(subpath {})", quoted(sockets)));
    for port in ports {
        rule("allow network-bind network-inbound", format!(r#"(local ip "localhost:{port}")"#));
        rule("allow network-outbound", format!(r#"(remote ip "localhost:{port}")"#));
    }
    profile
}

fn quoted(path: &Path) -> String {
    format!("\"{}\"", path.to_string_lossy().replace('\\', r"\\").replace('"', r#"\""#))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deeper_rule_comes_later_and_a_name_stays_text() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        std::fs::create_dir_all(root.join("state/a \"camp\"")).unwrap();
        let mut view = View::default();
        view.set(root.join("state/a \"camp\""), Access::Write);
        view.set(root.join("state"), Access::Hidden);
        view.set(&root, Access::Read);
        let profile = profile(&view, "/c/.git".as_ref(), "/run".as_ref(), &[7]);
        expect_test::expect![[r#"
            (allow file-read* file-read-data (subpath "ROOT"))
            (deny file-read-data file-write* (subpath "ROOT/state"))
            (allow file-read* file-read-data file-write* network-bind network-outbound (subpath "ROOT/state/a \"camp\""))
            (allow file-read-data (literal "/"))
            (deny file-write* (literal "/c/.git"))
            (allow network-outbound (subpath "/run"))
            (allow network-bind network-inbound (local ip "localhost:7"))
            (allow network-outbound (remote ip "localhost:7"))
        "#]]
        .assert_eq(&profile.replace(BASICS, "").replace(root.to_str().unwrap(), "ROOT"));
    }
}
