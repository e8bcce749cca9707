//! All routes, and the headers that every response gets.

use std::sync::Arc;

use axum::Router;
use axum::http::HeaderValue;
use axum::http::header::{CACHE_CONTROL, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS};
use axum::middleware::map_response;
use axum::response::Response;

use super::auth::UNKNOWN_ADDRESS;
use super::responses::HttpError;
use super::state::Server;
use super::{agent_routes, page_routes, panel_routes};

pub fn all(server: Arc<Server>) -> Router {
    panel_routes::all()
        .merge(page_routes::all())
        .merge(agent_routes::all())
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
