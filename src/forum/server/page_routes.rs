//! What the server answers to the page in the frame, whose addresses begin with `/a/`.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::header::{ACCESS_CONTROL_ALLOW_ORIGIN, CONTENT_SECURITY_POLICY};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use maud::html;

use super::auth::{Page, ReviewRequest};
use super::responses::{HandlerResult, HttpError, asset, blocking, from_disk};
use super::state::Server;
use crate::forum::review::Subject;
use crate::forum::{pages, reviewed_page};

pub fn all() -> Router<Arc<Server>> {
    Router::new().route("/a/{session}/{secret}/{*path}", get(file))
}

async fn file(State(server): State<Arc<Server>>, Page(request): Page) -> Response {
    let base = format!("{}/a/{}/{}/", request.origin, request.review.id, request.session.page_key);
    // One of `vx`'s own pages can give orders, so no script runs there but `vx`'s.
    let sources = match request.session.subject {
        Subject::Page => "'unsafe-inline' 'unsafe-eval' data: blob:".to_owned(),
        Subject::Muster | Subject::Task | Subject::Tries => {
            format!("'unsafe-inline' data: blob:; script-src {base}.vx/")
        }
    };
    // The sandbox is in the header too, so that it holds where the page is opened by itself.
    let policy = format!(
        "sandbox allow-scripts allow-forms; default-src {base} {sources}; form-action 'none'; \
         frame-ancestors {} {base}",
        request.origin
    );
    let file = blocking(move || read(&server, &request, &format!("{base}.vx/frame/boot.js")));
    let headers = [(CONTENT_SECURITY_POLICY, policy), (ACCESS_CONTROL_ALLOW_ORIGIN, "null".into())];
    (headers, file.await).into_response()
}

fn read(server: &Server, request: &ReviewRequest, script: &str) -> HandlerResult {
    let (ReviewRequest { review, session, .. }, asked) = (request, request.parameter("path"));
    if let Some(path) = asked.strip_prefix(".vx/") {
        return asset(&review.home, path);
    }
    let page = if session.subject == Subject::Page {
        let file = reviewed_page::resolve(&session.file, asked.as_ref());
        let file = file.map_err(|why| HttpError::forbidden(&why))?;
        server.with_assets(review, |assets| assets.insert(file.clone()));
        if !reviewed_page::is_page(&file) {
            return from_disk(&file);
        }
        reviewed_page::html(&file).unwrap_or_else(|error| {
            let notice =
                html! { main { h1 { "This page cannot be shown" } p { (format!("{error:#}")) } } };
            pages::document("No page", None, &notice)
        })
    } else {
        // Nothing of it comes from the disk, where an agent can write.
        pages::shell(session.subject)
    };
    Ok(Html(reviewed_page::with_script(&page, script)).into_response())
}
