//! Names of commits, trees and branches, checked when they are built.

use std::str::FromStr;

use anyhow::{Error, Result, ensure};
use derive_more::Display;
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::store::TaskId;

/// A commit's full id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[derive(Display, SerializeDisplay, DeserializeFromStr)]
pub struct CommitId(pub(super) git2::Oid);

impl CommitId {
    /// The first seven digits.
    pub fn short(self) -> String {
        format!("{:.7}", self.to_string())
    }
}

impl FromStr for CommitId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // libgit2 would pad a short id with zeros.
        ensure!(text.len() == 40, "{text:?} is not a full commit id");
        Ok(Self(git2::Oid::from_str(text)?))
    }
}

/// A tree's full id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[derive(Display, SerializeDisplay, DeserializeFromStr)]
pub struct TreeId(pub(super) git2::Oid);

impl FromStr for TreeId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.parse().map(|CommitId(id)| Self(id))
    }
}

/// A commit's id as a person gives it: the whole of it, or its start.
#[derive(Clone, Debug, Display, DeserializeFromStr)]
pub struct CommitPrefix(String);

impl CommitPrefix {
    pub fn names(&self, commit: CommitId) -> bool {
        commit.to_string().starts_with(&self.0)
    }
}

impl FromStr for CommitPrefix {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        ensure!(
            (4..=40).contains(&text.len()) && text.chars().all(|digit| digit.is_ascii_hexdigit()),
            "expected a commit's id, or at least its first four digits"
        );
        Ok(Self(text.to_ascii_lowercase()))
    }
}

/// A local branch, by its short name. It never starts with a dash.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[derive(Display, SerializeDisplay, DeserializeFromStr)]
pub struct BranchName(String);

impl BranchName {
    /// What the name of each task's branch begins with.
    pub const TASKS: &str = "vexillum/";

    pub fn of_task(id: TaskId) -> Self {
        Self(format!("{}{id}", Self::TASKS))
    }

    /// The task whose branch it is.
    pub fn task(&self) -> Option<TaskId> {
        self.0.strip_prefix(Self::TASKS)?.parse().ok()
    }

    /// The branch's full name, which no tag or file can shadow.
    pub fn reference(&self) -> String {
        format!("refs/heads/{}", self.0)
    }
}

impl FromStr for BranchName {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let valid = git2::Branch::name_is_valid(name).unwrap_or(false);
        ensure!(valid, "{name:?} is not a valid branch name");
        Ok(Self(name.to_owned()))
    }
}
