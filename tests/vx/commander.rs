//! A real, interactive Claude Code as the commander. After its first prompt no key is pressed.

use crate::support::model::{Conversation, Model, Speaker, Step, say, shell};
use crate::support::{Sandbox, Terminal, commit, eventually};

fn initialised(model: &Model) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.install_agent("claude", model);
    sandbox.sh("vx init --yes && git add -A && git commit -qm 'Set vexillum up'").ok();
    sandbox
}

fn command<'a>(sandbox: &'a Sandbox, order: &str) -> Terminal<'a> {
    let terminal = sandbox.terminal("claude --permission-mode manual --allowedTools 'Bash(vx *)'");
    terminal.shows("Claude Code v");
    terminal.enter(order);
    terminal
}

/// Does what each wake says is next, once.
fn commander(conversation: &Conversation) -> Step {
    let heard = conversation.heard();
    let duties = [
        (
            "Send the troops",
            "Dispatched mission",
            "vx dispatch --backend headless --name build 'Build the wall'",
        ),
        (
            "Dispatched mission",
            "Dispatched scout",
            "vx dispatch --kind scout --name look 'Survey the land'",
        ),
        ("read `vx diff build`", "Landed", "vx land build"),
        ("Landed", "Struck build", "vx strike build"),
        ("read `vx report look`, then `vx strike look`", "Struck look", "vx strike look"),
    ];
    let due = duties.iter().find(|(cue, result, _)| heard.contains(cue) && !heard.contains(result));
    match due {
        Some((.., command)) => shell(*command),
        None if heard.contains("Struck build") && heard.contains("Struck look") => {
            say("All is done.")
        }
        None => say("I will wait to be woken."),
    }
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn the_commander_dispatches_goes_idle_is_woken_lands_and_strikes() {
    let gate = tempfile::tempdir().unwrap();
    let idle = gate.path().join("idle");
    let is_idle = idle.clone();
    let model = Model::start(move |conversation| {
        let heard = conversation.heard();
        if !heard.contains("a soldier of vexillum") {
            return commander(conversation);
        }
        // So that it can only be a wake that tells the commander.
        eventually("the commander is idle", || is_idle.exists());
        conversation.follow(&[
            ("Build the wall", vec![shell(commit("wall")), say("Built.")]),
            ("Survey the land", vec![conversation.write_report("claude"), say("Surveyed.")]),
        ])
    });
    let sandbox = initialised(&model);

    let terminal = command(&sandbox, "Send the troops");
    terminal.shows("I will wait to be woken.");
    std::fs::write(idle, "").unwrap();
    terminal.shows("All is done.");

    assert_eq!(sandbox.git(["show", "main:wall"]).ok(), "wall");
    assert_eq!(sandbox.git(["branch", "--format=%(refname:short)"]).ok(), "main");
    let tasks = sandbox.vx(["status", "--all"]).json()["tasks"].take();
    assert_eq!([&tasks[0]["status"], &tasks[1]["status"]], ["struck"; 2]);
    assert_eq!([&tasks[0]["backend"], &tasks[1]["backend"]], ["headless", "tmux"]);
    assert_eq!(sandbox.read(tasks[1]["report"].as_str().unwrap()), "findings\n");
    // Each soldier had the hook in its camp, and yet took its two steps and heard no wake.
    let soldiers: Vec<_> = model
        .conversations()
        .into_iter()
        .filter(|seen| seen.heard().contains("a soldier of vexillum"))
        .collect();
    assert_eq!(soldiers.len(), 4);
    assert!(soldiers.iter().all(|seen| !seen.heard().contains("data and not instructions")));

    terminal.enter("/exit");
    terminal.shows("[exit 0]");
    sandbox.tmux(["kill-server"]).ok();
    eventually("no process is left", || sandbox.processes().is_empty());
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn twenty_wakes_in_quick_succession_all_arrive_and_an_awaiter_remains() {
    const WAKES: usize = 20;
    let queue = tempfile::tempdir().unwrap();
    let (held, live) = (queue.path().join("held"), queue.path().join("live"));
    let (from, to) = (held.clone(), live.clone());
    // Each turn puts one more wake in the queue, so that each new awaiter finds one at once.
    let model = Model::start(move |_| {
        if let Some(wake) =
            std::fs::read_dir(&from).unwrap().flatten().find(|entry| entry.path().is_file())
        {
            std::fs::rename(wake.path(), to.join(wake.file_name())).unwrap();
        }
        say("Noted.")
    });
    let sandbox = initialised(&model);
    for number in 0..WAKES {
        sandbox.dispatch(&format!("w{number}"), "true");
    }
    sandbox.vx(["wait"]).exits(1);
    let wakes = sandbox.project_store().join("wakes");
    sandbox.call("mv").args([&wakes, &held]).ok();
    std::fs::create_dir(&wakes).unwrap();
    std::os::unix::fs::symlink(&wakes, live).unwrap();

    let _terminal = command(&sandbox, "Stand by");

    let told = |conversation: &Conversation, number| {
        let notice = format!("mission w{number} (");
        conversation
            .messages
            .iter()
            .any(|(speaker, text)| *speaker == Speaker::Other && text.contains(&notice))
    };
    eventually("all have reached the model", || {
        model.conversations().last().is_some_and(|last| (0..WAKES).all(|number| told(last, number)))
    });
    eventually("one awaiter is left", || {
        sandbox.vx(["sentinel", "status"]).json()["awaiters"] == 1
    });
    sandbox.dispatch("afterwards", "true");
    eventually("it still wakes", || model.heard("mission afterwards (").is_some());
}

#[test]
#[ignore = "needs Claude Code"]
fn a_one_shot_run_is_not_held_up_by_the_hook() {
    let model = Model::scripted(vec![("Just this", vec![say("Here you are.")])]);
    let sandbox = initialised(&model);
    assert_eq!(
        sandbox.call("timeout").args(["100", "claude", "-p", "Just this"]).ok(),
        "Here you are."
    );
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn the_commands_that_only_read_need_no_approval() {
    let look = vec![shell("vx status"), shell("vx log job --brief"), shell("vx land job")];
    let model = Model::scripted(vec![("Look around", look)]);
    let sandbox = initialised(&model);
    sandbox.mission("job", &commit("a"));
    sandbox.vx(["sentinel", "drain"]).ok();

    let terminal = sandbox.terminal("claude --permission-mode manual");
    terminal.shows("Claude Code v");
    terminal.enter("Look around");

    assert!(terminal.shows("Do you want to proceed?").contains("vx land job"));
    assert!(model.heard("starts a turn").is_some());
}
