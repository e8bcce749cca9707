//! The rules of `docs/architecture.md`, held against the source.

use std::fs;

use walkdir::WalkDir;

use crate::support::tools::in_project;

/// Each source file, with the top-level module that it belongs to.
fn sources() -> Vec<(String, String, String)> {
    let root = in_project("src");
    let files = WalkDir::new(&root).into_iter().flatten().map(walkdir::DirEntry::into_path);
    let files = files.filter(|path| {
        path.extension().is_some_and(|extension| extension == "rs")
            && !path.ends_with("src/main.rs")
    });
    files
        .map(|path| {
            let name = path.strip_prefix(&root).unwrap().to_str().unwrap().to_owned();
            (
                name.split(['/', '.']).next().unwrap().to_owned(),
                name,
                fs::read_to_string(&path).unwrap(),
            )
        })
        .collect()
}

#[test]
fn modules_use_only_the_rows_below_them() {
    let page = fs::read_to_string(in_project("docs/architecture.md")).unwrap();
    let rows: Vec<_> =
        page.lines().filter_map(|line| line.strip_prefix("| `")?.split(" |").next()).collect();
    let row_of = |module: &str| {
        let row = rows.iter().position(|row| row.split(['`', ',', ' ']).any(|name| name == module));
        row.unwrap_or_else(|| panic!("docs/architecture.md lacks `{module}`"))
    };
    for (module, file, source) in sources() {
        for (_, path) in
            source.match_indices("crate::").map(|(at, _)| source.split_at(at + "crate::".len()))
        {
            let list = path.strip_prefix('{').map(|list| list.split('}').next().unwrap());
            for used in
                list.map_or_else(|| vec![path], |list| list.split(',').map(str::trim).collect())
            {
                let used = used.split(|c: char| !c.is_alphanumeric()).next().unwrap();
                let allowed = used == module
                    || row_of(used) > row_of(&module)
                    || (module == "cli" && used == "ui");
                assert!(allowed, "{file} uses {used}");
            }
        }
    }
}

#[test]
fn git_and_the_terminal_each_have_one_door() {
    let doors = [
        ("git2", "git"),
        (r#"Command::new("git")"#, "git"),
        ("clap", "cli"),
        ("ProgressBar", "ui"),
        ("dialoguer", "ui"),
    ];
    for (module, file, source) in sources() {
        let code: String =
            source.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
        for (word, door) in doors {
            assert!(
                module == door || !code.contains(word),
                "{file} uses {word}, which belongs in {door}/"
            );
        }
    }
}
