//! Taking figures, and printing them beside their targets.

use std::time::{Duration, Instant};

use nix::unistd::Pid;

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

/// Prints how many times sooner `ours` is than `baseline`, which should be at least `target`.
pub fn sooner(what: &str, ours: Duration, baseline: Duration, target: f64) {
    let times = baseline.div_duration_f64(ours);
    line(
        what,
        &format!("{baseline:.1?} / {ours:.1?} = {times:.0}×"),
        &format!("≥ {target}×"),
        times >= target,
    );
}

/// Prints a quantity that should stay under `bound`.
pub fn under(what: &str, value: f64, bound: f64, unit: &str) {
    line(what, &format!("{value:.2} {unit}"), &format!("< {bound} {unit}"), value < bound);
}

fn line(what: &str, figure: &str, target: &str, met: bool) {
    println!("  {what:<52} {figure:<34} {target:<10} {}", if met { "met" } else { "MISSED" });
}

/// The most memory that a live process has had resident, in MB. Linux only.
pub fn peak_megabytes(pid: Pid) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<f64>().unwrap() * 1024.0 / 1e6
}
