//! What a commander pays to read what `vx` tells it. Tokens are counted with `o200k_base`.

use serde_json::json;

use crate::support::{Sandbox, commit};

fn tokens(text: &str) -> usize {
    tiktoken_rs::o200k_base_singleton().encode_ordinary(text).len()
}

#[test]
fn the_skill_is_under_two_thousand_tokens_and_its_guides_are_installed() {
    let sandbox = Sandbox::scaffolded(&[]);
    let skill = sandbox.read(".claude/skills/vexillum/SKILL.md");
    assert!(tokens(&skill) < 2000, "{}", tokens(&skill));

    let guides: Vec<_> =
        skill.split("](").skip(1).map(|rest| rest.split(')').next().unwrap()).collect();
    assert!(!guides.is_empty());
    for guide in guides {
        assert!(sandbox.holds(&format!(".claude/skills/vexillum/{guide}")), "{guide}");
    }
}

#[test]
fn a_missions_wake_has_enough_to_decide_on() {
    let sandbox = Sandbox::new();
    sandbox
        .write(sandbox.vx_home().join("settings.json"), r#"{"checks": ["true"], "verify": true}"#);
    let edit = |text| format!("echo {text} > README && git commit -qam 'Say {text}'");
    sandbox.mission("rival", &edit("goodbye"));
    sandbox.vx(["sentinel", "drain"]).ok();

    sandbox.mission(
        "job",
        &format!(
            "{} && {} && echo 'It greets now.'",
            edit("hi"),
            commit("a") + r" && printf '\0' > b && git add b && git commit -qm Blob"
        ),
    );

    sandbox.mission("mover", "git mv README NOTES && git commit -qm Move");

    let wake = sandbox.vx(["sentinel", "drain"]).ok();
    for part in [
        "checks: passed",
        "conflicts with rival",
        "README +1 -1, conflicts",
        "a +1 -0",
        "b binary",
        "README => NOTES",
        "> It greets now.",
    ] {
        assert!(wake.contains(part), "{part:?} is not in {wake}");
    }
}

#[test]
fn a_wake_stays_under_four_hundred_tokens_whatever_the_soldier_did() {
    let many_files = "for n in $(seq 60); do d=src/$(echo $n | sha1sum | head -c 30); mkdir -p $d; seq $n > $d/mod_$n.rs; \
                      git add .; git commit -qm \"Add $d, which handles the $n-th case\"; done";
    let texts = [
        "yes 'The retry delay now has jitter, and I checked that with cargo test.' | head -300",
        "head -c 6000 /dev/zero | sha512sum | base64 | sed 'p;p;p;p;p;p;p;p'",
        "yes '再試行の遅延に揺らぎを加えました🎉🧪' | head -300",
        "seq 3000",
    ];
    for text in texts {
        let sandbox = Sandbox::new();
        let name = "a-rather-long-name-for-one-mission";
        sandbox.mission(name, &format!("{many_files}; {text}"));
        sandbox
            .dispatch(
                "asks",
                &format!("echo needs-decision: $({text}); {text} | sed 's/^/- /' | head -30"),
            )
            .settles_as("blocked");
        let settings =
            json!({ "checks": [format!("{text}; false")], "verify": true, "verify_rounds": 0 });
        sandbox.write(sandbox.vx_home().join("settings.json"), settings.to_string());
        sandbox.mission("fails", &format!("{many_files}; {text}"));

        let wakes = sandbox.vx(["sentinel", "drain"]).json()["wakes"].take();

        assert_eq!(wakes.as_array().unwrap().len(), 3);
        for wake in wakes.as_array().unwrap() {
            let wake = wake["text"].as_str().unwrap();
            assert!(tokens(wake) < 400, "{} in {wake}", tokens(wake));
        }
    }
}

#[test]
fn a_wake_shows_the_error_above_a_test_runners_rules() {
    let sandbox = Sandbox::new();
    let rules = ["=", "!", "_", "-"].map(|sign| format!("echo {0} 2 errors {0}", sign.repeat(35)));
    let check = format!("echo No module named freezegun; {}; false", rules.join("; "));
    sandbox.write_script("check", &check);
    sandbox.sh("git add check && git commit -qm Check").ok();
    sandbox.configure(&json!({ "checks": ["./check"], "verify": true }));
    sandbox.mission("job", &commit("a"));

    let wake = sandbox.vx(["sentinel", "drain"]).ok();

    assert!(wake.contains("> No module named freezegun\n"), "{wake}");
    assert!(wake.contains("next: `vx status job` has more of the output"), "{wake}");
}
