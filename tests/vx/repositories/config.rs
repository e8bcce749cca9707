//! Config counts however git is given it.

use crate::support::{Sandbox, commit};

/// Each way to give git the settings in `~/extra`.
const WAYS: [fn(&mut Sandbox); 4] = [
    |sandbox| {
        let include = "'includeIf.hasconfig:remote.*.url:https://work.invalid/**.path' ~/extra";
        sandbox
            .sh(&format!(
                "git remote add work https://work.invalid/app; git config --global {include}"
            ))
            .ok();
    },
    |sandbox| {
        sandbox.sh("cat ~/.gitconfig >> ~/extra; echo '[broken' > ~/.gitconfig").ok();
        sandbox.set_env("GIT_CONFIG_GLOBAL", sandbox.home().join("extra"));
    },
    |sandbox| {
        sandbox.set_env("GIT_CONFIG_COUNT", "1");
        sandbox.set_env("GIT_CONFIG_KEY_0", "include.path");
        sandbox.set_env("GIT_CONFIG_VALUE_0", sandbox.home().join("extra"));
    },
    |sandbox| {
        let extra = sandbox.home().join("extra");
        sandbox.set_env("GIT_CONFIG_PARAMETERS", format!("'include.path'='{}'", extra.display()));
    },
];

fn each_way(extra: &str, scene: impl Fn(&Sandbox)) {
    for way in WAYS {
        let mut sandbox = Sandbox::new();
        sandbox.write(sandbox.home().join("extra"), extra);
        way(&mut sandbox);
        scene(&sandbox);
    }
}

#[test]
fn the_hooks_that_it_names_are_run() {
    each_way("[core]\nhooksPath = ~/hooks\n", |sandbox| {
        for hook in ["post-checkout", "post-merge"] {
            sandbox
                .write_script(sandbox.home().join("hooks").join(hook), "basename $0 >> $HOME/ran");
        }
        sandbox.mission("work", &commit("work")).vx("land").ok();
        assert_eq!(sandbox.read(sandbox.home().join("ran")), "post-checkout\npost-merge\n");
    });
}

#[test]
#[ignore = "needs ssh-keygen"]
fn a_squash_is_signed_if_it_says_so() {
    each_way("[commit]\ngpgSign\n[gpg]\nformat = ssh\n[user]\nsigningKey = ~/key\n", |sandbox| {
        sandbox.sh("ssh-keygen -qt ed25519 -N '' -f ~/key").ok();
        let unsigned = format!("{} --no-gpg-sign; {} --no-gpg-sign", commit("a"), commit("b"));
        sandbox.mission("work", &unsigned).vx("land").args(["--squash"]).ok();
        assert!(sandbox.git(["cat-file", "commit", "main"]).ok().contains("gpgsig"));
    });
}

#[test]
fn work_that_has_reached_the_upstream_that_it_names_is_in() {
    let upstream = "[remote \"up\"]\nfetch = +refs/heads/*:refs/remotes/up/*\n[branch \"main\"]\nremote = up\nmerge = refs/heads/main\n";
    each_way(upstream, |sandbox| {
        let task = sandbox.mission("work", &commit("work"));
        sandbox.git(["update-ref", "refs/remotes/up/main", &task.field("camp_branch")]).ok();
        task.vx("strike").ok();
    });
}

#[test]
fn a_warm_camp_is_not_reused_once_the_line_ends_that_it_asks_for_have_changed() {
    each_way("", |sandbox| {
        sandbox.vx(["camp", "warm", "1"]).ok();
        sandbox.sh("git config --file ~/extra core.autocrlf true").ok();
        assert_eq!(
            sandbox.read(sandbox.mission("work", &commit("a")).camp().join("README")),
            "hello\r\n"
        );
    });
}

#[test]
fn an_unsigned_mission_does_not_land_where_merges_must_be_signed() {
    each_way("[merge]\nverifySignatures = true\n", |sandbox| {
        assert!(
            sandbox
                .mission("work", &commit("work"))
                .vx("land")
                .refused()
                .contains("verify signatures")
        );
        assert!(!sandbox.repo.join("work").exists());
    });
}

#[test]
fn another_users_repository_is_opened_just_if_git_calls_it_safe() {
    let mut sandbox = Sandbox::new();
    if sandbox.sh("chown -R 65534 .").run().code != Some(0) {
        #[expect(clippy::print_stderr, reason = "a skipped test says so")]
        return eprintln!("skipped: only root can give a repository away");
    }
    assert!(sandbox.vx(["status"]).refused().contains("safe.directory"));

    for (name, value) in [("COUNT", "1"), ("KEY_0", "safe.directory"), ("VALUE_0", "*")] {
        sandbox.set_env(&format!("GIT_CONFIG_{name}"), value);
    }
    sandbox.mission("work", &commit("work")).vx("land").args(["--strike"]).ok();
}
