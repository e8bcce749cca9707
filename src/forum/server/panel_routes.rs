//! What the server answers to a panel, whose addresses begin with `/r/`.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{State, WebSocketUpgrade};
use axum::http::header::CONTENT_SECURITY_POLICY;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post, put};
use axum::{Json, Router};

use super::auth::{Panel, ReviewRequest};
use super::responses::{HandlerResult, HttpError, asset, blocking, from_disk, receive, size};
use super::state::Server;
use super::tab;
use crate::forum::attachment::{self, Attachment};
use crate::forum::opening;
use crate::forum::whiteboard::{self, Board};
use crate::store::input::Limit;

pub fn all() -> Router<Arc<Server>> {
    Router::new()
        .route("/r/{session}/{secret}/", get(panel))
        .route("/r/{session}/{secret}/.vx/{*path}", get(panel_asset))
        .route("/r/{session}/{secret}/socket", get(socket))
        .route("/r/{session}/{secret}/attachments", post(upload))
        .route("/r/{session}/{secret}/attachments/{name}", get(download))
        .route("/r/{session}/{secret}/reviews/{task}", get(review_of_task))
        .route("/r/{session}/{secret}/whiteboards", get(boards))
        .route("/r/{session}/{secret}/whiteboards/{board}/scene", get(scene).put(save_scene))
        .route("/r/{session}/{secret}/whiteboards/{board}/preview", put(save_preview))
        .route("/r/{session}/{secret}/whiteboards/{board}/copies", post(copy_board))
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

async fn socket(
    State(server): State<Arc<Server>>,
    Panel(request): Panel,
    upgrade: WebSocketUpgrade,
) -> Response {
    let upgrade = upgrade.read_buffer_size(16 << 10).max_message_size(size(Limit::FILE));
    upgrade.on_upgrade(|socket| tab::handle_socket(server, request.review, socket))
}

/// Leads from the board to a task's review.
async fn review_of_task(Panel(request): Panel) -> HandlerResult {
    blocking(move || {
        let path = opening::review_from_board(
            &request.review.home,
            &request.session,
            request.parameter("task"),
        )?;
        Ok(Redirect::to(&path).into_response())
    })
    .await
}

async fn boards(Panel(request): Panel) -> HandlerResult {
    blocking(move || Ok(Json(whiteboard::all(&request.review.dir)?).into_response())).await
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
