//! A stand-in for GitHub: its API on loopback, for the real `gh`, over a real bare repository.
//!
//! `gh` speaks plain HTTP to the host `github.localhost`, and is given the stand-in as its proxy.
//! git's "ssh" is a shell that runs the command here.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};

use crate::support::{Sandbox, output_of};

const HOST: &str = "github.localhost";
const TOKEN: &str = "dummy";

pub struct GitHub {
    /// The repository `acme/app`.
    pub bare: PathBuf,
    pub state: Arc<Mutex<State>>,
    server: Arc<Server>,
}

pub struct State {
    /// The folder that holds each `owner/repository.git`.
    root: PathBuf,
    pub pulls: Vec<Value>,
    pub settings: Value,
    /// Slugs that lead to `acme/app`, as after a transfer.
    pub old_slugs: Vec<&'static str>,
    /// Whether the user may push to `acme/app`. They may always push to its fork `me/app`.
    pub may_push: bool,
    /// Only an administrator can read `protection`, and it does not bind them.
    pub is_admin: bool,
    pub protection: Option<Value>,
    pub rules: Value,
    /// The `mergeable_state` of a pull request, once that is known.
    pub verdict: &'static str,
    /// For how many more requests a pull request shows its old head.
    pub lag: u32,
    pub has_base_just_moved: bool,
    /// Runs once, while a merge is answered.
    pub during_merge: Option<Box<dyn FnOnce() + Send>>,
    /// Why it refuses all changes, if it does.
    pub objection: Option<&'static str>,
}

impl GitHub {
    /// Publishes the sandbox's repository as its remote `origin`, and logs `gh` in.
    pub fn host(sandbox: &mut Sandbox) -> Self {
        let root = sandbox.root().join("github");
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        sandbox.install("gh", &which::which("gh").expect("gh is missing: run scripts/test"));
        sandbox.set_env("GH_HOST", HOST);
        sandbox.set_env("GH_TOKEN", TOKEN);
        sandbox.set_env("GH_NO_UPDATE_NOTIFIER", "1");
        sandbox.set_env("HTTP_PROXY", format!("http://{}", server.server_addr()));
        sandbox.set_env("NO_PROXY", "127.0.0.1");
        sandbox.set_env("GIT_SSH_VARIANT", "simple");
        sandbox.set_env("GIT_SSH_COMMAND", format!("sh -c 'cd {} && eval \"$1\"'", root.display()));
        let bare = root.join("acme/app.git");
        sandbox.git(["init", "-q", "--bare"]).args([&bare]).ok();
        sandbox
            .sh(&format!("git remote add origin git@{HOST}:acme/app.git; git push -qu origin main"))
            .ok();

        let state = State {
            root,
            pulls: Vec::new(),
            settings: json!({}),
            old_slugs: Vec::new(),
            may_push: true,
            is_admin: true,
            protection: None,
            rules: json!([]),
            verdict: "clean",
            lag: 0,
            has_base_just_moved: false,
            during_merge: None,
            objection: None,
        };
        let github = Self { bare, state: Arc::new(Mutex::new(state)), server: server.clone() };
        let state = github.state.clone();
        thread::spawn(move || {
            server.incoming_requests().for_each(|request| state.lock().unwrap().serve(request));
        });
        github
    }

    pub fn pulls(&self) -> Vec<Value> {
        self.state.lock().unwrap().pulls.clone()
    }

    pub fn git(&self, args: &[&str]) -> String {
        git(&self.bare, args)
    }

    /// Merges a pull request, as somebody might in the browser.
    pub fn merge(&self, number: usize, method: &str) {
        self.state.lock().unwrap().merge(number - 1, method);
    }
}

impl Drop for GitHub {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

impl State {
    fn serve(&mut self, mut request: Request) {
        let fields = serde_json::from_reader(request.as_reader()).unwrap_or_default();
        let is_token = |header: &Header| header.value == *format!("token {TOKEN}");
        let route = request.url().strip_prefix(&format!("http://api.{HOST}/")).unwrap_or_default();
        let (status, body) = match self.objection {
            _ if !request.headers().iter().any(is_token) => {
                (401, json!({ "message": "Bad credentials" }))
            }
            Some(why) if request.method().as_str() != "GET" && route != "graphql" => (
                422,
                json!({ "message": "Validation Failed", "errors": [{ "code": "custom", "message": why }] }),
            ),
            _ => self.answer(request.method().as_str(), route, &fields),
        };
        let kind = Header::from_bytes("content-type", "application/json").unwrap();
        let response = Response::from_string(body.to_string()).with_status_code(status);
        let _ = request.respond(response.with_header(kind));
    }

    fn answer(&mut self, method: &str, route: &str, fields: &Value) -> (u16, Value) {
        if route == "graphql" {
            let [owner, name] =
                ["owner", "name"].map(|key| fields["variables"][key].as_str().unwrap());
            let slug = self.renamed(&format!("{owner}/{name}"));
            return (
                200,
                json!({ "data": { "repository": { "url": format!("http://{HOST}/{slug}") } } }),
            );
        }
        let (path, query) = route.split_once('?').unwrap_or((route, ""));
        if method != "GET" && path != self.renamed(path) {
            return (307, json!({ "message": "Moved Permanently" }));
        }
        let path = self.renamed(path);
        let index = |number: &str| number.parse::<usize>().unwrap() - 1;
        match (method, &path.split('/').collect::<Vec<_>>()[..]) {
            ("GET", ["repos", "acme", "app"]) => {
                let mut repository = self.settings.clone();
                repository["full_name"] = "acme/app".into();
                repository["permissions"] = json!({ "push": self.may_push });
                (200, repository)
            }
            ("GET", ["repos", "me", "app"]) => (
                200,
                json!({ "full_name": "me/app", "parent": { "full_name": "acme/app" }, "permissions": { "push": true } }),
            ),
            ("GET", ["repos", "acme", "app", "rules", "branches", "main"]) => {
                (200, self.rules.clone())
            }
            ("GET", ["repos", "acme", "app", "branches", "main", "protection"])
                if self.is_admin && self.protection.is_some() =>
            {
                (200, json!(self.protection))
            }
            ("GET", ["repos", "acme", "app", "pulls"]) => {
                let head = query.strip_prefix("state=open&head=").unwrap();
                let is_it = |pull: &Value| pull["state"] == "open" && pull["head"]["label"] == head;
                (200, (0..self.pulls.len()).map(|at| self.current(at)).filter(is_it).collect())
            }
            ("POST", ["repos", "acme", "app", "pulls"]) => {
                let (number, head) = (self.pulls.len() + 1, fields["head"].as_str().unwrap());
                if !["acme", "me"].contains(&head.split_once(':').unwrap().0) {
                    return (
                        422,
                        json!({ "message": "Validation Failed", "errors": [{ "field": "head", "code": "invalid" }] }),
                    );
                }
                self.pulls.push(json!({
                    "number": number, "html_url": format!("http://{HOST}/acme/app/pull/{number}"),
                    "state": "open", "merged_at": null,
                    "title": fields["title"], "body": fields["body"], "draft": fields["draft"],
                    "head": { "label": head, "ref": head.split_once(':').unwrap().1 },
                    "base": { "ref": fields["base"] },
                }));
                (201, self.current(number - 1))
            }
            ("GET" | "PATCH", ["repos", "acme", "app", "pulls", number]) => {
                for (name, value) in fields.as_object().into_iter().flatten() {
                    self.pulls[index(number)][name] = value.clone();
                }
                (200, self.current(index(number)))
            }
            ("PUT", ["repos", "acme", "app", "pulls", number, "merge"]) => {
                if self.current(index(number))["head"]["sha"] != fields["sha"] {
                    return (409, json!({ "message": "Head branch was modified." }));
                }
                if std::mem::take(&mut self.has_base_just_moved) {
                    return (
                        405,
                        json!({ "message": "Base branch was modified. Review and try the merge again." }),
                    );
                }
                let is_linear =
                    json!(self.protection)["required_linear_history"]["enabled"] == true;
                if !self.is_admin && is_linear && fields["merge_method"] == "merge" {
                    return (
                        405,
                        json!({ "message": "Merge commits are not allowed on this repository." }),
                    );
                }
                self.during_merge.take().into_iter().for_each(|meanwhile| meanwhile());
                self.merge(index(number), fields["merge_method"].as_str().unwrap());
                (
                    200,
                    json!({ "merged": true, "sha": self.pulls[index(number)]["merge_commit_sha"] }),
                )
            }
            _ => (404, json!({ "message": "Not Found" })),
        }
    }

    fn renamed(&self, path: &str) -> String {
        self.old_slugs.iter().fold(path.to_owned(), |path, old| path.replace(old, "acme/app"))
    }

    /// A pull request, whose head follows its branch for as long as it is open. The first answer for a
    /// new head does not know yet whether that can be merged.
    fn current(&mut self, at: usize) -> Value {
        let (pull, bare) = (&mut self.pulls[at], self.root.join("acme/app.git"));
        if self.lag > 0 {
            self.lag -= 1;
        } else if pull["state"] == "open" {
            let (owner, branch) = pull["head"]["label"].as_str().unwrap().split_once(':').unwrap();
            let head = format!("refs/pull/{}/head", at + 1);
            git(
                &bare,
                &["fetch", "-q", &format!("../../{owner}/app.git"), &format!("+{branch}:{head}")],
            );
            let sha = git(&bare, &["rev-parse", &head]);
            pull["mergeable_state"] =
                if pull["head"]["sha"] == sha { self.verdict } else { "unknown" }.into();
            pull["merge_commit_sha"] = "7".repeat(40).into();
            pull["head"]["sha"] = sha.into();
            pull["base"]["sha"] =
                git(&bare, &["rev-parse", pull["base"]["ref"].as_str().unwrap()]).into();
        }
        pull.clone()
    }

    fn merge(&mut self, at: usize, method: &str) {
        let (pull, bare) = (self.current(at), self.root.join("acme/app.git"));
        let [head, onto] = ["head", "base"].map(|end| pull[end]["sha"].as_str().unwrap());
        let (tree, subject) = (git(&bare, &["merge-tree", onto, head]), format!("By {method}"));
        let mut commit = vec!["commit-tree", &tree, "-m", &subject, "-p", onto];
        commit.extend(["-p", head].into_iter().filter(|_| method == "merge"));
        let commit = git(&bare, &commit);
        git(&bare, &["branch", "-f", pull["base"]["ref"].as_str().unwrap(), &commit]);
        self.pulls[at]["merge_commit_sha"] = commit.into();
        self.pulls[at]["state"] = "closed".into();
        self.pulls[at]["merged_at"] = jiff::Timestamp::now().to_string().into();
    }
}

fn git(bare: &Path, args: &[&str]) -> String {
    let mut command = Command::new("git");
    command.env_clear().env("PATH", crate::support::tools::system_programs()).current_dir(bare);
    command.args(["-c", "user.name=GitHub", "-c", "user.email=github@example.invalid"]);
    let output = output_of(command.args(args));
    assert!(output.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
}
