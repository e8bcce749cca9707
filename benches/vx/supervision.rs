//! How soon a commander is woken, and what the background processes cost.

use std::process::Child;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::measure::{median, own_megabytes, sooner, under};
use crate::support::machines::{in_own_network, is_inside};
use crate::support::model::{Model, Step, shell};
use crate::support::soak::{Mix, Soak};
use crate::support::{Sandbox, commit, eventually, poll};

/// What a poll every five seconds takes on average.
pub const POLL: Duration = Duration::from_millis(2500);

/// Long enough for whatever was started to have gone quiet.
const SETTLE: Duration = Duration::from_millis(200);

fn awaiter(sandbox: &Sandbox) -> Child {
    let awaiter = sandbox.vx(["sentinel", "await"]).spawn();
    let record = sandbox.vx_home().join(format!("sentinel-awaiters/{}.json", awaiter.id()));
    eventually("the awaiter has registered", || record.exists());
    thread::sleep(SETTLE);
    awaiter
}

/// From `cause` to the exit of an awaiter that was waiting.
pub fn time_wake(sandbox: &Sandbox, cause: impl FnOnce()) -> Duration {
    let mut awaiter = awaiter(sandbox);
    let start = Instant::now();
    cause();
    assert_eq!(awaiter.wait().unwrap().code(), Some(2));
    start.elapsed()
}

fn median_wake(sandbox: &Sandbox) -> Duration {
    median((0..21).map(|_| one_wake(sandbox)))
}

/// The soldier's last instruction is a read from a FIFO, which ends when the clock starts.
pub fn one_wake(sandbox: &Sandbox) -> Duration {
    let fifo = sandbox.root().join("gate");
    sandbox.call("mkfifo").args([&fifo]).run();
    let task = sandbox.dispatch("timed", &format!("{}; read _ < {}", commit("a"), fifo.display()));
    let gate = fs::File::options().write(true).open(&fifo).unwrap();
    let took = time_wake(sandbox, || std::io::Write::write_all(&mut &gate, b"\n").unwrap());
    task.settles_as("done");
    task.vx("strike").args(["--discard"]).ok();
    took
}

pub fn wake() {
    let sandbox = Sandbox::new();
    sandbox.write(sandbox.vx_home().join("settings.json"), r#"{"max_soldiers": 64}"#);
    sooner("last instruction to awaiter's exit", median_wake(&sandbox), POLL, 250.0);

    for number in 0..32 {
        sandbox.dispatch(&format!("busy-{number}"), "exec sleep 3600");
    }
    sooner("the same, with 32 soldiers running", median_wake(&sandbox), POLL, 250.0);

    let deaths = (0..11).map(|_| {
        let task = sandbox.dispatch("doomed", "echo up; exec sleep 3600");
        task.logs("\nup");
        let supervisor = task.supervisor();
        let took = time_wake(&sandbox, || kill(supervisor, Signal::SIGKILL).unwrap());
        task.vx("strike").ok();
        took
    });
    sooner("killed supervisor to awaiter's exit", median(deaths), POLL, 10.0);
}

pub fn background() {
    let sandbox = Sandbox::new();
    let loud = sandbox.dispatch(
        "loud",
        "yes | head -c 1000000000; head -c 200000000 /dev/zero; touch printed; exec sleep 3600",
    );
    let printed = loud.camp().join("printed");
    eventually("it has printed 1.2 GB", || printed.exists());
    under("supervisor, after 1.2 GB of output", own_megabytes(loud.supervisor()), 4.0, "MB");
    under("supervisor of Claude Code, after 100 commands", supervisor_of_agent(), 4.0, "MB");

    let commander = format!("pi:{}", std::process::id());
    let mut awaiter = sandbox.vx(["sentinel", "await"]).env("VX_COMMANDER", commander).spawn();
    let sentinel = poll(|| sandbox.vx(["sentinel", "status"]).json()["pid"].as_i64()).unwrap();
    let idlers = [("sentinel", sentinel), ("awaiter", awaiter.id().into())];
    let idlers = idlers.map(|(name, pid)| (name, Pid::from_raw(pid.try_into().unwrap())));
    thread::sleep(SETTLE * 5);
    let (start, before) = (Instant::now(), idlers.map(|(_, pid)| cpu_time(pid)));
    thread::sleep(Duration::from_secs(65));
    for ((name, pid), before) in idlers.into_iter().zip(before) {
        let share = cpu_time(pid).saturating_sub(before).div_duration_f64(start.elapsed());
        under(&format!("idle {name}, share of a core"), share * 100.0, 0.1, "%");
        under(&format!("idle {name}, memory"), own_megabytes(pid), 4.0, "MB");
    }
    awaiter.kill().and_then(|()| awaiter.wait()).unwrap();
}

fn supervisor_of_agent() -> f64 {
    let commands = (0..100).map(|_| shell("seq 5000")).chain([shell("echo all run"), Step::Hang]);
    let model = Model::scripted(vec![("Count", commands.collect())]);
    let mut sandbox = Sandbox::new();
    sandbox.install_agent("claude", &model);
    sandbox.allow_claude_all_commands();
    let task = sandbox.task(sandbox.vx(["dispatch", "Count"]));
    task.logs("  all run");
    own_megabytes(task.supervisor())
}

/// The time that a process's threads have run for. Linux only.
fn cpu_time(pid: Pid) -> Duration {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
    let stats = threads.map(|thread| fs::read_to_string(thread.path().join("schedstat")).unwrap());
    stats.map(|stat| Duration::from_nanos(stat.split(' ').next().unwrap().parse().unwrap())).sum()
}

/// It needs root, and runs anew in namespaces of its own.
pub fn soak() {
    if !is_inside() {
        let mut again = in_own_network(env::current_exe().unwrap());
        assert!(again.arg("soak").status().unwrap().success());
        return;
    }
    let soak = Soak { mix: Mix::Mixed, seed: fastrand::u64(..), kills: 10_000 }.overridden();
    println!("  seed {}", soak.seed);
    let start = Instant::now();
    let tally = soak.run();
    println!("{tally}  {} kills in {:.0?}, and no fault", tally.of("kills"), start.elapsed());
}
