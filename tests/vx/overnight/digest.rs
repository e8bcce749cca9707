use serde_json::json;

use super::with_agent;
use crate::checks::names;
use crate::support::model::{Model, say};
use crate::support::{Sandbox, commit};

#[test]
fn the_digest_sorts_the_night_and_forgets_only_what_is_over() {
    let sandbox = Sandbox::new();
    sandbox.mission("in", &commit("a")).vx("land").args(["--strike"]).ok();
    sandbox.mission("dropped", &commit("b")).vx("strike").args(["--discard"]).ok();
    sandbox.mission("ready", &commit("c"));
    sandbox.dispatch("asks", r"printf 'needs-decision: Tabs?\n- yes\n- no'").settles_as("blocked");
    sandbox.dispatch("broken", "exit 3").settles_as("failed");
    sandbox.dispatch("busy", "sleep 600");
    sandbox.vx(["pending", "add", "Keep v1?"]).ok();

    let digest = sandbox.vx(["digest"]).json();

    let sections = ["landed", "struck", "waiting", "failed", "under_way"]
        .map(|key| names(&digest[key]).join(" "));
    assert_eq!(sections, ["in", "dropped", "asks ready", "broken", "busy"]);
    let page = sandbox.vx(["digest"]).ok();
    for part in [
        "Landed (1)\n  in  landed",
        "asks: Tabs?\n    1. yes\n    2. no\n    vx decide asks ANSWER",
        "Keep v1?",
        "no tokens used",
    ] {
        assert!(page.contains(part), "{part:?} is not in {page}");
    }
    let now = sandbox.vx(["digest", "--since", "0s"]).json();
    assert_eq!(["landed", "struck", "waiting"].map(|key| names(&now[key]).len()), [0, 0, 2]);
}

#[test]
#[ignore = "needs Claude Code and Codex"]
fn usage_is_summed_by_day_project_and_model_and_outlives_the_task() {
    let model = Model::scripted(vec![("Say so", vec![say("So.")])]);
    let mut sandbox = with_agent("claude", &model);
    sandbox.install_agent("codex", &model);
    assert!(sandbox.vx(["usage"]).ok().starts_with("Nothing was used"));
    let other = sandbox.make_repo("other");
    let here = sandbox.task(sandbox.vx(["dispatch", "Say so"]));
    let cost = here.settles_as("unconfirmed")["usage"]["cost_usd"].take();
    sandbox.sh("vx dispatch --harness codex 'Say so'; ! vx wait").within(other).ok();

    assert!(sandbox.vx(["status"]).ok().contains("In all: 100 tokens in, 10 out, $0.000"));
    here.vx("strike").ok();
    let usage = sandbox.vx(["usage"]).within(sandbox.root()).json();

    assert_eq!(
        [&usage["total"]["input_tokens"], &usage["total"]["cost_usd"]],
        [&json!(200), &cost]
    );
    assert_eq!(names(&usage["models"]), ["claude sonnet", "codex"]);
    assert_eq!(names(&usage["projects"]).len(), 2);
    assert_eq!(sandbox.vx(["digest"]).json()["usage"]["input_tokens"], 100);
    assert_eq!(sandbox.vx(["digest", "--all-projects"]).json()["usage"]["input_tokens"], 200);
}

#[test]
fn an_earlier_day_counts_only_within_since_and_a_damaged_sheet_is_named() {
    let sandbox = Sandbox::new();
    let then = jiff::ZonedDateTime::now() - jiff::SignedDuration::from_hours(10 * 24);
    let usage = json!({ "input_tokens": 5, "output_tokens": 1, "cache_read_tokens": 0, "cache_write_tokens": 0 });
    let sheet = json!({
        "schema_version": 1, "day": then.date(), "project": "app-0123abcd", "task": "0123456789abcdef",
        "entries": [{ "hour": then.timestamp(), "harness": "pi", "usage": usage }],
    });
    let folder = sandbox.vx_home().join(format!("usage/{}", then.date()));
    sandbox.write(folder.join("0123456789abcdef.json"), sheet.to_string());
    sandbox.write(folder.join("fedcba9876543210.json"), "{");

    assert_eq!(sandbox.vx(["usage"]).json()["days"], json!([]));
    let month = sandbox.vx(["usage", "--since", "30d"]).exits(0);
    assert!(
        month.stdout.contains(&format!("{}  5 ", then.date())) && month.stderr.contains("damaged"),
        "{month}"
    );
}
