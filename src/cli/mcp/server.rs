//! The server's side of the protocol. Each call runs on a thread of its own.

use std::os::unix::process::parent_id;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::task::{self, Poll};
use std::time::Duration;

use anyhow::{Context as _, Result};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities,
    ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::io::{AsyncRead, AsyncReadExt, ReadBuf};
use tokio::sync::watch;

use super::call::{Call, Outcome};
use super::schema;
use super::tools::{TOOLS, Tool};
use crate::context::Context;
use crate::os::environment::Environment;
use crate::os::variable;
use crate::progress::{Progress, Unheard};
use crate::project::HarnessName;
use crate::ui::Ui;

/// Some clients give up on a call that has sent no progress for a minute.
const HEARTBEAT: Duration = Duration::from_secs(10);

struct Server {
    environment: Environment,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    has_client_left: AtomicBool,
    /// How many calls of `wait` there have been.
    waits: AtomicU64,
}

pub fn serve(ui: &Ui) -> Result<()> {
    if std::io::IsTerminal::is_terminal(&std::io::stdin()) {
        ui.hint(
            "this speaks MCP on stdin and stdout, so it is for an agent to start; Ctrl-D ends it",
        );
    }
    let server = Server { environment: environment()?, shared: Arc::default() };
    let input = tokio::io::stdin().chain(EndOfInput(server.shared.clone()));
    let (shared, runtime) = (
        server.shared.clone(),
        tokio::runtime::Builder::new_current_thread().enable_time().build()?,
    );
    let outcome = runtime.block_on(async {
        let service = server.serve((input, tokio::io::stdout())).await;
        Ok(service.context("the client has not begun as MCP says")?.waiting().await.map(drop)?)
    });
    shared.has_client_left.store(true, Ordering::Relaxed);
    // A read of stdin would be waited for without end.
    runtime.shutdown_timeout(Duration::from_secs(1));
    outcome
}

/// A client passes on only some variables, and for one that it lacks may give an empty value.
fn environment() -> Result<Environment> {
    let (context, mut environment) = (Context::of_process(&Unheard)?, Environment::default());
    let clients = context.variables_of(parent_id()).unwrap_or_default();
    // Without these, a soldier would pass for a commander.
    let ours = clients.without(|name| ![variable::HOME, variable::TASK].contains(&name));
    for (name, value) in ours.variables().chain(context.environment.variables()) {
        if !value.is_empty() {
            environment.set(name, value);
        }
    }
    Ok(environment)
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("vexillum", env!("CARGO_PKG_VERSION")))
            .with_instructions(include_str!("instructions.md"))
    }

    async fn list_tools(
        &self,
        _page: Option<PaginatedRequestParams>,
        _request: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(TOOLS.iter().map(schema::describe).collect()))
    }

    async fn call_tool(
        &self,
        params: CallToolRequestParams,
        request: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let unknown =
            || ErrorData::invalid_params(format!("there is no tool {}", params.name), None);
        let tool = Tool::named(&params.name).ok_or_else(unknown)?;
        let call = Call { tool: tool.name.into(), arguments: params.arguments.unwrap_or_default() };
        let outcome = self.make(tool, call, &request).await;
        let Outcome { texts, is_success, wakes } =
            outcome.map_err(|error| ErrorData::internal_error(format!("{error:#}"), None))?;
        if !request.ct.is_cancelled() && !self.shared.has_client_left.load(Ordering::Relaxed) {
            // One that cannot be confirmed comes again, which is better than not at all.
            let _ = wakes.confirm();
        }
        let content = texts.into_iter().map(ContentBlock::text).collect();
        Ok(if is_success {
            CallToolResult::success(content)
        } else {
            CallToolResult::error(content)
        }
        .into())
    }
}

impl Server {
    /// Makes the call, and meanwhile tells the client how it goes.
    async fn make(
        &self,
        tool: &'static Tool,
        call: Call,
        request: &RequestContext<RoleServer>,
    ) -> Result<Outcome> {
        let (step, mut steps) = watch::channel(String::new());
        let wait =
            (tool.name == "wait").then(|| self.shared.waits.fetch_add(1, Ordering::Relaxed) + 1);
        let client = Client { step, request: request.clone(), shared: self.shared.clone(), wait };
        let environment = self.environment.clone();
        let mut making = tokio::task::spawn_blocking(move || {
            let mut context = Context::new(environment, std::env::current_dir().ok(), &client)?;
            if context.commander().is_none() {
                let commander = format!("{}:{}", client.name(), parent_id());
                context.environment.set(variable::COMMANDER, commander);
            }
            Ok(call.make(tool, &context))
        });
        let Some(token) = request.meta.get_progress_token() else { return making.await? };
        for count in 1u32.. {
            tokio::select! {
                outcome = &mut making => return outcome?,
                Ok(()) = steps.changed() => {}
                () = tokio::time::sleep(HEARTBEAT) => {}
            }
            if !request.ct.is_cancelled() {
                let mut progress = ProgressNotificationParam::new(token.clone(), count.into());
                progress.message = Some(steps.borrow_and_update().clone());
                let _ = request.peer.notify_progress(progress).await;
            }
        }
        making.await?
    }
}

/// The listener to one call.
struct Client {
    step: watch::Sender<String>,
    request: RequestContext<RoleServer>,
    shared: Arc<Shared>,
    /// Which call of `wait` this is.
    wait: Option<u64>,
}

impl Client {
    /// "codex" for "codex-mcp-client".
    fn name(&self) -> HarnessName {
        let name = self.request.client_info().map(|client| client.name).unwrap_or_default();
        let word = name.split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
        word.to_lowercase().parse().or_else(|_| "mcp".parse()).expect("that is a name")
    }
}

impl Progress for Client {
    fn step(&self, what: &str) {
        self.step.send_if_modified(|step| std::mem::replace(step, what.into()) != what);
    }

    fn warn(&self, _warning: &str) {}

    /// A client may give a `wait` up without a word, and that must not take the wakes of its next.
    fn is_cancelled(&self) -> bool {
        let Shared { has_client_left, waits } = &*self.shared;
        let is_given_up =
            |own| has_client_left.load(Ordering::Relaxed) || waits.load(Ordering::Relaxed) != own;
        self.request.ct.is_cancelled() || self.wait.is_some_and(is_given_up)
    }
}

/// Read after stdin, and so only once the client has left.
struct EndOfInput(Arc<Shared>);

impl AsyncRead for EndOfInput {
    fn poll_read(
        self: Pin<&mut Self>,
        _: &mut task::Context,
        _: &mut ReadBuf,
    ) -> Poll<std::io::Result<()>> {
        self.0.has_client_left.store(true, Ordering::Relaxed);
        Poll::Ready(Ok(()))
    }
}
