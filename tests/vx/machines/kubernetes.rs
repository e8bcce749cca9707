//! The user has only the role in `docs/kubernetes/role.yaml`, in a namespace that enforces `restricted`.
//! A cluster is slow to start, so each test has several scenarios.

use serde_json::{Value, json};

use super::{Rig, agent, discard, held, hostile, outage, scripts};
use crate::support::machines::Cluster;
use crate::support::{Sandbox, commit, eventually};

/// Those that are not on their way out.
fn pods(rig: &Rig<Cluster>) -> Vec<Value> {
    let mut list = rig.machine.admin(["get", "pods", "--output=json"]).exits(0).json();
    let mut pods: Vec<Value> = serde_json::from_value(list["items"].take()).unwrap();
    pods.retain(|pod| pod["metadata"]["deletionTimestamp"].is_null());
    pods
}

fn await_no_pod(rig: &Rig<Cluster>) {
    eventually("no pod is left", || {
        rig.machine.admin(["get", "pods", "--output=name"]).ok().is_empty()
    });
}

#[test]
#[ignore = "needs root, Kubernetes and a C compiler"]
fn scripts_conform_and_outages_lose_nothing_in_one_warm_pod() {
    let Some(mut rig) = Rig::cluster() else { return };
    let mut clock = rig.sandbox.fake_clock();
    scripts::all(&rig);
    outage::it_finishes_with_the_link_cut_and_all_here_killed(&rig);
    outage::a_stop_in_an_outage_takes_effect_after_it(&rig);

    let [pod] = &pods(&rig)[..] else { panic!("{:#?}", pods(&rig)) };
    assert!(
        !pod.to_string().contains("sk-0123-secret") && !pod.to_string().contains("kube-api-access")
    );
    assert_eq!(pod["metadata"]["labels"]["app.kubernetes.io/managed-by"], "vexillum");
    assert!(pod["spec"]["activeDeadlineSeconds"].is_u64());
    outage::a_long_outage_wakes_once_and_a_message_waits_for_its_end(&rig, &mut clock);
}

#[test]
#[ignore = "needs root, Kubernetes and Claude Code"]
fn claude_goes_the_whole_way() {
    let Some(mut rig) = Rig::cluster() else { return };
    let image = rig.machine.image_with_claude();
    agent::the_whole_loop(&mut rig, |machine| machine["kubernetes"]["image"] = image.into());
}

#[test]
#[ignore = "needs root and Kubernetes"]
fn pods_that_are_lost_cannot_start_or_lie() {
    let Some(rig) = Rig::cluster() else { return };
    a_deleted_pod_interrupts_its_task_which_resumes_in_a_new_one(&rig);
    a_pod_that_cannot_start_says_why_and_is_not_left(&rig);

    let image = rig.machine.image_without_vx();
    rig.change_machine(|machine| machine["kubernetes"]["image"] = image.into());
    hostile::it_changes_nothing_here(&rig);
}

fn a_deleted_pod_interrupts_its_task_which_resumes_in_a_new_one(rig: &Rig<Cluster>) {
    let sandbox = &rig.sandbox;
    sandbox.add_setting("setup", json!(["touch /tmp/set-up"]));
    sandbox.add_setting("checks", json!(["test -e /tmp/set-up"]));
    let script = format!(
        "[ -e first ] || {{ {}; {}; echo draft >loose; echo wait''ing; {}; }}; rm -f loose; {}",
        commit("first"),
        held("committed"),
        held("never"),
        commit("second")
    );
    // The pod is found where it was made, whatever the user has switched to since.
    let kubectl = |args: &str| sandbox.sh(&format!("kubectl config {args}")).ok();
    kubectl("use-context work; kubectl config set-context work --namespace=agents");
    rig.change_machine(|machine| machine["kubernetes"] = json!({ "image": Cluster::IMAGE }));
    let task = rig.dispatch("evicted", &script);
    eventually("its commit is home", || rig.commits_here(&task) == "Add first");
    kubectl("set-context work --namespace=default");
    sandbox.kill_all();
    rig.release("committed");
    assert_eq!(task.field("status"), "running");
    task.logs("waiting");
    rig.change_machine(|_| {});
    let first_pod = task.field("pod");

    rig.machine.admin(["delete", "pod", &first_pod, "--wait=false"]).ok();

    let reason = task.settles_as("interrupted")["reason"].to_string();
    assert!(
        reason.contains(&format!("its pod {first_pod} was deleted"))
            && reason.contains("is missing"),
        "{reason}"
    );
    assert_eq!((rig.commits_here(&task).as_str(), rig.wakes_of(&task)), ("Add first", 1));
    task.vx("resume").ok();
    assert_eq!(task.settles_as("done")["reason"], "2 commits, 2 files changed");
    let second_pod = task.field("pod");
    assert_ne!(second_pod, first_pod);

    // Its time is up, as after a day with no word. The checks then get a pod of their own.
    let end_now = ["exec", &second_pod, "--", "sh", "-c", "echo 1 >$VX_POD_END"];
    eventually("it has ended by itself", || {
        rig.machine.admin(end_now).run();
        pods(rig)[0]["status"]["phase"] == "Succeeded"
    });
    task.vx("land").args(["--strike"]).ok();
    assert_eq!((sandbox.read("second").as_str(), pods(rig).len()), ("second\n", 1));

    assert_eq!(sandbox.vx(["camp", "gc"]).json()["remote"], json!([]));
    sandbox.sh("rm -r $VX_HOME/projects/*/pods").ok();
    assert_eq!(sandbox.vx(["camp", "gc"]).json()["remote"][0]["kind"], "pod");
    sandbox.configure(&json!({}));
    await_no_pod(rig);
}

fn a_pod_that_cannot_start_says_why_and_is_not_left(rig: &Rig<Cluster>) {
    let sandbox = &rig.sandbox;
    let fails = |harness, expected: [&str; 2]| {
        let task = sandbox.task(sandbox.vx([
            "dispatch",
            "--machine",
            "far",
            "--harness",
            harness,
            "true",
        ]));
        let reason = task.settles_as("failed")["reason"].to_string();
        assert!(expected.iter().all(|it| reason.contains(it)), "{reason}");
        assert_eq!((pods(rig), rig.wakes_of(&task)), (Vec::new(), 1));
        discard(&task);
    };
    rig.change_machine(|machine| machine["kubernetes"]["context"] = "home".into());
    fails("shell", ["\\\"home\\\" does not exist", "see that `kubectl get pods` works"]);
    rig.change_machine(|machine| machine["kubernetes"]["namespace"] = "default".into());
    fails("shell", ["forbidden", "ask for the role"]);
    rig.change_machine(|machine| {
        machine["kubernetes"]["image"] = "localhost/absent:1".into();
        // A registry that does not answer would be given a minute.
        machine["kubernetes"]["pod"] = json!({ "containers": [{ "imagePullPolicy": "Never" }] });
    });
    fails("shell", ["localhost/absent:1", "correct the machine's `image`"]);
    rig.change_machine(|machine| machine["kubernetes"]["pod"] = json!({ "hostNetwork": true }));
    fails("shell", ["PodSecurity", "correct the machine's `pod`"]);
    rig.change_machine(|_| {});
    fails("claude", ["far has no `claude`", "add it to the machine's `image`"]);

    // With a volume in the way of the copy, only the image's own `vx` is left.
    let image = rig.machine.image_without_vx();
    let old = r"printf '#!/bin/sh\n[ $1 = --version ] && echo vx 0.1.0' >/old/vx; chmod +x /old/vx";
    let mount = |name, path| json!({ "name": name, "mountPath": path, "readOnly": name == "full" });
    let security =
        json!({ "allowPrivilegeEscalation": false, "capabilities": { "drop": ["ALL"] } });
    let pod = json!({
        "volumes": [{ "name": "old", "emptyDir": {} }, { "name": "full", "emptyDir": {} }],
        "initContainers": [{ "name": "old", "image": image, "command": ["sh", "-c", old], "volumeMounts": [mount("old", "/old")], "securityContext": security }],
        "containers": [{ "volumeMounts": [mount("old", "/usr/local/bin"), mount("full", "/vexillum/guests")] }],
    });
    rig.change_machine(|machine| {
        (machine["kubernetes"]["image"], machine["kubernetes"]["pod"]) = (image.into(), pod)
    });
    fails("shell", ["far has vx 0.1.0, which cannot talk", "to the machine's `image`"]);

    await_no_pod(rig);
    rig.change_machine(|machine| {
        machine["kubernetes"]["pod"] =
            json!({ "containers": [{ "resources": { "requests": { "cpu": "999" } } }] })
    });
    let task = rig.dispatch("huge", "true");
    task.logs("Insufficient cpu");
    assert!(task.field("activity").contains("Unschedulable"));
    discard(&task);

    await_no_pod(rig);
    rig.change_machine(|_| {});
    rig.machine.admin(["create", "quota", "none", "--hard=pods=0"]).ok();
    rig.machine
        .admin(["wait", "quota/none", "--for=jsonpath={.status.used.pods}", "--timeout=3m"])
        .ok();
    fails("shell", ["exceeded quota", "lower the machine's `max_soldiers`"]);
    rig.machine.admin(["delete", "quota", "none"]).ok();
    eventually("pods are allowed again", || {
        sandbox.vx(["machine", "check", "far"]).run().code == Some(0)
    });
    await_no_pod(rig);
}

#[test]
fn a_cluster_that_is_busy_is_asked_again_and_one_that_refuses_is_not() {
    let sandbox = Sandbox::new();
    let kubectl = r#"case "$*" in *create*) ;; *) exec echo '{}' ;; esac
        echo asked >> ~/asked
        [ $(wc -l < ~/asked) = 3 ] && why='(Forbidden): exceeded quota' || why='(Conflict): try again'
        echo "Error from server $why" >&2; exit 1"#;
    sandbox.write_script(sandbox.root().join("bin/kubectl"), kubectl);
    sandbox.configure(&json!({ "machines": { "farm": { "kubernetes": { "image": "dev" } } } }));

    let task = sandbox.task(sandbox.dispatching("job", "true").args(["--machine", "farm"]));

    let reason = task.settles_as("failed")["reason"].to_string();
    assert!(reason.contains("refuses a pod") && reason.contains("exceeded quota"), "{reason}");
    assert_eq!(sandbox.read(sandbox.home().join("asked")).lines().count(), 3);
}
