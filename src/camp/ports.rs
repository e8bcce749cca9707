//! Ten ports for each camp, so that two soldiers' dev servers do not meet.
//!
//! The register is a folder of links, each from a first port to its camp. A link that leads nowhere
//! is free again, so a camp that goes, however it goes, needs to give nothing back.

use std::collections::HashMap;
use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::refusal::refusal;
use crate::store::{Home, Lock, atomic};

/// Above the ports that dev servers default to, and below those that the kernel hands out.
const RANGE: Range<u16> = 20_000..32_000;
pub const PER_CAMP: u16 = 10;

/// The first port of each camp that has any, by the camp's path.
pub fn all(home: &Home) -> HashMap<PathBuf, u16> {
    let entry = |link: PathBuf| {
        Some((fs::read_link(&link).ok()?, link.file_name()?.to_str()?.parse().ok()?))
    };
    atomic::entries(&home.ports()).into_iter().flatten().filter_map(entry).collect()
}

/// The first port of the camp at `camp`, which must exist. It stays the same while the camp does.
pub fn claim(home: &Home, camp: &Path) -> Result<u16> {
    let _lock = Lock::acquire(&home.ports_lock())?;
    if let Some(&port) = all(home).get(camp) {
        return Ok(port);
    }
    let links = atomic::entries(&home.ports())?;
    for dead in links.iter().filter(|link| !link.exists()) {
        atomic::remove(dead)?;
    }
    // Other users' camps are in no register of ours. Chance and a probe keep clear of them.
    let mut firsts: Vec<u16> = RANGE.step_by(PER_CAMP.into()).collect();
    fastrand::shuffle(&mut firsts);
    let is_free = |&first: &u16| !home.port(first).exists() && !in_use(first);
    let port = firsts.into_iter().find(is_free).with_context(|| {
        refusal!("no ports are left for another camp").hint("`vx camp gc --all` frees some")
    })?;
    let link = home.port(port);
    atomic::make_parent(&link)?;
    symlink(camp, &link).with_context(|| format!("cannot write {}", link.display()))?;
    Ok(port)
}

fn in_use(first: u16) -> bool {
    (first..first + PER_CAMP).any(|port| {
        let bound = TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        bound.is_err_and(|error| error.kind() == std::io::ErrorKind::AddrInUse)
    })
}
