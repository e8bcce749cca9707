//! What the routes share: errors, files, and bodies within their limits.

use std::path::Path;

use axum::body::{Body, Bytes};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use include_dir::{Dir, include_dir};

use crate::forum::{pack, reviewed_page};
use crate::store::Home;
use crate::store::input::{self, Limit};

static WEB: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/forum/web");

pub type HandlerResult = Result<Response, HttpError>;

/// An error response.
pub struct HttpError(pub StatusCode, pub String);

impl HttpError {
    pub fn forbidden(why: &(impl ToString + ?Sized)) -> Self {
        Self(StatusCode::FORBIDDEN, why.to_string())
    }

    pub fn not_found() -> Self {
        Self(StatusCode::NOT_FOUND, "there is no such file".into())
    }
}

impl From<anyhow::Error> for HttpError {
    fn from(error: anyhow::Error) -> Self {
        Self(StatusCode::UNPROCESSABLE_ENTITY, format!("{error:#}"))
    }
}

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        (self.0, self.1).into_response()
    }
}

/// Runs work on files away from the one thread that serves every socket.
pub async fn blocking(work: impl FnOnce() -> HandlerResult + Send + 'static) -> HandlerResult {
    tokio::task::spawn_blocking(work).await.map_err(anyhow::Error::from)?
}

/// A file that is embedded in the binary, or one of the whiteboard pack.
pub fn asset(home: &Home, path: &str) -> HandlerResult {
    if let Some(path) = path.strip_prefix("pack/") {
        let file = reviewed_page::resolve(&pack::folder(home).join("whiteboard.js"), path.as_ref());
        return from_disk(&file.map_err(|why| HttpError::forbidden(&why))?);
    }
    let file = WEB.get_file(path).ok_or_else(HttpError::not_found)?;
    Ok(with_content_type(file.path(), file.contents().into()))
}

pub fn from_disk(path: &Path) -> HandlerResult {
    let bytes = path.is_file().then(|| input::bytes(path)).transpose()?.flatten();
    Ok(with_content_type(path, bytes.ok_or_else(HttpError::not_found)?.into()))
}

fn with_content_type(path: &Path, bytes: Bytes) -> Response {
    let guess = mime_guess::from_path(path).first_or_octet_stream();
    let charset = if guess.type_() == "text" { "; charset=utf-8" } else { "" };
    ([(CONTENT_TYPE, format!("{guess}{charset}"))], bytes).into_response()
}

pub fn size(limit: Limit) -> usize {
    usize::try_from(limit.bytes()).unwrap_or(usize::MAX)
}

/// Reads a request's body, but gives up as soon as it passes the limit.
pub async fn receive(body: Body, what: &str, limit: Limit) -> Result<Bytes, HttpError> {
    axum::body::to_bytes(body, size(limit)).await.map_err(|error| {
        let why = limit.check(what, usize::MAX).err().unwrap_or_else(|| error.into());
        HttpError(StatusCode::PAYLOAD_TOO_LARGE, why.to_string())
    })
}
