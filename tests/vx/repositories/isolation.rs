//! Nothing leads a check or a soldier back to the user's checkout.

use std::env;

use serde_json::json;

use crate::support::{Sandbox, commit, tools};

const CHECK: &str = "python3 -B -c 'import shop; assert shop.PRICE >= 3'";
const BREAK: &str = "echo 'PRICE = (' > src/shop/__init__.py; git commit -qam Break";
const IMPROVE: &str = "echo 'PRICE = 4' > src/shop/__init__.py; git commit -qam Improve";

/// The commands that make a virtual environment with an editable install of the current folder.
fn make_environment(folder: &str) -> String {
    format!(
        "python3 -m venv --without-pip {folder} && echo $PWD/src > $(echo {folder}/lib/*/site-packages)/shop.pth"
    )
}

/// A Python project, whose virtual environment at `folder` is active.
fn shop(folder: &str) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.write("src/shop/__init__.py", "PRICE = 3\n");
    sandbox
        .sh("echo .venv/ > .gitignore; touch pyproject.toml; git add .; git commit -qm Shop")
        .ok();
    sandbox.sh(&make_environment(folder)).ok();
    let environment = sandbox.repo.join(folder).canonicalize().unwrap();
    let path =
        [environment.join("bin"), sandbox.root().join("bin"), tools::system_programs().clone()];
    sandbox.set_env("PATH", env::join_paths(path).unwrap());
    sandbox.set_env("VIRTUAL_ENV", environment);
    sandbox
}

#[test]
#[ignore = "needs python3"]
fn with_the_users_environment_active_a_broken_mission_is_refused_and_a_good_one_lands() {
    for (folder, is_included) in [(".venv", false), (".venv", true), ("../elsewhere", false)] {
        let sandbox = shop(folder);
        let setup = if is_included { ":".into() } else { make_environment(".venv") };
        sandbox.configure(&json!({ "checks": [CHECK], "setup": [setup] }));
        sandbox.write(".worktreeinclude", if is_included { ".venv/\n" } else { "" });
        let users = || sandbox.sh(&format!("cat {folder}/lib/*/site-packages/shop.pth")).ok();
        let before = users();
        let reinstall = "echo $PWD/src > $(echo $VIRTUAL_ENV/lib/*/site-packages)/shop.pth";

        let refusal = sandbox.mission("broken", BREAK).vx("land").refused();
        assert!(refusal.contains("SyntaxError"), "{folder}: {refusal}");
        let landing =
            sandbox.mission("good", &format!("{reinstall}; {IMPROVE}")).vx("land").exits(0);

        assert_eq!((landing.stderr.as_str(), users()), ("", before), "{folder}");
    }
}

#[test]
#[ignore = "needs python3"]
fn a_camp_that_lacks_the_environment_says_so_and_passes_nothing() {
    let sandbox = shop(".venv");
    sandbox.check_with(CHECK);
    let script = format!(
        "test -z \"$VIRTUAL_ENV\" && test -n \"$PIP_REQUIRE_VIRTUALENV\" && {{ {BREAK}; }}"
    );

    let sent = sandbox.dispatching("broken", &script).exits(0);
    sandbox.vx(["wait"]).ok();
    let refusal = sandbox.vx(["land", "broken"]).refused();

    for said in [sent.stderr, refusal, sandbox.findings("camps").concat()] {
        assert!(
            said.contains("a camp does not use your .venv") && said.contains("VIRTUAL_ENV"),
            "{said}"
        );
    }
}

#[test]
#[ignore = "needs python3"]
fn an_environment_that_is_only_on_the_path_is_kept_out_too() {
    let mut sandbox = shop("../elsewhere");
    sandbox.unset_env("VIRTUAL_ENV");
    sandbox.check_with(CHECK);
    assert!(sandbox.mission("broken", BREAK).vx("land").refused().contains("No module named"));
}

#[test]
#[ignore = "needs python3"]
fn an_install_among_the_users_own_packages_is_warned_of() {
    let sandbox = shop(".venv");
    let install =
        "own=$(python3 -m site --user-site || :); mkdir -p $own; echo $PWD/src > $own/shop.pth";
    sandbox.sh(&format!("rm -r .venv; {install}")).ok();
    sandbox.check_with(CHECK);

    let landing = sandbox.mission("good", IMPROVE).vx("land").exits(0);

    assert!(
        landing.stderr.contains("shop.pth installs the project from another checkout"),
        "{landing}"
    );
    assert!(sandbox.findings("camps")[0].contains("shop.pth"));
}

#[test]
#[ignore = "needs python3"]
fn an_included_environment_runs_its_own_scripts_and_a_copied_install_in_it_is_warned_of() {
    let mut sandbox = shop(".venv");
    sandbox.set_env("VX_HOME", sandbox.root().join("with space"));
    sandbox.write(
        sandbox.root().join("with space/settings.json"),
        json!({ "checks": ["tool"] }).to_string(),
    );
    sandbox.write(".worktreeinclude", ".venv/\n");
    let script = format!(
        "#!{}/.venv/bin/python3\nimport shop; assert shop.PRICE == 4\n",
        sandbox.repo.display()
    );
    sandbox.write_script(".venv/bin/tool", &script);
    let origin = json!({ "url": format!("file://{}", sandbox.repo.display()), "dir_info": {} });
    let record = "cd .venv/lib/*/site-packages; mkdir shop-1.dist-info; cat > shop-1.dist-info/direct_url.json";
    sandbox.sh(record).stdin(origin.to_string()).ok();

    let landing = sandbox.mission("good", IMPROVE).vx("land").exits(0);

    assert!(landing.stderr.contains("shop-1.dist-info is a copy of the project"), "{landing}");
}

#[test]
fn a_program_that_is_linked_into_the_checkout_is_warned_of() {
    let sandbox = Sandbox::new();
    sandbox.install("own-tool", &sandbox.repo.join("README"));
    sandbox.check_with("true");

    let landing = sandbox.mission("work", &commit("work")).vx("land").exits(0);

    assert!(landing.stderr.contains("on your PATH is a link into your checkout"), "{landing}");
}

#[test]
fn every_variable_that_leads_into_the_checkout_leads_into_the_camp() {
    let mut sandbox = Sandbox::new();
    let (root, app) = (sandbox.root().display().to_string(), sandbox.repo.display().to_string());
    sandbox.sh("ln -s app ../alias; mkdir ../tools '../app copy'; ln -s ../tools .tools; echo .tools > .git/info/exclude").ok();
    sandbox
        .set_env("LIST", format!("/usr/lib:{app}/src:{root}/alias/lib:{app}/.tools:{app} copy/x"));
    sandbox.set_env("FLAGS", format!("--require={app}/x.js sqlite:///{app}/db"));
    let show = "echo \"$LIST $FLAGS $VX_PROJECT\" >> $HOME/seen";
    sandbox.configure(&json!({ "setup": [show], "checks": [show] }));
    sandbox.write_script(".git/hooks/pre-rebase", &format!("VX_PROJECT={app}; {show}"));

    let task = sandbox.mission("work", &format!("{show}; {}", commit("work")));
    sandbox.sh(&format!("{}; vx land work", commit("mine"))).ok();

    let camp = task.camp().display().to_string();
    let expected = format!(
        "/usr/lib:{camp}/src:{camp}/lib:{root}/tools:{app} copy/x --require={camp}/x.js sqlite:///{camp}/db {app}\n"
    );
    assert_eq!(sandbox.read(sandbox.home().join("seen")), expected.repeat(4));
}

#[test]
fn cargo_output_that_all_checkouts_share_is_not_shared_with_a_camp() {
    let mut sandbox = Sandbox::new();
    sandbox.write(".cargo/config.toml", "[build]\nbuild-dir = \"/shared\"\n");
    sandbox.sh("git add .; git commit -qm Config").ok();
    sandbox.set_env("CARGO_TARGET_DIR", sandbox.root().join("target"));
    let build = "test $CARGO_TARGET_DIR = $CARGO_BUILD_BUILD_DIR && mkdir $CARGO_TARGET_DIR && echo $CARGO_TARGET_DIR > out";

    let tasks =
        ["a", "b"].map(|name| sandbox.mission(name, &format!("{build} && {}", commit(name))));

    let folders = tasks.each_ref().map(|task| sandbox.read(task.camp().join("out")));
    assert!(folders[0] != folders[1] && !sandbox.root().join("target").exists(), "{folders:?}");
    sandbox.sh("vx strike --discard a b; vx camp gc --all").ok();
    assert!(!std::path::Path::new(folders[0].trim()).exists());
}

/// A project whose `make` joins the tracked `code` and the ignored `.env` in the ignored `out/all`.
fn made_with_make(included: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("Makefile", "out/all: code .env\n\t@mkdir -p out; cat code .env > out/all\n");
    sandbox.write(".worktreeinclude", included);
    sandbox.sh("printf 'out/\\n.env\\n' > .gitignore; echo good > code; echo one > .env; git add .; git commit -qm Make").ok();
    sandbox
}

fn built_by_a_soldier(sandbox: &Sandbox) -> String {
    let task = sandbox.mission("build", &format!("make -s; {}", commit("work")));
    let built = sandbox.read(task.camp().join("out/all"));
    task.vx("strike").args(["--discard"]).ok();
    built
}

#[test]
#[ignore = "needs make"]
fn included_build_output_is_older_than_the_sources_of_a_new_camp_and_of_a_warm_one() {
    let sandbox = made_with_make("out/\n.env\n");
    for _ in ["new", "warm"] {
        sandbox.sh("echo uncommitted > code; make -sB; git checkout -q code").ok();
        assert_eq!(built_by_a_soldier(&sandbox), "good\none\n");
    }
}

#[test]
#[ignore = "needs make"]
fn what_a_camp_has_built_from_an_included_file_is_built_again_once_that_changes() {
    let sandbox = made_with_make(".env\n");
    assert_eq!(built_by_a_soldier(&sandbox), "good\none\n");
    sandbox.write(".env", "two\n");
    assert_eq!(built_by_a_soldier(&sandbox), "good\ntwo\n");
}

#[test]
fn an_included_link_can_be_read_in_the_camp_and_no_edit_goes_through_it() {
    let sandbox = Sandbox::new();
    sandbox.write(".worktreeinclude", ".env*\n");
    sandbox.write(".git/info/exclude", ".env*\nprivate\n");
    let links = "mkdir -p ../conf/d; echo 1 | tee ../conf/a ../conf/d/b .env.real private; \
        chmod +x ../conf/a; ln -s $PWD ../conf/d/app; ln -s ../conf/a .env.out; ln -s ../conf/d .env.d; ln -s $PWD/.env.real .env.abs; \
        ln -s .env.real .env.rel; ln -s $PWD/private .env.own; ln -s $PWD/README .env.tracked; ln -s /bin/sh .env.sh";
    sandbox.sh(links).ok();
    let edits = "for f in .env.out .env.d/b .env.abs .env.own .env.tracked .env.d/app/README; do grep -q . $f || exit; echo 2 >> $f; done";

    let task = sandbox.mission("work", &format!("{edits}; {}", commit("work")));

    assert_eq!(
        sandbox.sh("cat ../conf/a ../conf/d/b .env.real private README").ok(),
        "1\n1\n1\n1\nhello"
    );
    let in_camp =
        sandbox.sh("readlink .env.rel; cat .env.rel README; ./.env.sh -c 'test -L .env.sh'");
    assert_eq!(in_camp.within(task.camp()).ok(), ".env.real\n1\n2\nhello\n2\n2");
}

#[test]
fn a_link_into_the_checkout_that_set_up_has_made_is_warned_of() {
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir node_modules; echo node_modules > .git/info/exclude").ok();
    sandbox
        .configure(&json!({ "setup": ["ln -s $VX_PROJECT/node_modules ."], "checks": ["true"] }));

    let landing = sandbox.mission("work", &commit("work")).vx("land").exits(0);

    assert!(landing.stderr.contains("leads into your checkout: node_modules"), "{landing}");
}

#[test]
fn hooks_in_an_ignored_folder_guard_a_camp_too() {
    let sandbox = Sandbox::new();
    sandbox.write(".husky/_/.gitignore", "*\n");
    sandbox.write(".husky/pre-commit", "! git diff --cached | grep -q forbidden\n");
    sandbox.write_script(".husky/_/pre-commit", "exec sh -e .husky/pre-commit");
    sandbox.sh("git add .; git commit -qm Hooks; git config core.hooksPath .husky/_").ok();

    for _ in ["new", "warm"] {
        sandbox.dispatch("bad", &commit("forbidden")).settles_as("failed");
        sandbox.vx(["strike", "--discard", "bad"]).ok();
    }
    sandbox.mission("good", &commit("fine")).vx("land").args(["--strike"]).ok();
}

#[test]
fn hooks_that_a_camp_cannot_have_are_warned_of() {
    let sandbox = Sandbox::new();
    sandbox.write_script("../hooks/pre-commit", "false");
    sandbox.git(["config", "core.hooksPath", "../hooks"]).ok();

    let sent = sandbox.dispatching("work", "true").exits(0);

    assert!(
        sent.stderr.contains("do not guard the camp, which lacks them: ../hooks/pre-commit"),
        "{sent}"
    );
}
