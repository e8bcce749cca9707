//! Where the block goes, its five states, and its languages.

use sha2::{Digest, Sha256};

use crate::support::Sandbox;

const END: &str = "<!-- END VEXILLUM -->\n";
const SPANISH: &str = "eres un soldado";
const ENGLISH: &str = "you are a soldier";

/// A block as some build of vx would have written it.
fn block_of(body: &str) -> String {
    let hash = hex::encode(&Sha256::digest(body)[..4]);
    format!("<!-- BEGIN VEXILLUM v:1 hash:{hash} -->\n{body}\n{END}")
}

/// A set-up project, and the block that this build writes.
fn project() -> (Sandbox, String) {
    let sandbox = Sandbox::scaffolded(&[]);
    let block = sandbox.read("CLAUDE.md");
    (sandbox, block)
}

#[test]
fn its_hash_is_that_of_its_body() {
    let (_, block) = project();
    assert_eq!(block, block_of(block.split_once('\n').unwrap().1.trim_end_matches(END).trim_end()));
}

#[test]
fn it_goes_into_agents_md_which_claude_md_then_imports_once() {
    for (before, after) in [
        ("Be brief.\r\n", "Be brief.\r\n\r\n@AGENTS.md\r\n"),
        ("See @AGENTS.md first.", "See @AGENTS.md first."),
        ("@./AGENTS.md\n", "@./AGENTS.md\n"),
        ("Not ` @AGENTS.md `.\n", "Not ` @AGENTS.md `.\n\n@AGENTS.md\n"),
        ("```\n@AGENTS.md\n```\n", "```\n@AGENTS.md\n```\n\n@AGENTS.md\n"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("AGENTS.md", "");
        sandbox.write("CLAUDE.md", before);
        sandbox.vx(["init", "--yes"]).ok();
        assert!(sandbox.read("AGENTS.md").contains(ENGLISH));
        assert_eq!(sandbox.read("CLAUDE.md"), after);
    }
}

#[test]
fn it_stays_where_it_is_and_of_two_that_of_agents_md_counts() {
    let (sandbox, block) = project();
    sandbox.write("AGENTS.md", "# Later\n");
    sandbox.vx(["upgrade", "--check"]).ok();

    let old = block_of("An older text.");
    sandbox.write("AGENTS.md", &old);
    sandbox.write("CLAUDE.md", &old);
    sandbox.vx(["upgrade", "--yes"]).ok();
    assert_eq!(sandbox.read("AGENTS.md"), block);
    assert_eq!(sandbox.read("CLAUDE.md"), old + "\n@AGENTS.md\n");
}

#[test]
fn an_absent_one_is_appended_and_quoted_markers_do_not_count() {
    let (sandbox, block) = project();
    let quoted = format!("````\n```\n{}````\n\nIt ends with {END}\n    {END}", block_of("Quoted."));
    sandbox.write("CLAUDE.md", &quoted);
    sandbox.vx(["upgrade", "--yes"]).ok();
    assert_eq!(sandbox.read("CLAUDE.md"), format!("{quoted}\n{block}"));
}

#[test]
fn a_stale_one_is_replaced_in_place_with_the_files_own_line_ends() {
    let (sandbox, block) = project();
    let around = |block: &str| format!("\u{feff}{block}After").replace('\n', "\r\n");
    sandbox.write("CLAUDE.md", around(&block_of("An older text,\nin two lines.")));

    assert!(sandbox.vx(["upgrade", "--check"]).exits(1).stdout.contains("change CLAUDE.md"));
    sandbox.vx(["upgrade", "--yes"]).ok();

    assert_eq!(sandbox.read("CLAUDE.md"), around(&block));
    sandbox.vx(["upgrade", "--check"]).ok();
}

#[test]
fn a_drifted_one_is_shown_and_left_until_force_backs_it_up() {
    let (sandbox, block) = project();
    let edited = |words| block.replace("## Vexillum", words);
    sandbox.write("CLAUDE.md", format!("Before\n{}", edited("## First")));
    for command in ["init", "upgrade"] {
        let said = sandbox.vx([command, "--yes"]).exits(0).stderr;
        assert!(
            said.contains("on line 2 was edited") && said.contains("\n-## First\n+## Vexillum"),
            "{said}"
        );
        assert!(said.contains("vx upgrade --force"), "{said}");
    }
    assert!(sandbox.read("CLAUDE.md").contains("## First"));

    for words in ["## First", "## Second", "## Second", "## Third"] {
        sandbox.write("CLAUDE.md", format!("Before\n{}", edited(words)));
        sandbox.vx(["upgrade", "--force", "--yes"]).ok();
        assert_eq!(sandbox.read("CLAUDE.md"), format!("Before\n{block}"));
    }

    let backup = |suffix| sandbox.read(format!(".vexillum/agents-md-slot.backup.md{suffix}"));
    assert_eq!(["", ".1", ".2"].map(backup), ["## Third", "## First", "## Second"].map(edited));
    assert_eq!(sandbox.git(["status", "--short"]).ok(), " M CLAUDE.md");
}

#[test]
fn malformed_markers_are_repaired_after_a_backup_and_no_text_around_them_goes() {
    let (sandbox, block) = project();
    let begin = "<!-- BEGIN VEXILLUM v:1 hash:00000000 -->\n";
    let (old, later) = (block_of("Old."), block_of("Later."));
    for (broken, repaired) in [
        (format!("a\n{begin}b\n"), format!("a\nb\n\n{block}")),
        (format!("a\n{END}b\n{begin}c\n"), format!("a\nb\nc\n\n{block}")),
        (format!("a\n{begin}b\n{old}c\n{END}"), format!("a\nb\n{block}c\n")),
        (format!("a\n{old}b\n{later}c\n"), format!("a\n{block}b\nc\n")),
    ] {
        sandbox.write("CLAUDE.md", &broken);
        assert!(sandbox.vx(["init", "--yes"]).exits(0).stderr.contains("`vx upgrade` repairs"));
        assert_eq!(sandbox.read("CLAUDE.md"), broken);

        sandbox.vx(["upgrade", "--yes"]).ok();

        assert_eq!(sandbox.read("CLAUDE.md"), repaired);
        assert_eq!(sandbox.read(".vexillum/CLAUDE.md.backup"), broken);
    }
}

#[test]
fn one_from_a_newer_vx_is_left_alone() {
    let (sandbox, _) = project();
    sandbox.write("CLAUDE.md", block_of("From the future.").replace("v:1", "v:2"));
    assert!(sandbox.vx(["upgrade", "--force", "--yes"]).exits(0).stderr.contains("a newer vx"));
    assert!(sandbox.read("CLAUDE.md").contains("From the future."));
}

#[test]
fn its_language_is_the_flags_else_the_blocks_else_the_users() {
    let sandbox = Sandbox::new();
    sandbox.write("AGENTS.md", "Ejecuta siempre las pruebas antes de confirmar los cambios.\n");
    let says = |command: &[&str], words| {
        sandbox.vx(command).args(["--yes"]).ok();
        assert!(sandbox.read("AGENTS.md").contains(words), "{command:?}");
    };
    says(&["init"], SPANISH);
    says(&["upgrade", "--lang", "en"], ENGLISH);
    says(&["upgrade"], ENGLISH);

    sandbox.write("AGENTS.md", block_of("Este proyecto usa otros agentes para hacer las tareas."));
    says(&["upgrade"], SPANISH);
}
