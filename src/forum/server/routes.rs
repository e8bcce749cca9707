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

use super::auth::{Agent, HttpError, Page, Panel, ReviewRequest, UNKNOWN_ADDRESS};
use super::state::Server;
use super::tab;
use crate::forum::attachment::{self, Attachment};
use crate::forum::whiteboard::Board;
use crate::forum::{pack, pages, reviewed_page};
use crate::store::Home;
use crate::store::input::{self, Limit};

static WEB: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/forum/web");

type HandlerResult = Result<Response, HttpError>;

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
        .fallback(async || HttpError::forbidden(UNKNOWN_ADDRESS))
        .layer(map_response(add_privacy_headers))
        .with_state(server)
}

async fn add_privacy_headers(mut response: Response) -> Response {
    let headers = [
        (CACHE_CONTROL, "no-store"),
        // Or the page would find the secret in `document.referrer`.
        (REFERRER_POLICY, "no-referrer"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    response
        .headers_mut()
        .extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

/// Runs work on files away from the one thread that serves every socket.
async fn blocking(work: impl FnOnce() -> HandlerResult + Send + 'static) -> HandlerResult {
    tokio::task::spawn_blocking(work).await.map_err(anyhow::Error::from)?
}

async fn panel(Panel(ReviewRequest { review, session, origin, .. }): Panel) -> HandlerResult {
    let (own, page) = (&session.secret, &session.page_key);
    // Scripts only from its own address: the page's files are on this origin too.
    let policy = format!(
        "default-src 'self' data: blob:; script-src {origin}/r/{id}/{own}/.vx/ 'wasm-unsafe-eval'; \
         style-src 'self' 'unsafe-inline'; frame-src {origin}/a/{id}/{page}/; object-src 'none'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
        id = review.id
    );
    Ok(([(CONTENT_SECURITY_POLICY, policy)], asset(&review.home, "panel/index.html")?)
        .into_response())
}

async fn panel_asset(Panel(request): Panel) -> HandlerResult {
    blocking(move || asset(&request.review.home, request.parameter("path"))).await
}

/// A file that is embedded in the binary, or one of the whiteboard pack.
fn asset(home: &Home, path: &str) -> HandlerResult {
    if let Some(path) = path.strip_prefix("pack/") {
        let file = reviewed_page::resolve(&pack::folder(home).join("whiteboard.js"), path.as_ref());
        return from_disk(&file.map_err(|why| HttpError::forbidden(&why))?);
    }
    let file = WEB.get_file(path).ok_or_else(HttpError::not_found)?;
    Ok(with_content_type(file.path(), file.contents().into()))
}

fn from_disk(path: &Path) -> HandlerResult {
    let bytes = path.is_file().then(|| input::bytes(path)).transpose()?.flatten();
    Ok(with_content_type(path, bytes.ok_or_else(HttpError::not_found)?.into()))
}

fn with_content_type(path: &Path, bytes: Bytes) -> Response {
    let guess = mime_guess::from_path(path).first_or_octet_stream();
    let charset = if guess.type_() == "text" { "; charset=utf-8" } else { "" };
    ([(CONTENT_TYPE, format!("{guess}{charset}"))], bytes).into_response()
}

async fn page_file(State(server): State<Arc<Server>>, Page(request): Page) -> Response {
    let base = format!("{}/a/{}/{}/", request.origin, request.review.id, request.session.page_key);
    // The sandbox is in the header too, so that it holds where the page is opened by itself.
    let policy = format!(
        "sandbox allow-scripts allow-forms; default-src {base} 'unsafe-inline' 'unsafe-eval' data: blob:; \
         form-action 'none'; frame-ancestors {} {base}",
        request.origin
    );
    let file = blocking(move || {
        let (ReviewRequest { review, session, .. }, asked) = (&request, request.parameter("path"));
        if let Some(path) = asked.strip_prefix(".vx/") {
            return asset(&review.home, path);
        }
        let file = reviewed_page::resolve(&session.file, asked.as_ref());
        let file = file.map_err(|why| HttpError::forbidden(&why))?;
        server.with_assets(review, |assets| assets.insert(file.clone()));
        if !reviewed_page::is_page(&file) {
            return from_disk(&file);
        }
        let page = reviewed_page::html(&file).unwrap_or_else(|error| {
            let notice =
                html! { main { h1 { "This page cannot be shown" } p { (format!("{error:#}")) } } };
            pages::document("No page", None, &notice)
        });
        Ok(Html(reviewed_page::with_script(&page, &format!("{base}.vx/frame/boot.js")))
            .into_response())
    });
    let headers = [(CONTENT_SECURITY_POLICY, policy), (ACCESS_CONTROL_ALLOW_ORIGIN, "null".into())];
    (headers, file.await).into_response()
}

async fn socket(
    State(server): State<Arc<Server>>,
    Panel(request): Panel,
    upgrade: WebSocketUpgrade,
) -> Response {
    let upgrade = upgrade.read_buffer_size(16 << 10).max_message_size(size(Limit::FILE));
    upgrade.on_upgrade(|socket| tab::handle_socket(server, request.review, socket))
}

fn size(limit: Limit) -> usize {
    usize::try_from(limit.bytes()).unwrap_or(usize::MAX)
}

/// Reads a request's body, but gives up as soon as it passes the limit.
async fn receive(body: Body, what: &str, limit: Limit) -> Result<Bytes, HttpError> {
    axum::body::to_bytes(body, size(limit)).await.map_err(|error| {
        let why = limit.check(what, usize::MAX).err().unwrap_or_else(|| error.into());
        HttpError(StatusCode::PAYLOAD_TOO_LARGE, why.to_string())
    })
}

async fn upload(Panel(request): Panel, body: Body) -> HandlerResult {
    let bytes = receive(body, "the image", Limit::IMAGE).await?;
    blocking(
        move || Ok(Json(attachment::store_image(&request.review.dir, &bytes)?).into_response()),
    )
    .await
}

async fn download(Panel(request): Panel) -> HandlerResult {
    let found = Attachment::named(&request.review.dir, request.parameter("name").as_ref());
    blocking(move || from_disk(&found.map_err(|_| HttpError::not_found())?.path)).await
}

async fn on_board<T: IntoResponse>(
    request: ReviewRequest,
    work: impl FnOnce(Board) -> anyhow::Result<T> + Send + 'static,
) -> HandlerResult {
    blocking(move || {
        let id = request.parameter("board").parse()?;
        Ok(work(Board { dir: &request.review.dir, id })?.into_response())
    })
    .await
}

async fn scene(Panel(request): Panel) -> HandlerResult {
    on_board(request, |board| Ok(board.scene()?.unwrap_or_else(|| b"null".into()))).await
}

async fn save_scene(Panel(request): Panel, body: Body) -> HandlerResult {
    let bytes = receive(body, "the scene", Limit::FILE).await?;
    on_board(request, move |board| board.save_scene(&bytes)).await
}

async fn save_preview(Panel(request): Panel, body: Body) -> HandlerResult {
    let bytes = receive(body, "the preview", Limit::IMAGE).await?;
    on_board(request, move |board| board.save_preview(&bytes)).await
}

async fn copy_board(Panel(request): Panel) -> HandlerResult {
    on_board(request, |board| board.copy().map(Json)).await
}

/// Resets the idle timer, since a command is about to open a tab.
async fn stay(State(server): State<Arc<Server>>, _: Agent) -> StatusCode {
    server.clients().last_seen = Instant::now();
    StatusCode::NO_CONTENT
}

/// Shuts down unless a tab is open, since a command wants another build or port.
async fn leave(State(server): State<Arc<Server>>, _: Agent) -> StatusCode {
    if server.clients().tabs > 0 {
        return StatusCode::CONFLICT;
    }
    server.shutdown.notify_one();
    StatusCode::NO_CONTENT
}
