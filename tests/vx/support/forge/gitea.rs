//! A repository of one test's own on the real Gitea. `vx` reaches it through a relay that can go down.

use std::io;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

use super::gitea_server::SERVER;
use super::{Forge, Pull, Verdict};
use crate::support::{Sandbox, eventually, poll};

pub struct Gitea {
    name: String,
    token: String,
    relay: Arc<Relay>,
    pub port: u16,
}

#[derive(Default)]
struct Relay {
    is_down: AtomicBool,
    clients: Mutex<Vec<TcpStream>>,
}

impl Gitea {
    /// Publishes the sandbox's repository as its remote `origin`, and gives it a token and the setting.
    pub fn host(sandbox: &mut Sandbox) -> Self {
        let name = format!("app-{}", uuid::Uuid::new_v4().simple());
        SERVER.call("me", "POST", "user/repos", &json!({ "name": name }));
        let scopes = ["write:repository", "write:issue"];
        let token = SERVER.call(
            "me",
            "POST",
            "users/me/tokens",
            &json!({ "name": name, "scopes": scopes }),
        );
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let gitea = Self {
            name,
            token: token["sha1"].as_str().unwrap().into(),
            relay: Arc::default(),
            port,
        };
        let relay = gitea.relay.clone();
        thread::spawn(move || {
            listener.incoming().flatten().for_each(|client| drop(relay.pass_on(&client)))
        });
        gitea.call("me", "PUT", "collaborators/writer", &json!({ "permission": "write" }));
        gitea.call("me", "POST", "labels", &json!({ "name": "bug", "color": "#aa0000" }));

        sandbox.set_env("GITEA_TOKEN", &gitea.token);
        sandbox.configure(&json!({ "forges": { "127.0.0.1": "gitea" } }));
        let login = SERVER
            .git_url("me", "")
            .replace(&format!(":{}/.git", SERVER.port), &format!(":{port}"));
        sandbox.write(sandbox.home().join(".git-credentials"), login + "\n");
        let remote = format!("git remote add origin http://127.0.0.1:{port}/{}.git", gitea.slug());
        sandbox
            .sh(&format!(
                "git config --global credential.helper store; {remote}; git push -qu origin main"
            ))
            .ok();
        eventually("Gitea has seen the push", || {
            gitea.call("me", "GET", "", &Value::Null)["empty"] == false
        });
        gitea
    }

    pub fn slug(&self) -> String {
        format!("me/{}", self.name)
    }

    #[track_caller]
    pub fn call(&self, user: &str, method: &str, path: &str, body: &Value) -> Value {
        SERVER.call(
            user,
            method,
            format!("repos/{}/{path}", self.slug()).trim_end_matches('/'),
            body,
        )
    }

    /// The sandbox's remote keeps the old name.
    pub fn rename(&mut self) {
        let name = format!("{}-new", self.name);
        self.call("me", "PATCH", "", &json!({ "name": name }));
        self.name = name;
    }

    /// A token of another user's.
    pub fn token_of(&self, user: &str) -> String {
        let fields = json!({ "name": self.name, "scopes": ["write:repository", "write:issue"] });
        SERVER.call(user, "POST", &format!("users/{user}/tokens"), &fields)["sha1"]
            .as_str()
            .unwrap()
            .into()
    }

    /// Takes the next job of Gitea Actions as a runner does, and fails it with this log.
    pub fn fail_next_job(&self, log: &str) {
        let ask = |method: &str, headers: &[(&str, &str)], body: Value| {
            let (status, reply) = SERVER.try_call(
                "POST",
                &format!("/api/actions/runner.v1.RunnerService/{method}"),
                headers,
                &body,
            );
            assert_eq!(status, 200, "{method}: {reply}");
            reply
        };
        let token =
            self.call("me", "POST", "actions/runners/registration-token", &json!({}))["token"]
                .take();
        let runner =
            ask("Register", &[], json!({ "name": "runner", "token": token, "labels": ["linux"] }))
                ["runner"]
                .take();
        let login = [
            ("x-runner-uuid", runner["uuid"].as_str().unwrap()),
            ("x-runner-token", runner["token"].as_str().unwrap()),
        ];
        let job = poll(|| {
            Some(ask("FetchTask", &login, json!({}))["task"]["id"].take())
                .filter(|id| !id.is_null())
        })
        .expect("a job comes");
        let now = jiff::Timestamp::now().to_string();
        ask(
            "UpdateLog",
            &login,
            json!({ "taskId": job, "rows": [{ "time": now, "content": log }], "noMore": true }),
        );
        ask(
            "UpdateTask",
            &login,
            json!({ "state": { "id": job, "result": "RESULT_FAILURE", "stoppedAt": now } }),
        );
    }
}

impl Relay {
    fn pass_on(&self, client: &TcpStream) -> io::Result<()> {
        if self.is_down.load(Ordering::Relaxed) {
            return Ok(());
        }
        let server = TcpStream::connect(("127.0.0.1", SERVER.port))?;
        let mut clients = self.clients.lock().unwrap();
        // Each takes a descriptor, and only the newest can still be open.
        let old = clients.len().saturating_sub(20);
        clients.drain(..old);
        clients.push(client.try_clone()?);
        for (from, to) in [(client, &server), (&server, client)] {
            let (mut from, mut to) = (from.try_clone()?, to.try_clone()?);
            thread::spawn(move || (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Write)));
        }
        Ok(())
    }
}

impl Forge for Gitea {
    fn name(&self) -> &'static str {
        "gitea"
    }

    fn url(&self) -> String {
        SERVER.git_url("writer", &self.slug())
    }

    fn fork_as_stranger(&self) -> String {
        self.call("stranger", "POST", "forks", &json!({}));
        SERVER.git_url("stranger", &format!("stranger/{}", self.name))
    }

    /// `writer` may still push, so that the base can move.
    fn protect(&self) {
        let rule = json!({
            "rule_name": "main", "enable_status_check": true, "status_check_contexts": ["ci"], "required_approvals": 1,
            "enable_push": true, "enable_push_whitelist": true, "push_whitelist_usernames": ["writer"],
        });
        self.call("me", "POST", "branch_protections", &rule);
    }

    fn report_ci(&self, commit: &str, has_passed: bool, output: &str) {
        let ci = if has_passed { "success" } else { "failure" };
        for (context, state, description) in
            [("lint", "success", ""), ("ci", ci, output), ("docs", "success", "")]
        {
            let status = json!({ "context": context, "state": state, "description": description });
            self.call("writer", "POST", &format!("statuses/{commit}"), &status);
        }
    }

    fn review(&self, number: u64, by: &str, verdict: Verdict, comment: Option<(&str, &str)>) {
        let event = match verdict {
            Verdict::Approve => "APPROVED",
            Verdict::RequestChanges => "REQUEST_CHANGES",
            Verdict::Comment => "COMMENT",
        };
        let comments: Vec<_> = comment
            .iter()
            .map(|(path, body)| json!({ "path": path, "new_position": 1, "body": body }))
            .collect();
        let review = json!({ "event": event, "body": "See this.", "comments": comments });
        self.call(by, "POST", &format!("pulls/{number}/reviews"), &review);
    }

    fn open_issue(&self, title: &str, body: &str) -> (u64, String) {
        let issue =
            self.call("stranger", "POST", "issues", &json!({ "title": title, "body": body }));
        (issue["number"].as_u64().unwrap(), issue["html_url"].as_str().unwrap().into())
    }

    fn comment_on_issue(&self, number: u64, by: &str, body: &str) {
        self.call(by, "POST", &format!("issues/{number}/comments"), &json!({ "body": body }));
    }

    fn open_pull(&self, by: &str, branch: &str) -> u64 {
        let head = if by == "stranger" { format!("stranger:{branch}") } else { branch.into() };
        let fields = json!({ "head": head, "base": "main", "title": "Theirs" });
        self.call(by, "POST", "pulls", &fields)["number"].as_u64().unwrap()
    }

    fn pull(&self, number: u64) -> Pull {
        let pull = self.call("me", "GET", &format!("pulls/{number}"), &Value::Null);
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let names = |list: &str, key: &str| {
            pull[list].as_array().into_iter().flatten().map(|it| text(&it[key])).collect()
        };
        Pull {
            state: if pull["merged"] == true { "merged".into() } else { text(&pull["state"]) },
            base: text(&pull["base"]["ref"]),
            is_draft: pull["draft"] == true,
            title: text(&pull["title"]).trim_start_matches("WIP: ").into(),
            body: text(&pull["body"]),
            labels: names("labels", "name"),
            reviewers: names("requested_reviewers", "login"),
        }
    }

    fn close(&self, number: u64) {
        self.call("writer", "PATCH", &format!("pulls/{number}"), &json!({ "state": "closed" }));
    }

    fn squash(&self, number: u64) {
        let path = format!("repos/{}/pulls/{number}/merge", self.slug());
        eventually("Gitea merges", || {
            SERVER.try_as("writer", "POST", &path, &json!({ "Do": "squash" })).0 == 200
        });
    }

    fn set_down(&self, is_down: bool) {
        self.relay.is_down.store(is_down, Ordering::Relaxed);
        for client in self.relay.clients.lock().unwrap().drain(..) {
            let _ = client.shutdown(Shutdown::Both);
        }
    }

    fn token(&self) -> String {
        self.token.clone()
    }

    fn expire_token(&self) {
        SERVER.call("me", "DELETE", &format!("users/me/tokens/{}", self.name), &Value::Null);
    }
}
