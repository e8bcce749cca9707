//! What the server answers. The panel's addresses begin with `/r/`, and its page's with `/a/`.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use axum::body::{Body, Bytes};
use axum::extract::{State, WebSocketUpgrade};
use axum::http::header::{
    ACCESS_CONTROL_ALLOW_ORIGIN, CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE,
    REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::map_response;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post, put};
use axum::{Json, Router};
use include_dir::{Dir, include_dir};
use maud::html;

use super::guard::{Agent, Denial, Page, Panel, STRANGER, Visit};
use super::run::Server;
use super::tab;
use crate::forum::attachment::{self, Attachment};
use crate::forum::whiteboard::Board;
use crate::forum::{artifact, pack, pages};
use crate::store::Home;
use crate::store::input::{self, Limit};

static WEB: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/forum/web");

type Answer = Result<Response, Denial>;

pub fn all(server: Arc<Server>) -> Router {
    Router::new()
        .route("/r/{session}/{secret}/", get(panel))
        .route("/r/{session}/{secret}/.vx/{*path}", get(panel_asset))
        .route("/r/{session}/{secret}/socket", get(socket))
        .route("/r/{session}/{secret}/attachments", post(upload))
        .route("/r/{session}/{secret}/attachments/{name}", get(download))
        .route("/r/{session}/{secret}/whiteboards/{board}/scene", get(scene).put(save_scene))
        .route("/r/{session}/{secret}/whiteboards/{board}/preview", put(save_preview))
        .route("/r/{session}/{secret}/whiteboards/{board}/copies", post(copy_board))
        .route("/a/{session}/{secret}/{*path}", get(page_file))
        .route("/agent/stay", post(stay))
        .route("/agent/leave", post(leave))
        .fallback(async || Denial::forbidden(STRANGER))
        .layer(map_response(keep_private))
        .with_state(server)
}

async fn keep_private(mut response: Response) -> Response {
    let headers = [
        (CACHE_CONTROL, "no-store"),
        // Else the page would find the secret in `document.referrer`.
        (REFERRER_POLICY, "no-referrer"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    response
        .headers_mut()
        .extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

/// Runs work on files away from the one thread that serves every socket.
async fn blocking(work: impl FnOnce() -> Answer + Send + 'static) -> Answer {
    tokio::task::spawn_blocking(work).await.map_err(anyhow::Error::from)?
}

async fn panel(Panel(Visit { review, session, origin, .. }): Panel) -> Answer {
    let (own, page) = (&session.secret, &session.page_key);
    // Scripts only from its own address: the page's files are on this origin too.
    let policy = format!(
        "default-src 'self' data: blob:; script-src {origin}/r/{id}/{own}/.vx/ 'wasm-unsafe-eval'; \
         style-src 'self' 'unsafe-inline'; frame-src {origin}/a/{id}/{page}/; object-src 'none'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
        id = review.id
    );
    Ok(([(CONTENT_SECURITY_POLICY, policy)], built_in(&review.home, "panel/index.html")?)
        .into_response())
}

async fn panel_asset(Panel(visit): Panel) -> Answer {
    blocking(move || built_in(&visit.review.home, visit.parameter("path"))).await
}

/// A file of the binary's own, or of the whiteboard pack.
fn built_in(home: &Home, path: &str) -> Answer {
    if let Some(path) = path.strip_prefix("pack/") {
        let file = artifact::resolve(&pack::folder(home).join("whiteboard.js"), path.as_ref());
        return from_disk(&file.map_err(|why| Denial::forbidden(&why))?);
    }
    let file = WEB.get_file(path).ok_or_else(Denial::not_found)?;
    Ok(typed(file.path(), file.contents().into()))
}

fn from_disk(path: &Path) -> Answer {
    let bytes = path.is_file().then(|| input::bytes(path)).transpose()?.flatten();
    Ok(typed(path, bytes.ok_or_else(Denial::not_found)?.into()))
}

fn typed(path: &Path, bytes: Bytes) -> Response {
    let guess = mime_guess::from_path(path).first_or_octet_stream();
    let charset = if guess.type_() == "text" { "; charset=utf-8" } else { "" };
    ([(CONTENT_TYPE, format!("{guess}{charset}"))], bytes).into_response()
}

async fn page_file(State(server): State<Arc<Server>>, Page(visit): Page) -> Response {
    let base = format!("{}/a/{}/{}/", visit.origin, visit.review.id, visit.session.page_key);
    // The sandbox is in the header too, so that it holds where the page is opened by itself.
    let policy = format!(
        "sandbox allow-scripts allow-forms; default-src {base} 'unsafe-inline' 'unsafe-eval' data: blob:; \
         form-action 'none'; frame-ancestors {} {base}",
        visit.origin
    );
    let file = blocking(move || {
        let (Visit { review, session, .. }, asked) = (&visit, visit.parameter("path"));
        if let Some(path) = asked.strip_prefix(".vx/") {
            return built_in(&review.home, path);
        }
        let file = artifact::resolve(&session.file, asked.as_ref());
        let file = file.map_err(|why| Denial::forbidden(&why))?;
        server.with_assets(review, |assets| assets.insert(file.clone()));
        if !artifact::is_page(&file) {
            return from_disk(&file);
        }
        let page = artifact::page(&file).unwrap_or_else(|error| {
            let notice =
                html! { main { h1 { "This page cannot be shown" } p { (format!("{error:#}")) } } };
            pages::document("No page", None, &notice)
        });
        Ok(Html(artifact::with_script(&page, &format!("{base}.vx/frame/boot.js"))).into_response())
    });
    let headers = [(CONTENT_SECURITY_POLICY, policy), (ACCESS_CONTROL_ALLOW_ORIGIN, "null".into())];
    (headers, file.await).into_response()
}

async fn socket(
    State(server): State<Arc<Server>>,
    Panel(visit): Panel,
    upgrade: WebSocketUpgrade,
) -> Response {
    let upgrade = upgrade.read_buffer_size(16 << 10).max_message_size(size(Limit::FILE));
    upgrade.on_upgrade(|socket| tab::attend(server, visit.review, socket))
}

fn size(limit: Limit) -> usize {
    usize::try_from(limit.bytes()).unwrap_or(usize::MAX)
}

/// Reads a request's body, but gives up as soon as it passes the limit.
async fn receive(body: Body, what: &str, limit: Limit) -> Result<Bytes, Denial> {
    axum::body::to_bytes(body, size(limit)).await.map_err(|error| {
        let why = limit.check(what, usize::MAX).err().unwrap_or_else(|| error.into());
        Denial(StatusCode::PAYLOAD_TOO_LARGE, why.to_string())
    })
}

async fn upload(Panel(visit): Panel, body: Body) -> Answer {
    let bytes = receive(body, "the image", Limit::IMAGE).await?;
    blocking(move || Ok(Json(attachment::store_image(&visit.review.dir, &bytes)?).into_response()))
        .await
}

async fn download(Panel(visit): Panel) -> Answer {
    let found = Attachment::named(&visit.review.dir, visit.parameter("name").as_ref());
    blocking(move || from_disk(&found.map_err(|_| Denial::not_found())?.path)).await
}

async fn on_board<T: IntoResponse>(
    visit: Visit,
    work: impl FnOnce(Board) -> anyhow::Result<T> + Send + 'static,
) -> Answer {
    blocking(move || {
        let id = visit.parameter("board").parse()?;
        Ok(work(Board { dir: &visit.review.dir, id })?.into_response())
    })
    .await
}

async fn scene(Panel(visit): Panel) -> Answer {
    on_board(visit, |board| Ok(board.scene()?.unwrap_or_else(|| b"null".into()))).await
}

async fn save_scene(Panel(visit): Panel, body: Body) -> Answer {
    let bytes = receive(body, "the scene", Limit::FILE).await?;
    on_board(visit, move |board| board.save_scene(&bytes)).await
}

async fn save_preview(Panel(visit): Panel, body: Body) -> Answer {
    let bytes = receive(body, "the preview", Limit::IMAGE).await?;
    on_board(visit, move |board| board.save_preview(&bytes)).await
}

async fn copy_board(Panel(visit): Panel) -> Answer {
    on_board(visit, |board| board.copy().map(Json)).await
}

/// A command is about to open a tab.
async fn stay(State(server): State<Arc<Server>>, _: Agent) -> StatusCode {
    server.clients().last_seen = Instant::now();
    StatusCode::NO_CONTENT
}

/// A command wants another build or another port.
async fn leave(State(server): State<Arc<Server>>, _: Agent) -> StatusCode {
    if server.clients().tabs > 0 {
        return StatusCode::CONFLICT;
    }
    server.dismissal.notify_one();
    StatusCode::NO_CONTENT
}
