//! Taking figures, and printing them beside their targets.

use std::time::{Duration, Instant};

use nix::unistd::Pid;

use crate::support::Sandbox;

pub fn time(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

pub fn median(samples: impl IntoIterator<Item = Duration>) -> Duration {
    let mut samples: Vec<_> = samples.into_iter().collect();
    samples.sort();
    samples[samples.len() / 2]
}

/// Prints `ours` as a multiple of `baseline`, which should be at most `target`.
pub fn ratio(what: &str, ours: Duration, baseline: Duration, target: f64) {
    let ratio = ours.div_duration_f64(baseline);
    line(
        what,
        &format!("{ours:.1?} / {baseline:.1?} = {ratio:.3}"),
        &format!("≤ {target}"),
        ratio <= target,
    );
}

/// Prints a multiple that has no target.
pub fn beside(what: &str, theirs: Duration, baseline: Duration) {
    let ratio = theirs.div_duration_f64(baseline);
    println!("  {what:<52} {theirs:.1?} / {baseline:.1?} = {ratio:.3}");
}

/// Prints how many times sooner `ours` is than `baseline`, which should be at least `target`.
pub fn sooner(what: &str, ours: Duration, baseline: Duration, target: f64) {
    let times = baseline.div_duration_f64(ours);
    line(
        what,
        &format!("{baseline:.1?} / {ours:.1?} = {times:.1}×"),
        &format!("≥ {target}×"),
        times >= target,
    );
}

/// Prints a quantity that should stay under `bound`.
pub fn under(what: &str, value: f64, bound: f64, unit: &str) {
    line(what, &format!("{value:.2} {unit}"), &format!("< {bound} {unit}"), value < bound);
}

pub fn at_most(what: &str, count: usize, most: usize) {
    line(what, &count.to_string(), &format!("≤ {most}"), count <= most);
}

fn line(what: &str, figure: &str, target: &str, met: bool) {
    println!("  {what:<52} {figure:<34} {target:<10} {}", if met { "met" } else { "MISSED" });
}

/// The most memory that a live process has had resident, in MB. Linux only.
pub fn peak_megabytes(pid: Pid) -> f64 {
    status_megabytes(pid, "VmHWM:")
}

/// The memory that a live process shares with no other `vx`, in MB: all but the pages of files. Linux only.
pub fn own_megabytes(pid: Pid) -> f64 {
    status_megabytes(pid, "RssAnon:")
}

fn status_megabytes(pid: Pid, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    line.trim_end_matches("kB").trim().parse::<f64>().unwrap() * 1024.0 / 1e6
}

/// Prints a `large` size in MB as a multiple of a `small` one, which should be at most `target`.
pub fn growth(what: &str, large: f64, small: f64, target: f64) {
    let ratio = large / small;
    line(
        what,
        &format!("{large:.1} MB / {small:.1} MB = {ratio:.1}"),
        &format!("≤ {target}"),
        ratio <= target,
    );
}

/// Runs `vx` under GNU time, and gives the most memory that it had resident, in MB.
pub fn run_for_peak(sandbox: &Sandbox, args: &[&str]) -> f64 {
    let outcome = sandbox.call("time").args(["--format=%M", "vx"]).args(args).exits(0);
    outcome.stderr.lines().last().unwrap().parse::<f64>().unwrap() * 1024.0 / 1e6
}
