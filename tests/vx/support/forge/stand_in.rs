//! The server of a stand-in: its login, pages, tags and rate limit, and what people do on it.
//!
//! `gh` speaks plain HTTP to the host `github.localhost`, and is given the stand-in as its proxy. `glab`
//! is told where the API of `gitlab.test` is. git's "ssh" is a shell that runs the command here.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};

use super::state::{Answer, Asked, Review, Run, State, git, refusal};
use super::{Forge, Pull, Verdict, github, github_schema, gitlab};
use crate::support::{Sandbox, tools};

pub struct StandIn {
    pub bare: PathBuf,
    state: Arc<Mutex<State>>,
    host: &'static str,
    server: Arc<Server>,
}

impl StandIn {
    /// Publishes the sandbox's repository as `acme/app`, which is its remote `origin`, and logs `gh` in.
    pub fn github(sandbox: &mut Sandbox) -> Self {
        let github = Self::start(sandbox, "github", github::HOST, "acme/app");
        sandbox.install("gh", &which::which("gh").expect("gh is missing: run scripts/test"));
        sandbox.set_env("GH_HOST", github::HOST);
        sandbox.set_env("GH_TOKEN", github.token());
        sandbox.set_env("HTTP_PROXY", format!("http://{}", github.server.server_addr()));
        sandbox.set_env("NO_PROXY", "127.0.0.1");
        github
    }

    /// The same, as `acme/tools/app`, for `glab`.
    pub fn gitlab(sandbox: &mut Sandbox) -> Self {
        let gitlab = Self::start(sandbox, "gitlab", gitlab::HOST, "acme/tools/app");
        sandbox.install("glab", &tools::in_project(".tools/forges/bin/glab"));
        let host = json!({
            "token": gitlab.token(), "api_protocol": "http", "api_host": gitlab.server.server_addr().to_string(),
        });
        let file = sandbox.home().join(".config/glab-cli/config.yml");
        let lines =
            host.as_object().unwrap().iter().map(|(key, value)| format!("    {key}: {value}\n"));
        sandbox.write(&file, format!("hosts:\n  {}:\n{}", gitlab::HOST, lines.collect::<String>()));
        sandbox.call("chmod").args(["600"]).args([file]).ok();
        gitlab
    }

    fn start(sandbox: &mut Sandbox, folder: &str, host: &'static str, slug: &'static str) -> Self {
        let state = State::new(sandbox.root().join(folder), slug);
        let (bare, server) = (state.bare(), Arc::new(Server::http("127.0.0.1:0").unwrap()));
        sandbox.set_env("GIT_SSH_VARIANT", "simple");
        sandbox.set_env(
            "GIT_SSH_COMMAND",
            format!("sh -c 'cd {} && eval \"$1\"'", state.root.display()),
        );
        sandbox.git(["init", "-q", "--bare"]).args([&bare]).ok();
        sandbox
            .sh(&format!("git remote add origin git@{host}:{slug}.git; git push -qu origin main"))
            .ok();

        let stand_in =
            Self { bare, state: Arc::new(Mutex::new(state)), host, server: server.clone() };
        let state = stand_in.state.clone();
        thread::spawn(move || {
            for request in server.incoming_requests() {
                serve(&mut state.lock().unwrap(), host == github::HOST, request);
            }
        });
        stand_in
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn pulls(&self) -> Vec<Value> {
        self.state().pulls.clone()
    }

    pub fn git(&self, args: &[&str]) -> String {
        git(&self.bare, args)
    }

    /// Merges a pull request, as somebody might in the browser.
    pub fn merge(&self, number: usize, method: &str) {
        self.state().merge(number - 1, method);
    }

    /// Has it make pages as long as it is asked to, as the real forge does.
    pub fn use_full_pages(&self) {
        self.state().page_size = 100;
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        self.server.unblock();
        if !thread::panicking() {
            assert_eq!(self.state().violations, [""; 0]);
        }
    }
}

fn at(number: u64) -> usize {
    usize::try_from(number).unwrap() - 1
}

impl Forge for StandIn {
    fn name(&self) -> &'static str {
        self.host.split('.').next().unwrap()
    }

    fn url(&self) -> String {
        format!("git@{}:{}.git", self.host, self.state().slug)
    }

    fn fork_as_stranger(&self) -> String {
        let fork = self.state().root.join("stranger/app.git");
        self.git(&["clone", "-q", "--bare", ".", fork.to_str().unwrap()]);
        format!("git@{}:stranger/app.git", self.host)
    }

    fn protect(&self) {
        self.state().needs_ci_and_approval = true;
    }

    fn report_ci(&self, commit: &str, has_passed: bool, output: &str) {
        self.state().runs.push(Run { commit: commit.into(), has_passed, log: output.into() });
    }

    fn review(&self, number: u64, by: &str, verdict: Verdict, comment: Option<(&str, &str)>) {
        let comment = comment.map(|(file, text)| (file.into(), text.into()));
        self.state().reviews.push(Review { pull: at(number), by: by.into(), verdict, comment });
    }

    fn open_issue(&self, title: &str, body: &str) -> (u64, String) {
        let mut state = self.state();
        state.issues.push((title.into(), body.into()));
        let number = 100 + state.issues.len() as u64;
        let page = if self.host == github::HOST { "issues" } else { "-/issues" };
        (number, format!("http://{}/{}/{page}/{number}", self.host, state.slug))
    }

    fn comment_on_issue(&self, number: u64, by: &str, body: &str) {
        self.state().comments.push((number, by.into(), body.into()));
    }

    fn open_pull(&self, by: &str, branch: &str) -> u64 {
        let mut state = self.state();
        let source = if by == "stranger" { "stranger/app" } else { state.slug };
        let at = state.open(
            by,
            source,
            branch,
            &json!({ "title": "Theirs", "body": "", "base": "main" }),
        );
        state.current(at)["number"].as_u64().unwrap()
    }

    fn pull(&self, number: u64) -> Pull {
        let pull = &self.pulls()[at(number)];
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let names = |list: &str, key: &str| {
            pull[list].as_array().unwrap().iter().map(|it| text(&it[key])).collect()
        };
        Pull {
            state: if pull["merged_at"].is_null() { text(&pull["state"]) } else { "merged".into() },
            base: text(&pull["base"]["ref"]),
            is_draft: pull["draft"] == true,
            title: text(&pull["title"]),
            body: text(&pull["body"]),
            labels: names("labels", "name"),
            reviewers: names("requested_reviewers", "login"),
        }
    }

    fn close(&self, number: u64) {
        self.state().pulls[at(number)]["state"] = "closed".into();
    }

    fn squash(&self, number: u64) {
        self.state().merge(at(number), "squash");
    }

    fn set_down(&self, is_down: bool) {
        self.state().is_down = is_down;
    }

    fn token(&self) -> String {
        self.state().token.into()
    }

    fn expire_token(&self) {
        self.state().token = "another";
    }
}

fn serve(state: &mut State, is_github: bool, mut request: Request) {
    let fields = serde_json::from_reader(request.as_reader()).unwrap_or_default();
    let header = |name: &'static str| {
        request.headers().iter().find(|it| it.field.equiv(name)).map(|it| it.value.to_string())
    };
    let (token, root) = if is_github {
        (
            header("authorization").map(|it| it.replace("token ", "")),
            format!("http://api.{}/", github::HOST),
        )
    } else {
        (header("private-token"), "/api/v4/".to_owned())
    };
    let route = request.url().strip_prefix(&root).unwrap_or_default();
    let (path, query) = route.split_once('?').unwrap_or((route, ""));
    let decoded = |text: &str| percent_decode_str(text).decode_utf8().unwrap().into_owned();
    let query = query.split('&').filter_map(|pair| pair.split_once('='));
    let query = query.map(|(key, value)| (key.to_owned(), decoded(value))).collect();
    let asked = Asked { method: request.method().as_str(), path, query, fields };

    let mut headers = vec![("content-type", "application/json".to_owned())];
    let (mut status, mut body) = if state.is_down {
        (502, "<html>Bad Gateway</html>".into())
    } else if token.as_deref() != Some(state.token) {
        refusal(401, if is_github { "Bad credentials" } else { "401 Unauthorized" })
    } else if state.limited_until > jiff::Timestamp::now().as_second() {
        rate_limit(state, is_github, &mut headers)
    } else if is_github {
        let answer = github::answer(state, &asked);
        github_schema::hold_to_schema(&asked, answer, &mut state.violations)
    } else {
        gitlab::answer(state, &asked)
    };
    if asked.method == "GET" && cut_page(&mut body, &asked, state.page_size) {
        headers.push(("link", format!(r#"<{root}{path}?page=next>; rel="next""#)));
    }
    let mut body = body.as_str().map_or_else(|| body.to_string(), str::to_owned);
    if asked.method == "GET" && status == 200 {
        let mut hasher = DefaultHasher::new();
        (&body, &headers).hash(&mut hasher);
        let tag = format!(r#"W/"{:x}""#, hasher.finish());
        if header("if-none-match").as_ref() == Some(&tag) {
            (status, body) = (304, String::new());
            headers.clear();
            state.unchanged += 1;
        }
        headers.push(("etag", tag));
    }
    state.counted += usize::from(!(is_github && status == 304));
    let response = Response::from_string(body).with_status_code(status);
    let headers = headers.into_iter().map(|(name, value)| Header::from_bytes(name, value).unwrap());
    let _ = request.respond(headers.fold(response, Response::with_header));
}

fn rate_limit(state: &mut State, is_github: bool, headers: &mut Vec<(&str, String)>) -> Answer {
    state.refused_for_rate += 1;
    if is_github {
        headers.push(("x-ratelimit-remaining", "0".into()));
        headers.push(("x-ratelimit-reset", state.limited_until.to_string()));
        refusal(403, "API rate limit exceeded")
    } else {
        let seconds = state.limited_until - jiff::Timestamp::now().as_second();
        headers.push(("retry-after", seconds.to_string()));
        (429, "Retry later".into())
    }
}

/// Leaves the page that is asked for, and tells whether another follows.
fn cut_page(body: &mut Value, asked: &Asked, most: usize) -> bool {
    let key =
        ["check_runs", "statuses", "workflow_runs"].into_iter().find(|key| body[key].is_array());
    let Some(list) = (match key {
        Some(key) => &mut body[key],
        None => body,
    })
    .as_array_mut() else {
        return false;
    };
    let number = |name, usual| asked.parameter(name).map_or(usual, |it| it.parse().unwrap());
    let size = most.min(number("per_page", 30));
    list.drain(..list.len().min(size * (number("page", 1) - 1)));
    let has_more = list.len() > size;
    list.truncate(size);
    has_more
}
