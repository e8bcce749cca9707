//! One real Gitea for all tests of a run. It ends when they do, however they end.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use base64::prelude::*;
use serde_json::{Value, json};

use super::state::USERS;
use crate::support::{eventually, output_of, tools};

const NOBODY: u32 = 65534;
const PASSWORD: &str = "only-for-tests-1";

pub static SERVER: LazyLock<Server> = LazyLock::new(Server::start);

pub struct Server {
    pub port: u16,
    /// A shell that ends Gitea and removes its folder once its stdin closes.
    _keeper: Child,
}

impl Server {
    fn start() -> Self {
        let folder =
            tempfile::Builder::new().prefix("vx-gitea-").tempdir_in("/tmp").unwrap().keep();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let settings = format!(
            "[server]\nHTTP_ADDR=127.0.0.1\nHTTP_PORT={port}\nDOMAIN=127.0.0.1\nDISABLE_SSH=true\nOFFLINE_MODE=true\n\
             [database]\nDB_TYPE=sqlite3\nSQLITE_JOURNAL_MODE=WAL\nSQLITE_TIMEOUT=30000\n\
             [security]\nINSTALL_LOCK=true\nPASSWORD_HASH_ALGO=pbkdf2_v1\n[api]\nMAX_RESPONSE_ITEMS=2\n\
             [cron.update_checker]\nENABLED=false\n[log]\nLEVEL=Warn\n"
        );
        fs::write(folder.join("app.ini"), settings).unwrap();
        // Gitea refuses to run as root, and the project's tree may lie in root's home.
        let installed = tools::in_project(".tools/forges/bin/gitea");
        // Not `fs::copy`: another thread's child could inherit the open file, which then cannot run.
        let copied = output_of(Command::new("cp").arg(installed).arg(&folder));
        assert!(copied.status.success(), "Gitea is missing: run scripts/test\n{copied:?}");
        if nix::unistd::geteuid().is_root() {
            for path in [folder.clone(), folder.join("app.ini")] {
                chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
            }
        }
        let add = |name| {
            format!(
                "gitea admin user create --username {name} --password {PASSWORD} --email {name}@example.invalid --must-change-password=false"
            )
        };
        // The first user administers the site.
        let users = ["keeper"].into_iter().chain(USERS).map(add).collect::<Vec<_>>().join(" && ");
        let made = output_of(&mut shell(&folder, &format!("gitea migrate && {users}")));
        assert!(made.status.success(), "{made:?}");
        let script =
            r#"./gitea -c "$PWD/app.ini" web & read -r _; kill -9 $!; wait; rm -rf "$PWD""#;
        let log = fs::File::create(folder.join("output")).unwrap();
        let keeper = shell(&folder, script)
            .stdin(Stdio::piped())
            .stderr(log.try_clone().unwrap())
            .stdout(log)
            .process_group(0)
            .spawn();
        let server = Self { port, _keeper: keeper.unwrap() };
        eventually("Gitea answers", || {
            ureq::get(server.url("/api/healthz")).config().proxy(None).build().call().is_ok()
        });
        server
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    pub fn git_url(&self, user: &str, slug: &str) -> String {
        format!("http://{user}:{PASSWORD}@127.0.0.1:{}/{slug}.git", self.port)
    }

    pub fn try_call(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &Value,
    ) -> (u16, Value) {
        let request = http::Request::builder()
            .method(method)
            .uri(self.url(path))
            .header("content-type", "application/json");
        let request =
            headers.iter().fold(request, |request, &(name, value)| request.header(name, value));
        let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
        let agent = ureq::Agent::from(config.build());
        let reply = if body.is_null() {
            agent.run(request.body(()).unwrap())
        } else {
            agent.run(request.body(body.to_string()).unwrap())
        };
        let mut reply = reply.unwrap();
        let text = reply.body_mut().read_to_string().unwrap();
        (reply.status().as_u16(), serde_json::from_str(&text).unwrap_or(json!(text)))
    }

    pub fn try_as(&self, user: &str, method: &str, path: &str, body: &Value) -> (u16, Value) {
        let login = format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{PASSWORD}")));
        self.try_call(method, &format!("/api/v1/{path}"), &[("authorization", &login)], body)
    }

    #[track_caller]
    pub fn call(&self, user: &str, method: &str, path: &str, body: &Value) -> Value {
        let (status, reply) = self.try_as(user, method, path, body);
        assert!(status < 300, "{method} {path}: {status} {reply}");
        reply
    }
}

fn shell(folder: &Path, script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", &format!(r#"gitea() {{ ./gitea -c "$PWD/app.ini" "$@"; }}; {script}"#)]);
    command.current_dir(folder).env_clear().env("PATH", "/usr/bin:/bin:/usr/local/bin");
    command.env("HOME", folder).env("GITEA_WORK_DIR", folder);
    if nix::unistd::geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY).env("USER", "nobody");
    }
    command
}
