//! The forum in real browsers. A test here sets the scene, and `tests/browser/` plays the general.

use serde_json::json;

use super::pack;
use crate::support::model::{Model, say, shell};
use crate::support::{Sandbox, commit, eventually};

macro_rules! scenarios {
    ($($test:ident: $scene:expr, $file:literal, $scenario:literal;)+) => {$(
        #[test]
        #[ignore = "needs Chromium"]
        fn $test() {
            $scene.play($file, $scenario);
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
    a_changed_answer_is_the_one_that_goes_with_the_go_ahead: Sandbox::new(), "meant", "changedMind";
    a_form_that_was_only_filled_in_is_sent_in_its_own_words: Sandbox::new(), "meant", "fields";
    a_new_version_makes_no_choice_for_the_general: Sandbox::new(), "meant", "changedForm";
    a_page_with_a_script_takes_no_keys_and_sets_no_tabs_at_odds: Sandbox::new(), "meant", "restlessPage";
    buttons_with_no_id_are_known_by_their_words: Sandbox::new(), "meant", "buttons";
    a_comment_follows_its_paragraph: Sandbox::new(), "meant", "moved";
    a_comment_follows_its_paragraph_on_a_page_with_a_script: Sandbox::new(), "meant", "movedByReload";
    no_key_is_lost_while_the_page_changes: Sandbox::new(), "meant", "typing";
    no_key_is_lost_while_a_page_with_a_script_changes: Sandbox::new(), "meant", "typingByReload";
    keys_select_words_and_reach_all_text: Sandbox::new(), "meant", "keys";
    a_draft_is_one_thing_across_tabs: Sandbox::new(), "meant", "twoTabs";
    an_image_is_taken_wherever_it_is_given: Sandbox::new(), "meant", "images";
    words_can_be_copied_from_a_tab_whose_port_is_taken: Sandbox::new(), "meant", "portTaken";
    markdown_shows_its_images_and_a_reply_opens_at_its_start: Sandbox::new(), "meant", "reading";
    in_a_random_run_the_inbox_equals_the_screen: Sandbox::new(), "random", "run";
    with_no_commander_a_day_is_run_from_the_board: troop(), "board", "day";
    nothing_moves_under_the_pointer_or_the_caret: troop(), "board", "steady";
    an_answer_to_an_earlier_question_is_held_back: asking_twice(), "board", "askedAnew";
    with_no_environment_an_order_goes_to_the_commander_once: troop(), "board", "relayed";
    an_order_has_the_callers_variables_can_be_stopped_and_outlives_the_server: troop(), "board", "apart";
    a_discard_or_restore_of_what_has_moved_on_is_refused: troop(), "board", "stale";
    the_board_flags_what_is_amiss: amiss(), "board", "flags";
    no_page_and_no_soldier_gives_an_order: troop(), "board", "forged";
    a_tab_whose_page_becomes_the_board_reloads_once: Sandbox::new(), "board", "replacesPage";
    a_stack_and_rival_tries_are_run_from_the_board: scripted(), "board", "shapes";
    a_review_goes_in_rounds_and_lands_what_was_shown: varied_change(), "pages", "rounds";
    a_change_can_be_read_in_every_way: varied_change(), "pages", "reading";
    the_tray_finds_what_is_hidden_and_counts_it_all: Sandbox::new(), "layout", "hidden";
    each_kind_of_edit_on_a_whiteboard_has_its_words: with_pack(Sandbox::new()), "whiteboard", "words";
    a_drawing_and_its_note_stay_with_their_diagram: with_pack(Sandbox::new()), "whiteboard", "owners";
    labels_loops_and_dialogs_are_whole: with_pack(Sandbox::new()), "whiteboard", "legible";
    a_pages_script_cannot_reach_the_panel: Sandbox::new(), "guards", "script";
    a_page_gets_nothing_sent_or_opened_unseen: Sandbox::new(), "guards", "unseen";
    two_answers_to_one_question_are_not_both_sent: Sandbox::new(), "panel", "clash";
    bad_uploads_are_refused_and_markup_shows_as_text: Sandbox::new(), "guards", "input";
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
    let mut sandbox = scripted();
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
    sandbox.set_env("FROM_MUSTER", "yes");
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

fn amiss() -> Sandbox {
    let sandbox = Sandbox::new();
    let lib = sandbox.make_repo("lib");
    for name in ["left", "right"] {
        let dispatch =
            sandbox.dispatching(name, &format!("echo {name} > README; git commit -qam Mine"));
        sandbox.task(dispatch.args(["--project"]).args([&lib])).settles_as("done");
    }
    sandbox.mission("loose", &format!("{}; touch forgotten", commit("a")));
    sandbox.dispatch("paused", r"printf 'paused: CI\nuntil: 1h' > $VX_PAUSE").logs("paused");
    let first = sandbox.task(
        sandbox
            .dispatching("first", &sandbox.held("go", "echo x > $VX_REPORT"))
            .args(["--kind", "scout"]),
    );
    sandbox.task(sandbox.dispatching("held", "true").args(["--after", &first.id]));
    sandbox.write(sandbox.vx_home().join("settings.json"), r#"{"chekcs": []}"#);
    sandbox.release("go");
    sandbox
}

fn varied_change() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.commits(
        r"seq -f 'line %g' 73 > long.txt; seq -f 'old name %g' 9 > before.txt; printf 'one\ntwo\n' > dos.txt
        echo true > run.sh",
    );
    sandbox.mission(
        "work",
        r"sed -i 's/line \(25\|70\)$/changed \1/' long.txt; git mv before.txt renamed.txt; sed -i 3d renamed.txt
        sed -i 's/$/\r/' dos.txt; chmod +x run.sh; echo locked > package-lock.json; printf '\0\1' > logo.bin
        echo other > other.txt; git add .; git commit -qm Work",
    );
    sandbox
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs Firefox"]
fn the_main_paths_work_in_firefox() {
    troop().play_in("firefox-esr", "board", "day");
    varied_change().play_in("firefox-esr", "pages", "rounds");
    for scenario in ["changedMind", "moved", "typing"] {
        Sandbox::new().play_in("firefox-esr", "meant", scenario);
    }
}

#[test]
#[ignore = "needs Chromium and Claude Code"]
fn comments_go_straight_to_the_soldier_and_its_answer_shows() {
    let write = |text| shell(format!("echo {text} try > work; git add work; git commit -qm Work"));
    let model = Model::scripted(vec![
        ("Have a go", vec![write("first")]),
        ("Try harder", vec![write("second"), say("1. I tried **harder**.")]),
    ]);
    let mut sandbox = Sandbox::new();
    sandbox.install_agent("claude", &model);
    sandbox.allow_claude_all_commands();
    sandbox.task(sandbox.vx(["dispatch", "--name", "work", "Have a go"])).settles_as("done");

    sandbox.play("pages", "soldier");

    let heard = model.heard("Try harder").unwrap().heard();
    assert!(
        heard.contains("## 1. On work, line 1\n> first try\n\nTry harder\n\n## 2.\n\nAnd be quick"),
        "{heard}"
    );
}

#[test]
#[ignore = "needs Chromium, Claude Code and tmux"]
fn a_permission_is_allowed_from_its_card_while_the_commander_is_busy_and_nothing_is_done_twice() {
    let build = format!(
        "python3 -c 0 && touch allowed && rm allowed && echo >> ~/runs && {}",
        commit("wall")
    );
    let model = Model::scripted(vec![
        ("Build the wall", vec![shell(build)]),
        (
            "Send one",
            vec![shell(
                "vx dispatch --backend headless --name build --prompt-file order; vx muster --no-open",
            )],
        ),
        ("waits for a permission", vec![say("That is for the general.")]),
        ("has sent feedback", vec![shell("sh busy.sh"), say("Back again.")]),
    ]);
    let mut sandbox = Sandbox::new();
    sandbox.install_agent("claude", &model);
    sandbox.write("order", "Build the wall");
    let busy = "vx forum inbox --ack $(vx forum inbox | sed -n 's/^uid: //p')";
    sandbox.write("busy.sh", format!("{busy}; {}", sandbox.held("go-on", "true")));
    sandbox.commits("vx init --yes");
    let terminal =
        sandbox.terminal("claude 'Send one' --permission-mode manual --allowedTools Bash");
    terminal.shows("That is for the general.");

    sandbox.play("board", "permission");

    terminal.shows("Back again.");
    sandbox.dispatch("later", "true");
    eventually("the commander is told", || {
        model.heard("> Landed build on main, and struck it.").is_some()
    });
    assert_eq!(
        (sandbox.read("../home/runs"), sandbox.read("wall")),
        ("\n".into(), "wall\n".into())
    );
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

    sandbox.play("panel", "commander");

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

/// With a check, and a profile by which the board can send a script.
fn scripted() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.configure(&json!({ "checks": ["true"] }));
    let models = json!({ "profiles": { "script": { "harness": "shell" } } });
    sandbox.write(sandbox.vx_home().join("models.json"), models.to_string());
    sandbox
}
