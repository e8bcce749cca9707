//! Soldiers over SSH and on Kubernetes. These need root, and run anew in namespaces of their own.

use std::env;
use std::net::{TcpListener, TcpStream};
use std::time::{Duration, Instant};

use nix::unistd::Pid;
use serde_json::json;

use crate::linux::Ground;
use crate::measure::{beside, median, own_megabytes, ratio, sooner, time, under};
use crate::supervision::{POLL, time_wake};
use crate::support::machines::{Cluster, Machine, SshMachine, in_own_network, is_inside};
use crate::support::{Sandbox, TaskRef, commit, eventually};

/// A soldier's first instruction connects here, and it ends when that connection does.
struct Gate {
    listener: TcpListener,
    script: String,
}

impl Gate {
    fn to(machine: &impl Machine) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = machine.share_port(listener.local_addr().unwrap().port()).replace(':', "/");
        Self { listener, script: format!("exec bash -c 'read _ </dev/tcp/{address}; true'") }
    }

    fn await_soldier(&self) -> TcpStream {
        self.listener.accept().unwrap().0
    }
}

/// The sandbox's machine is `far`. None, in the process that has only started the benchmark anew.
fn start<M: Machine>(name: &str, start: fn(&mut Sandbox) -> M) -> Option<(M, Ground)> {
    if !is_inside() {
        // The sources are fetched out here, where there is a network.
        drop(Ground::part());
        let mut again = in_own_network(env::current_exe().unwrap());
        assert!(again.arg(name).status().unwrap().success());
        return None;
    }
    let mut ground = Ground::part();
    let machine = start(&mut ground.sandbox);
    let mut setting = machine.setting();
    setting["max_soldiers"] = 100.into();
    ground.sandbox.configure(&json!({ "machine": "far", "machines": { "far": setting } }));
    Some((machine, ground))
}

/// The medians of the times until the command has returned, and until the soldier's first instruction.
/// Each dispatch has a new commit to send, and `between` runs after it.
fn warm_dispatch(sandbox: &Sandbox, gate: &Gate, mut between: impl FnMut(usize)) -> [Duration; 2] {
    let times = (0..12).map(|round| {
        sandbox.sh(&commit(&format!("file-{round}"))).ok();
        let start = Instant::now();
        let task = sandbox.dispatch("timed", &gate.script);
        let returned = start.elapsed();
        let soldier = gate.await_soldier();
        let times = [returned, start.elapsed()];
        drop(soldier);
        strike(&task, "unconfirmed");
        between(round);
        times
    });
    let warm: Vec<_> = times.skip(1).collect();
    [0, 1].map(|at| median(warm.iter().map(|times| times[at])))
}

fn strike(task: &TaskRef, status: &str) {
    task.settles_as(status);
    task.vx("strike").args(["--discard"]).ok();
}

fn wake(sandbox: &Sandbox, gate: &Gate) {
    let times = (0..11).map(|round| {
        let task = sandbox
            .dispatch("timed", &format!("{}; {}", commit(&format!("work-{round}")), gate.script));
        let soldier = gate.await_soldier();
        eventually("its commit is home", || !task.vx("diff").ok().is_empty());
        let took = time_wake(sandbox, || drop(soldier));
        strike(&task, "done");
        took
    });
    sooner("last instruction to awaiter's exit", median(times), POLL, 20.0);
}

pub fn ssh() {
    let Some((machine, Ground { sandbox, .. })) = &start("ssh", SshMachine::start) else { return };
    let gate = Gate::to(machine);
    sandbox.sh("ssh big git init -q --bare plain; git push -q big:plain main").ok();
    let shared = "ssh -o ControlMaster=auto -o ControlPersist=1m -S $TMPDIR/shared";
    let mut by_hand = [Vec::new(), Vec::new()];
    let [returned, begun] = warm_dispatch(sandbox, &gate, |round| {
        for (at, ssh) in ["ssh", shared].into_iter().enumerate() {
            let script = format!(
                "git -c core.sshCommand=\"{ssh}\" push -q big:plain main:refs/heads/b{round}-{at}
                 {ssh} big git -C plain worktree add -q ../w{round}-{at} b{round}-{at}"
            );
            by_hand[at].push(time(|| drop(sandbox.sh(&script).ok())));
        }
    });
    let [plain, shared] = by_hand.map(median);
    ratio("a warm dispatch, to the first instruction", begun, plain, 0.5);
    beside("the same, until the command returns", returned, plain);
    beside("against a baseline that shares its connection", begun, shared);
    wake(sandbox, &gate);
    let task = sandbox.dispatch("held", &gate.script);
    let _soldier = gate.await_soldier();
    let megabytes = own_megabytes(task.supervisor()) + memory_of(sandbox, "remote serve");
    under("memory here for each soldier", megabytes, 15.0, "MB");
}

pub fn kubernetes() {
    let Some((cluster, Ground { sandbox, .. })) = &start("kubernetes", Cluster::start) else {
        return;
    };
    let gate = Gate::to(cluster);
    let mut by_hand = Vec::new();
    let [returned, begun] = warm_dispatch(sandbox, &gate, |round| {
        by_hand.push(time(|| start_pod_with_clone(sandbox, round)));
        cluster.admin(["delete", "pod", &format!("plain-{round}"), "--grace-period=1"]).ok();
    });
    let plain = median(by_hand);
    ratio("a dispatch to a warm pod, to the first instruction", begun, plain, 0.2);
    beside("the same, until the command returns", returned, plain);
    wake(sandbox, &gate);

    let [few, many] = [6, 60].map(|count| troop((cluster, sandbox), &gate, count));
    ratio("60 pods against 6, until all are done", many.time, few.time, 12.0);
    under("memory here for each of 60 soldiers", many.megabytes_here, 15.0, "MB");
    println!("  of that, the relay has {:.1} MB", many.relay_megabytes);
    println!("  memory of the API server for each: {:.1} MB", many.server_megabytes);
}

fn start_pod_with_clone(sandbox: &Sandbox, round: usize) {
    let security = json!({
        "runAsNonRoot": true, "runAsUser": 1000, "allowPrivilegeEscalation": false,
        "capabilities": { "drop": ["ALL"] }, "seccompProfile": { "type": "RuntimeDefault" },
    });
    let container = json!({ "name": "it", "image": Cluster::IMAGE, "command": ["sleep", "600"], "securityContext": security });
    let pod = json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": { "name": format!("plain-{round}") },
        "spec": { "automountServiceAccountToken": false, "containers": [container] },
    });
    let script = format!(
        "k='kubectl --context=work --namespace=agents'; $k create -f -
         until [ $($k get pod plain-{round} -o jsonpath={{.status.phase}}) = Running ]; do sleep 0.05; done
         git bundle create -q - main | $k exec -i plain-{round} -- sh -c 'cd; cat >bundle; git clone -qb main bundle clone'"
    );
    sandbox.sh(&script).stdin(pod.to_string()).ok();
}

/// What a number of soldiers cost that each have a new pod. All but the time are for each.
struct Troop {
    time: Duration,
    megabytes_here: f64,
    relay_megabytes: f64,
    server_megabytes: f64,
}

fn troop((cluster, sandbox): (&Cluster, &Sandbox), gate: &Gate, count: u8) -> Troop {
    sandbox.vx(["camp", "gc", "--all"]).ok();
    eventually("no pod is left", || {
        cluster.admin(["get", "pods", "--output=name"]).ok().is_empty()
    });
    let server = sandbox
        .call("pgrep")
        .args(["-x", "kube-apiserver"])
        .ok()
        .parse()
        .map(Pid::from_raw)
        .unwrap();
    let (server_before, start) = (own_megabytes(server), Instant::now());
    let script = format!("{}; {}", commit("work"), gate.script);
    let tasks: Vec<_> =
        (0..count).map(|it| sandbox.dispatch(&format!("pod-{it}"), &script)).collect();
    let soldiers: Vec<_> = tasks.iter().map(|_| gate.await_soldier()).collect();
    let all_at_work = start.elapsed();

    let each = |total: f64| total / f64::from(count);
    let relays = memory_of(sandbox, " supervise ");
    let (megabytes_here, server_megabytes) = (
        each(relays + memory_of(sandbox, "remote serve")),
        each(own_megabytes(server) - server_before),
    );
    let ending = time(|| {
        drop(soldiers);
        sandbox.vx(["wait"]).args(tasks.iter().map(|task| &task.id)).ok();
    });
    for task in &tasks {
        strike(task, "done");
    }
    Troop {
        time: all_at_work + ending,
        megabytes_here,
        relay_megabytes: each(relays),
        server_megabytes,
    }
}

/// That of the processes here whose command line holds `text`.
fn memory_of(sandbox: &Sandbox, text: &str) -> f64 {
    sandbox.processes_with(text).into_iter().map(own_megabytes).sum()
}
