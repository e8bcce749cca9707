//! The sandbox on Linux: namespaces of its own, made by bubblewrap.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;

use anyhow::Result;
use nix::libc;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::inner_socket::inheritable;
use super::policy::Policy;
use super::view::Access;
use crate::os::streams;

/// On x86-64, each system call has a second number with this bit.
const X32: i64 = 0x4000_0000;
const X32_IOCTL: i64 = X32 | 0x202;

/// The arguments up to the command, and a file that they name, which must stay open until it has started.
pub fn arguments(policy: &Policy, keeps_terminal: bool) -> Result<(Vec<OsString>, File)> {
    let mut args: Vec<OsString> = Vec::new();
    let mut add =
        |words: &[&dyn AsRef<OsStr>]| args.extend(words.iter().map(|it| it.as_ref().into()));
    add(&[&"--unshare-all", &"--unshare-user", &"--die-with-parent", &"--cap-drop", &"ALL"]);
    add(&[&"--proc", &"/proc", &"--dev", &"/dev"]);
    if !keeps_terminal {
        add(&[&"--new-session"]);
    }
    let (view, mut emptied) = (policy.view(), vec!["/".as_ref()]);
    for (path, access) in view.rules() {
        match access {
            Access::Read => add(&[&"--ro-bind-try", &path, &path]),
            Access::Write => add(&[&"--bind", &path, &path]),
            Access::Scratch => add(&[&"--tmpfs", &path]),
            Access::Hidden if path.is_dir() => {
                add(&[&"--tmpfs", &path]);
                emptied.push(path);
            }
            Access::Hidden => add(&[&"--ro-bind", &"/dev/null", &path]),
        }
    }
    view.links().for_each(|(link, target)| add(&[&"--symlink", target, link]));
    add(&[&"--ro-bind", &policy.dir.git_link(), &policy.camp.join(".git")]);
    for folder in emptied {
        add(&[&"--remount-ro", &folder]);
    }
    let filter = streams::input(&system_call_filter()?)?;
    add(&[&"--seccomp", &inheritable(&filter)?.to_string(), &"--chdir", &policy.camp, &"--"]);
    Ok((args, filter))
}

/// Namespaces leave two things shared: the terminal, into which a process could type, and the kernel's
/// keyring.
fn system_call_filter() -> Result<Vec<u8>> {
    let request = |number: libc::Ioctl| {
        let number = u32::try_from(number)?.into();
        let is_it = SeccompCondition::new(1, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, number)?;
        anyhow::Ok(SeccompRule::new(vec![is_it])?)
    };
    let typing = vec![request(libc::TIOCSTI)?, request(libc::TIOCLINUX)?];
    let keyring = [libc::SYS_add_key, libc::SYS_keyctl, libc::SYS_request_key];
    let always = keyring.into_iter().flat_map(|call| [call, call | X32]).chain([X32_IOCTL]);
    let mut rules: BTreeMap<_, _> = always.map(|call| (call, Vec::new())).collect();
    rules.insert(libc::SYS_ioctl, typing);

    let refuse = SeccompAction::Errno(libc::EPERM.cast_unsigned());
    let machine = std::env::consts::ARCH.try_into()?;
    let program: BpfProgram =
        SeccompFilter::new(rules, SeccompAction::Allow, refuse, machine)?.try_into()?;
    let bytes = program
        .iter()
        .flat_map(|it| [&it.code.to_ne_bytes()[..], &[it.jt, it.jf], &it.k.to_ne_bytes()].concat());
    Ok(bytes.collect())
}
