//! A harness's login, lent to the sandbox for one run.
//!
//! To renew a token voids the old one, so the user's file and the copy must both get it. Only tokens go
//! back: the same file can name a command to run.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::Value;

use super::policy::Policy;
use crate::store::{UntrustedFolder, atomic};

/// How the keys end whose values a renewal changes.
const RENEWED: [&str; 5] = ["access", "expires", "expiresat", "expiry_date", "refresh"];

pub struct Logins {
    home: UntrustedFolder,
    files: Vec<Login>,
}

struct Login {
    name: &'static str,
    users: PathBuf,
    /// The user's file, as it was at the last look.
    last_outside: Option<Vec<u8>>,
    /// The copy, likewise.
    last_inside: Option<Vec<u8>>,
}

impl Logins {
    pub fn lend(policy: &Policy) -> Result<Self> {
        let login = |&name| Login {
            name,
            users: policy.source(name),
            last_outside: None,
            last_inside: None,
        };
        let files = policy.needs.logins.iter().map(login).collect();
        let mut logins = Self { home: UntrustedFolder::open(&policy.dir.home())?, files };
        policy.needs.logins.iter().try_for_each(|name| logins.home.remove(name))?;
        logins.keep_in_step().map(|()| logins)
    }

    pub fn keep_in_step(&mut self) -> Result<()> {
        for Login { name, users, last_outside, last_inside } in &mut self.files {
            let Ok(outside) = fs::read(&users) else { continue };
            let inside = self.home.read(&name);
            if last_outside.as_ref() != Some(&outside) {
                self.home.write(&name, &outside)?;
                (*last_outside, *last_inside) = (Some(outside.clone()), Some(outside));
            } else if *last_inside != inside {
                let renewed = inside.as_ref().and_then(|inside| renewed(&outside, inside));
                if let Some(renewed) = &renewed {
                    atomic::write(&atomic::resolve(users), renewed)?;
                }
                (*last_outside, *last_inside) = (renewed.or(Some(outside)), inside);
            }
        }
        Ok(())
    }

    pub fn take_back(mut self) -> Result<()> {
        self.keep_in_step()?;
        self.files.iter().try_for_each(|login| self.home.remove(login.name))
    }
}

/// The user's file with the tokens of the copy, if any has changed.
fn renewed(users: &[u8], copy: &[u8]) -> Option<Vec<u8>> {
    let (before, copy) = (serde_json::from_slice(users).ok()?, serde_json::from_slice(copy).ok()?);
    let mut after = Value::clone(&before);
    take_tokens(&mut after, &copy);
    (after != before).then(|| serde_json::to_vec_pretty(&after).ok())?
}

fn take_tokens(users: &mut Value, copy: &Value) {
    for (key, value) in users.as_object_mut().into_iter().flatten() {
        let (new, key) = (&copy[key], key.to_ascii_lowercase());
        let is_renewed = key.ends_with("token") || RENEWED.iter().any(|it| key.ends_with(it));
        let is_token = |text: &str| {
            !text.is_empty()
                && text.chars().all(|it| it.is_ascii_alphanumeric() || "-_.+/=:~".contains(it))
        };
        match value {
            Value::Object(_) => take_tokens(value, new),
            Value::String(_) if is_renewed && new.as_str().is_some_and(is_token) => {
                *value = new.clone()
            }
            Value::Number(_) if is_renewed && new.is_number() => *value = new.clone(),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_renewed_tokens_go_back() {
        let users =
            json!({ "a": { "refreshToken": "r1", "expiresAt": 1, "access": "a1", "key": "k" } });
        let copy = json!({
            "a": { "refreshToken": "r2", "expiresAt": 2, "access": "!run this", "key": "other" },
            "b": { "key": "!run this" },
        });
        let [users, copy] = [users, copy].map(|it| it.to_string().into_bytes());
        let after: Value = serde_json::from_slice(&renewed(&users, &copy).unwrap()).unwrap();
        let wanted = json!({ "refreshToken": "r2", "expiresAt": 2, "access": "a1", "key": "k" });
        assert_eq!(after, json!({ "a": wanted }));
        assert_eq!(
            [renewed(&users, &users), renewed(&users, b"{}"), renewed(&users, b"{")],
            [None, None, None]
        );
    }
}
