//! Authorizing requests.
//!
//! Feedback steers an agent that runs commands. So a request must be addressed to this server by
//! name, come from its own pages, and know a secret. A handler gets its review only through one of
//! these extractors, and so cannot forget to check.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{FromRequestParts, Path};
use axum::http::Method;
use axum::http::header::{AUTHORIZATION, HOST, HeaderName, ORIGIN};
use axum::http::request::Parts;

use super::responses::HttpError;
use super::state::Server;
use crate::forum::ids::Secret;
use crate::forum::review::{Review, Session};

/// A request from the panel, which knows its review's secret.
pub struct Panel(pub ReviewRequest);

/// A request from the page in the frame, which knows only its key.
pub struct Page(pub ReviewRequest);

/// A request from `vx`, which has read the agent token.
pub struct Agent;

pub struct ReviewRequest {
    pub review: Review,
    pub session: Session,
    /// The server, as the browser names it.
    pub origin: String,
    parameters: HashMap<String, String>,
}

impl ReviewRequest {
    /// A part of the address, by its name in the route.
    pub fn parameter(&self, name: &str) -> &str {
        self.parameters.get(name).map_or("", String::as_str)
    }

    async fn authorize(
        parts: &mut Parts,
        server: &Server,
        origin: String,
        secret: fn(&Session) -> &Secret,
    ) -> Result<Self, HttpError> {
        let unknown = || HttpError::forbidden(UNKNOWN_ADDRESS);
        let parameters = Path::<HashMap<String, String>>::from_request_parts(parts, &()).await;
        let Path(parameters) = parameters.map_err(|_| unknown())?;
        let id = parameters["session"].parse().map_err(|_| unknown())?;
        let review = Review::new(&server.home, id);
        let session = review.session().map_err(|_| unknown())?;
        let is_authorized = secret(&session).matches(&parameters["secret"]);
        is_authorized.then_some(Self { review, session, origin, parameters }).ok_or_else(unknown)
    }
}

pub const UNKNOWN_ADDRESS: &str =
    "This address opens no review. Run `vx forum FILE` for one that does.";

fn header(parts: &Parts, name: HeaderName) -> Option<&str> {
    parts.headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// The server's origin, if the request is addressed to it and comes from it or `also_allowed`.
fn check_origin(
    parts: &Parts,
    server: &Server,
    also_allowed: Option<&str>,
) -> Result<String, HttpError> {
    let host = header(parts, HOST).unwrap_or_default();
    let name = host.strip_suffix(&format!(":{}", server.info.port));
    if !matches!(name, Some("127.0.0.1" | "localhost")) {
        return Err(HttpError::forbidden("the forum answers only to 127.0.0.1 and localhost"));
    }
    let own = format!("http://{host}");
    match header(parts, ORIGIN) {
        Some(origin) if origin != own && Some(origin) != also_allowed => {
            Err(HttpError::forbidden("the forum answers only its own pages"))
        }
        _ => Ok(own),
    }
}

impl FromRequestParts<Arc<Server>> for Panel {
    type Rejection = HttpError;

    async fn from_request_parts(
        parts: &mut Parts,
        server: &Arc<Server>,
    ) -> Result<Self, HttpError> {
        let origin = check_origin(parts, server, None)?;
        ReviewRequest::authorize(parts, server, origin, |session| &session.secret).await.map(Self)
    }
}

impl FromRequestParts<Arc<Server>> for Page {
    type Rejection = HttpError;

    async fn from_request_parts(
        parts: &mut Parts,
        server: &Arc<Server>,
    ) -> Result<Self, HttpError> {
        // A sandboxed frame sends `Origin: null`.
        let origin = check_origin(parts, server, (parts.method == Method::GET).then_some("null"))?;
        ReviewRequest::authorize(parts, server, origin, |session| &session.page_key).await.map(Self)
    }
}

impl FromRequestParts<Arc<Server>> for Agent {
    type Rejection = HttpError;

    async fn from_request_parts(
        parts: &mut Parts,
        server: &Arc<Server>,
    ) -> Result<Self, HttpError> {
        check_origin(parts, server, None)?;
        let token = header(parts, AUTHORIZATION).and_then(|value| value.strip_prefix("Bearer "));
        let is_authorized = token.is_some_and(|token| server.info.token.matches(token));
        is_authorized
            .then_some(Self)
            .ok_or_else(|| HttpError::forbidden("that needs the agent token"))
    }
}
