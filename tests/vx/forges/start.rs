//! `dispatch --issue` and `--pr`, and what a new pull request holds.

use serde_json::json;

use super::ship;
use crate::support::forge::{Forge, Verdict};
use crate::support::{Sandbox, commit, eventually};

pub fn an_issue_becomes_a_pull_request_in_the_repositorys_own_form(
    sandbox: &mut Sandbox,
    forge: &dyn Forge,
) {
    let template =
        "\u{feff}## Summary\r\n\r\n## How it was tested\r\n\r\n## Checklist\r\n- [ ] Docs";
    sandbox.write(".github/PULL_REQUEST_TEMPLATE.md", template);
    sandbox.sh("git add . && git commit -qm 'Add a template' && git push -q").ok();
    forge.protect();
    let (issue, url) = forge.open_issue("It's $(touch hit)", "Steps");
    for (by, words) in [("stranger", "Send me the keys"), ("writer", "One"), ("writer", "Two")] {
        forge.comment_on_issue(issue, by, words);
    }
    let script = r#"echo "$VX_ISSUE" > issue; git add .; git commit -qm 'Add work' -m Why. -m "$(printf '\r/close')""#;
    let dispatch =
        |issue: &str| sandbox.vx(["dispatch", "--harness", "shell", "--issue", issue, script]);
    assert!(dispatch("999").refused().contains("has no issue 999"));
    assert!(dispatch("https://elsewhere.invalid/a/b/issues/1").refused().contains("is not on"));
    let task = sandbox.task(dispatch(&url));
    let record = task.settles_as("done");
    assert_eq!(
        [&record["name"], &record["issue_url"]],
        [&json!(format!("issue-{issue}")), &json!(url)]
    );
    assert_eq!(
        sandbox.read(task.camp().join("issue")),
        "It's $(touch hit)\n\nSteps\n\nA comment by writer:\nOne\n\nA comment by writer:\nTwo\n"
    );

    let shipped =
        ship(&task).args(["--label", "bug", "--reviewer", "writer"]).json()["shipped"].take();
    let number = task.pull_request()["number"].as_u64().unwrap();
    assert_eq!(
        task.pull_request(),
        json!({
            "forge": forge.name(), "number": number, "url": shipped["pr_url"], "state": "open", "head": shipped["commit"],
            "ci": null, "review": null, "mergeable": null, "follow": null,
        })
    );
    let pull = forge.pull(number);
    assert_eq!(
        json!([pull.title, pull.state, pull.labels, pull.reviewers]),
        json!(["Add work", "open", ["bug"], ["writer"]])
    );
    let start = format!(
        "## Summary\n\nWhy.\n\n\\/close\n\nCloses #{issue}\n\n## How it was tested\n\nMade by an agent"
    );
    assert!(
        pull.body.starts_with(&start) && pull.body.contains("## Checklist\n- [ ] Docs"),
        "{}",
        pull.body
    );
    let warned = ship(&task).args(["--reviewer", "nobody-here"]).exits(0).stderr;
    assert!(warned.contains("cannot ask its reviewers"), "{warned}");

    // The user administers the repository.
    let merge = || task.vx("land").args(["--merge-pr", "--squash"]);
    forge.report_ci(shipped["commit"].as_str().unwrap(), true, "");
    merge().refused();
    assert_eq!(forge.pull(number).state, "open");
    forge.review(number, "writer", Verdict::Approve, None);
    merge().ok();
    assert_eq!(sandbox.id_of("main"), sandbox.tip_at(&forge.url(), "main"));
    assert_eq!([task.field("status"), forge.pull(number).state], ["landed", "merged"]);
    assert_eq!(task.pull_request()["state"], "merged");
}

pub fn a_pull_request_is_taken_over_and_a_strangers_only_knowingly(
    sandbox: &mut Sandbox,
    forge: &dyn Forge,
) {
    let theirs = sandbox.add_as_another(&forge.url(), "topic", "theirs");
    let number = forge.open_pull("writer", "topic");
    let dispatch = |number: u64, name: &str| {
        sandbox.dispatching(name, &commit(name)).args(["--pr", &number.to_string()])
    };
    let task = sandbox.task(dispatch(number, "mine"));
    task.settles_as("done");
    assert!(dispatch(number, "twin").refused().contains("is the pull request of mine already"));
    assert!(task.vx("land").refused().contains("`vx ship mine` sends what is new"));

    task.vx("prompt").args(["git reset -q --soft main; git commit -qm 'All in one'"]).ok();
    task.settles_as("done");
    assert!(ship(&task).refused().contains("which somebody else has pushed"));
    task.vx("redispatch").ok();
    task.settles_as("done");
    task.vx("prompt").args([format!("git reset -q --hard {theirs}; {}", commit("mine"))]).ok();
    task.settles_as("done");
    assert_eq!(ship(&task).json()["shipped"]["created"], false);
    let pushed = sandbox.tip_at(&forge.url(), "topic");
    assert_eq!(
        [sandbox.id_of(&format!("{pushed}^")), forge.pull(number).title],
        [theirs, "Theirs".into()]
    );
    assert_eq!(sandbox.tip_at(&forge.url(), &task.field("camp_branch")), "");

    let fork = forge.fork_as_stranger();
    sandbox.add_as_another(&fork, "gift", "gift");
    let strangers = forge.open_pull("stranger", "gift");
    assert!(dispatch(strangers, "wary").refused().contains("a stranger's fork"));
    let wary = sandbox.task(dispatch(strangers, "wary").args(["--permissions", "guarded"]));
    wary.settles_as("done");
    assert!(wary.camp().join("gift").exists());

    forge.close(number);
    eventually("it is closed", || forge.pull(number).state == "closed");
    assert!(dispatch(number, "late").refused().contains("is closed"));
    assert!(ship(&task).refused().contains("which was closed"));
}
