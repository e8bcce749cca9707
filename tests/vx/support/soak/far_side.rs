//! The other machine of a mixed soak.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::mix::MACHINE;
use super::soldier::LEDGERS;
use super::world::World;
use crate::support::Sandbox;
use crate::support::machines::{Machine, SshMachine};
use crate::support::tools::in_project;

/// Starts the machine. Gives it, and a folder for the ledgers that every soldier can write in.
pub fn start(sandbox: &mut Sandbox) -> (SshMachine, PathBuf) {
    let machine = SshMachine::start(sandbox);
    // Or else each `vx camp gc --all` would be followed by a copy, which outlasts a storm.
    machine.install("vx", Path::new(env!("CARGO_BIN_EXE_vx")));
    machine.install("soldier", &in_project(super::soldier::SCRIPT));

    let ledgers = machine.host().folder.join("ledgers");
    fs::create_dir(&ledgers).unwrap();
    fs::set_permissions(&ledgers, Permissions::from_mode(0o777)).unwrap();
    sandbox.add_setting("sandbox", json!({ "write": [ledgers] }));
    let mut setting = machine.setting();
    setting["env"] = json!([LEDGERS]);
    setting["max_soldiers"] = 3.into();
    sandbox.add_setting("machines", json!({ MACHINE: setting }));
    (machine, ledgers)
}

/// Ends the shared connections, which would close by themselves ten minutes after their last use.
pub fn hang_up(world: &World) -> Result<()> {
    let files = fs::read_dir(world.sandbox.vx_home().join("machines")).into_iter().flatten();
    for socket in files.flatten().filter(|file| file.file_name() != "id") {
        let ssh = world.sandbox.call("ssh").args(["-O", "exit", "-S"]);
        // It fails on the socket of one that was killed.
        world.run("oracle", ssh.args([socket.path()]).args(["big"]))?;
    }
    Ok(())
}
