//! The forum: how soon Send is heard, what its server weighs, and what it costs other commands.

use std::thread;
use std::time::{Duration, Instant};

use crate::measure::{median, peak_megabytes, ratio, sooner, time, under};
use crate::support::forum::{Address, item, sending};
use crate::support::{Sandbox, commit, eventually};

const POLL: Duration = Duration::from_secs(5);

pub fn run() {
    send_to_wake();
    ten_reviews();
    start_up();
}

pub fn board() {
    let sandbox = Sandbox::new();
    for number in 1..=200 {
        sandbox.dispatch(&format!("t{number}"), &commit(&format!("file-{number}")));
    }
    sandbox.vx(["wait"]).ok();
    let [shown, polled] = in_browser(&sandbox, "status");
    sooner("a status on a board of 200, against a 5 s poll", shown, polled, 25.0);
}

pub fn rounds() {
    let sandbox = Sandbox::new();
    for number in 0..7 {
        sandbox.mission(&format!("big{number}"), &big_change(number));
    }
    let [second, first] = in_browser(&sandbox, "rounds");
    ratio("a review of 5,000 lines, second round / first", second, first, 1.0);
}

/// The median of each of the two times that a function of `tests/browser/timing.mjs` takes.
fn in_browser(sandbox: &Sandbox, function: &str) -> [Duration; 2] {
    let samples: Vec<[u64; 2]> = serde_json::from_str(&sandbox.play("timing", function)).unwrap();
    [0, 1].map(|at| median(samples.iter().map(|sample| Duration::from_millis(sample[at]))))
}

/// With another `number` it shares no line.
fn big_change(number: usize) -> String {
    let line = format!(r#"pub fn f&(a: \&str) -> u32 {{ a.len() as u32 + & }} \/\/ "{number}""#);
    format!("seq 5000 | sed 's/.*/{line}/' > big.rs; git add . && git commit -qm Big")
}

/// One awaiter and one real poller hear of each Send, which falls evenly across the poll's period.
fn send_to_wake() {
    const ROUNDS: u32 = 11;
    let sandbox = Sandbox::new();
    let mut tab = sandbox.review("plan.html").tab();
    let (mut woken, mut polled) = (Vec::new(), Vec::new());
    for round in 0..ROUNDS {
        let mut awaiter = sandbox.vx(["sentinel", "await"]).spawn();
        tab.sees("presence", "listening");
        let heard = thread::scope(|scope| {
            let baseline = scope.spawn(|| {
                loop {
                    thread::sleep(POLL);
                    if let Some(item) = sandbox.inbox().pop() {
                        return (Instant::now(), item);
                    }
                }
            });
            thread::sleep(POLL * (2 * round + 1) / (2 * ROUNDS));
            let sent = Instant::now();
            tab.post(&sending(&[item("Shorter.")], "general", false));
            assert_eq!(awaiter.wait().unwrap().code(), Some(2));
            woken.push(sent.elapsed());
            let (at, item) = baseline.join().unwrap();
            polled.push(at - sent);
            item
        });
        tab.receipt();
        sandbox.vx(["forum", "inbox", "--ack", heard["uid"].as_str().unwrap()]).ok();
        tab.sees("presence", "absent");
    }
    sooner("Send to the awaiter's exit, against a 5 s poll", median(woken), median(polled), 50.0);
}

fn ten_reviews() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("big", &big_change(0));
    let mut addresses: Vec<_> = (0..8).map(|n| sandbox.review(format!("{n}.html"))).collect();
    addresses.push(Address::opened_by(sandbox.vx(["muster"])));
    addresses.push(Address::opened_by(task.vx("review")));

    let mut tabs: Vec<_> = addresses.iter().map(Address::tab).collect();
    for (tab, address) in tabs.iter_mut().zip(&addresses) {
        let page = format!("GET {}", tab.state["page"].as_str().unwrap());
        assert_eq!(address.request(&page, &[], b"").0, 200);
        for _ in 0..50 {
            tab.say(&"A comment of some length. ".repeat(10));
        }
    }
    tabs[8].draws("Land and strike");
    tabs[9].draws("f5000");
    eventually("all is forwarded", || sandbox.vx(["forum", "inbox"]).json()["remaining"] == 480);
    under(
        "the server's peak with ten reviews open",
        peak_megabytes(sandbox.forum_server()),
        50.0,
        "MB",
    );
}

fn start_up() {
    let sandbox = Sandbox::new();
    let version = |program: &str| {
        let call = sandbox.call(program).args(["--version"]);
        time(|| drop(call.ok()))
    };
    let git = which::which("git").unwrap().display().to_string();
    let (vx, git): (Vec<_>, Vec<_>) =
        (0..301).map(|_| (version(env!("CARGO_BIN_EXE_vx")), version(&git))).unzip();
    ratio("vx --version against git --version", median(vx), median(git), 2.0);
}
