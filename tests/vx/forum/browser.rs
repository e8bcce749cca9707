//! The forum in real Chromium. A test here sets the scene, and `tests/browser/` plays the general.

use super::pack;
use crate::support::model::{Model, say, shell};
use crate::support::{Sandbox, commit, eventually, tools};

/// Runs the function `scenario` of `tests/browser/<file>.mjs`.
#[track_caller]
fn play(sandbox: &Sandbox, file: &str, scenario: &str) {
    sandbox.install_node();
    sandbox.install("chromium", &which::which("chromium").expect("chromium is on the PATH"));
    sandbox
        .call("node")
        .args([tools::in_project("tests/browser/play.mjs")])
        .args([file, scenario])
        .ok();
}

macro_rules! scenarios {
    ($($test:ident: $scene:expr, $file:literal, $scenario:literal;)+) => {$(
        #[test]
        #[ignore = "needs Chromium"]
        fn $test() {
            play(&$scene, $file, $scenario);
        }
    )+};
}

scenarios! {
    comments_gather_in_a_queue_and_only_send_and_end_is_a_go_ahead: Sandbox::new(), "panel", "queue";
    it_can_be_used_by_keyboard_in_a_narrow_window: Sandbox::new(), "panel", "keyboard";
    a_form_answers_with_no_script: Sandbox::new(), "panel", "form";
    a_change_reloads_the_frame_where_it_was: Sandbox::new(), "panel", "reload";
    ten_reviews_are_open_at_once_and_tabs_stay_in_step: Sandbox::new(), "panel", "tabs";
    a_server_killed_amid_200_items_loses_and_doubles_none: Sandbox::new(), "panel", "crash";
    closing_a_tab_with_unsaved_words_asks_first: Sandbox::new(), "panel", "unsaved";
    closing_a_tab_with_an_open_comment_asks_first: Sandbox::new(), "panel", "halfWritten";
    feedback_from_a_linked_page_names_that_page: Sandbox::new(), "panel", "linked";
    an_answer_outlasts_a_new_question_in_its_place_and_a_look_at_it: Sandbox::new(), "panel", "moved";
    a_renewed_page_moves_no_fold_and_no_answer_to_another_place: asking_twice(), "pages", "renewed";
    a_pages_script_cannot_reach_the_panel: Sandbox::new(), "guards", "script";
    a_page_gets_nothing_sent_or_opened_unseen: Sandbox::new(), "guards", "unseen";
    two_answers_to_one_question_are_not_both_sent: Sandbox::new(), "panel", "clash";
    bad_uploads_are_refused_and_markup_shows_as_text: Sandbox::new(), "guards", "input";
    a_muster_button_reaches_the_inbox_with_its_task: troop(), "pages", "muster";
    a_comment_on_a_diff_line_reaches_the_inbox_with_its_task: troop(), "pages", "diff";
    a_change_of_5000_lines_opens_and_odd_files_are_shown_as_such: odd_change(), "pages", "large";
    the_tray_finds_faults_and_wakes_nobody_until_it_is_sent: Sandbox::new(), "layout", "faults";
    the_tray_finds_nothing_in_our_own_pages: with_pack(troop()), "layout", "sound";
    without_the_pack_a_diagram_shows_as_its_source: Sandbox::new(), "whiteboard", "bare";
    a_flowchart_is_redrawn_sent_and_never_lost: with_pack(Sandbox::new()), "whiteboard", "redraw";
    a_board_that_is_queued_twice_keeps_both_notes: with_pack(Sandbox::new()), "whiteboard", "twice";
    what_another_tab_has_drawn_is_kept: with_pack(Sandbox::new()), "whiteboard", "rivals";
    only_a_page_with_a_diagram_loads_the_pack: with_pack(Sandbox::new()), "whiteboard", "kinds";
}

fn with_pack(sandbox: Sandbox) -> Sandbox {
    pack::install(&sandbox);
    sandbox
}

/// Tasks in many states, with markup in all that a soldier can write.
fn troop() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("retry.rs", "fn delay() -> u32 {\n    100\n}\n\nfn old() {}\n");
    sandbox.sh("git add . && git commit -qm 'Add retries'").ok();
    let rewrite = |body: &str| {
        format!(
            "printf 'fn delay() -> u32 {{\\n{body}\\n}}\\n\\n' > retry.rs; git add .; git commit -qm '<b>Wait</b> longer'"
        )
    };
    sandbox.mission(
        "jitter",
        &format!("echo a > '<b>name.txt'; {}", rewrite(r"    // <b>code</b>\n    200")),
    );
    sandbox.mission("backoff", &rewrite("    300"));
    let ask = r"printf 'needs-decision: Which <b>hash</b>?\n- SHA-256\n- BLAKE3\n'";
    sandbox.dispatch("keys", ask).settles_as("blocked");
    sandbox.dispatch("flaky", "echo '<b>boom</b>'; exit 3").settles_as("failed");
    let report = r#"printf '# Retries\n\nThree <b>places</b> retry.\n' > "$VX_REPORT""#;
    sandbox
        .task(sandbox.dispatching("survey", report).args(["--kind", "scout"]))
        .settles_as("done");
    sandbox.dispatch("slow", &sandbox.held("gate", &commit("slow")));
    sandbox
        .vx(["pending", "add", "Keep the <b>v1</b> API?", "--option", "keep", "--option", "drop"])
        .ok();
    sandbox
}

/// A mission that asks with no options, and once answered adds an earlier file and asks again.
fn asking_twice() -> Sandbox {
    let sandbox = Sandbox::new();
    let script = format!(
        r#"if [ -z "$VX_ANSWER" ]; then {}; else {}; fi; echo "needs-decision: And after $VX_ANSWER?""#,
        commit("z"),
        commit("a")
    );
    sandbox.dispatch("work", &script).settles_as("blocked");
    sandbox
}

fn odd_change() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.sh("seq 50 > before.txt; echo x > gone.txt; git add .; git commit -qm More").ok();
    sandbox.mission(
        "odd",
        r"git mv before.txt after.txt; git rm -q gone.txt; printf '\0\1' > logo.bin; seq 200000 > huge.txt
          seq 5000 | sed 's/.*/const N&: u32 = &;/' > table.rs; git add .; git commit -qm Odd",
    );
    sandbox
}

#[test]
#[ignore = "needs Chromium, Claude Code and tmux"]
fn an_annotation_with_an_image_wakes_claude_code_which_replies_and_confirms() {
    let confirm = r"vx forum inbox --ack $(sed -n 's/^uid: //p' seen.txt)";
    let model = Model::scripted(vec![
        ("Show me the plan", vec![shell("vx forum plan.html --no-open"), say("The plan is open.")]),
        (
            "the general has sent feedback",
            vec![
                shell("vx forum inbox | tee seen.txt"),
                shell("vx forum reply plan.html --reply 'Made it **smaller**.'"),
                shell("sh confirm.sh"),
                say("Feedback handled."),
            ],
        ),
    ]);
    let mut sandbox = Sandbox::new();
    sandbox.install_agent("claude", &model);
    sandbox.vx(["init", "--yes"]).ok();
    sandbox.write("confirm.sh", confirm);
    sandbox.write("plan.html", "<!doctype html><h1>Plan</h1><p id=step>Build a big cache.</p>");
    let terminal =
        sandbox.terminal("claude 'Show me the plan' --permission-mode manual --allowedTools Bash");
    terminal.shows("The plan is open.");

    play(&sandbox, "panel", "commander");

    terminal.shows("Feedback handled.");
    let heard = model.heard("Too big.").expect("the commander has read the inbox").heard();
    assert!(
        heard.contains(r##"selector: "#step""##) && heard.contains(r#""type":"image/png""#),
        "{heard}"
    );
    eventually("the commander listens again", || {
        sandbox.vx(["sentinel", "status"]).json()["awaiters"] == 1
    });
    assert_eq!(sandbox.inbox().len(), 0);
}
