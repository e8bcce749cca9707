//! The product's source, less its tests, with each file's imports resolved.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use syn::{Item, UseTree};
use walkdir::WalkDir;

use crate::support::tools::in_project;

type ModulePath = Vec<String>;

pub struct File {
    /// From `src/`.
    pub name: String,
    /// With no comment, and no module of tests.
    pub code: String,
    path: ModulePath,
    /// Each name that it imports, with the whole path of that.
    imports: BTreeMap<String, ModulePath>,
}

impl File {
    /// The top-level module that it belongs to.
    pub fn module(&self) -> &str {
        &self.path[0]
    }

    /// The top-level modules that it names.
    pub fn used_modules(&self) -> BTreeSet<&str> {
        let inline = self
            .code
            .split("crate::")
            .skip(1)
            .filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric()).next());
        let imported = self.imports.values().filter_map(|path| path.first()).map(String::as_str);
        inline.chain(imported).filter(|name| !name.is_empty()).collect()
    }
}

pub fn files() -> Vec<File> {
    let root = in_project("src");
    let paths = WalkDir::new(&root).into_iter().flatten().map(walkdir::DirEntry::into_path);
    let read = |path: std::path::PathBuf| {
        let name = path.strip_prefix(&root).unwrap().to_str().unwrap().to_owned();
        let stem = name.strip_suffix(".rs")?.trim_end_matches("/mod");
        let path_in_crate: ModulePath = stem.split('/').map(str::to_owned).collect();
        let is_for_tests =
            ["fuzz", "manual", "test_project"].contains(&path_in_crate.last()?.as_str());
        (stem != "main" && !is_for_tests)
            .then(|| parse(name, path_in_crate, &fs::read_to_string(&path).unwrap()))
    };
    paths.filter_map(read).collect()
}

fn parse(name: String, path: ModulePath, text: &str) -> File {
    let items = syn::parse_file(text).unwrap().items;
    let children: BTreeSet<_> = items
        .iter()
        .filter_map(|item| if let Item::Mod(it) = item { Some(it.ident.to_string()) } else { None })
        .collect();
    let mut written = Vec::new();
    for item in &items {
        if let Item::Use(import) = item {
            flatten(&import.tree, Vec::new(), &mut written);
        }
    }
    let absolute = |written: ModulePath| {
        let ups = written.iter().take_while(|part| *part == "super").count();
        let whole = match written[0].as_str() {
            "crate" => written[1..].to_vec(),
            "self" => [&path, &written[1..]].concat(),
            first if ups > 0 || children.contains(first) => {
                [&path[..path.len() - ups], &written[ups..]].concat()
            }
            _ => return None,
        };
        Some((whole.last()?.clone(), whole))
    };
    let imports = written.into_iter().filter_map(absolute).collect();
    let product = text.split("#[cfg(test)]\nmod tests").next().unwrap();
    let code = product.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    File { name, code, path, imports }
}

fn flatten(tree: &UseTree, mut start: ModulePath, paths: &mut Vec<ModulePath>) {
    match tree {
        UseTree::Path(it) => {
            start.push(it.ident.to_string());
            flatten(&it.tree, start, paths);
        }
        UseTree::Group(group) => {
            group.items.iter().for_each(|it| flatten(it, start.clone(), paths))
        }
        UseTree::Name(syn::UseName { ident }) | UseTree::Rename(syn::UseRename { ident, .. }) => {
            start.extend((ident != "self").then(|| ident.to_string()));
            paths.push(start);
        }
        UseTree::Glob(_) => paths.push(start),
    }
}

/// For each file, those that define what it imports. A `mod.rs` and the files under it are one whole,
/// so imports between them do not count.
pub fn import_graph(files: &[File]) -> BTreeMap<&str, BTreeSet<&str>> {
    let of = |file: &'_ File| {
        let sources = file.imports.values().map(|path| definer(files, path));
        let is_kin =
            |other: &File| file.path.starts_with(&other.path) || other.path.starts_with(&file.path);
        sources.filter(|other| !is_kin(other)).map(|other| other.name.as_str()).collect()
    };
    files.iter().map(|file| (file.name.as_str(), of(file))).collect()
}

fn definer<'a>(files: &'a [File], path: &[String]) -> &'a File {
    let holders = files.iter().filter(|file| path.starts_with(&file.path));
    let file = holders.max_by_key(|file| file.path.len()).unwrap();
    match path.get(file.path.len()).and_then(|item| file.imports.get(item)) {
        Some(origin) if origin != path => definer(files, origin),
        _ => file,
    }
}
