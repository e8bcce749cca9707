//! What the server answers to a `vx` command, and to the browser that it starts.

use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::Redirect;
use axum::routing::{get, post};

use super::auth::Agent;
use super::responses::{HttpError, receive};
use super::state::Server;
use crate::store::input::Limit;

pub fn all() -> Router<Arc<Server>> {
    Router::new()
        .route("/agent/stay", post(stay))
        .route("/agent/leave", post(leave))
        .route("/agent/caller", post(take_caller))
        .route("/agent/tickets", post(issue_ticket))
        .route("/open/{ticket}", get(redeem_ticket))
}

/// Resets the idle timer, since a command is about to open a tab.
async fn stay(State(server): State<Arc<Server>>, _: Agent) -> StatusCode {
    server.clients().last_seen = Instant::now();
    StatusCode::NO_CONTENT
}

/// Shuts down unless it is in use, since a command wants another build or port.
async fn leave(State(server): State<Arc<Server>>, _: Agent) -> StatusCode {
    if server.is_in_use() {
        return StatusCode::CONFLICT;
    }
    server.shutdown.notify_one();
    StatusCode::NO_CONTENT
}

async fn take_caller(
    State(server): State<Arc<Server>>,
    _: Agent,
    body: Body,
) -> Result<(), HttpError> {
    let caller = serde_json::from_slice(&receive(body, "the environment", Limit::FILE).await?);
    server.orders.act_for(caller.map_err(anyhow::Error::from)?);
    Ok(())
}

async fn issue_ticket(State(server): State<Arc<Server>>, _: Agent, path: String) -> String {
    format!("/open/{}", server.issue_ticket(path))
}

async fn redeem_ticket(
    State(server): State<Arc<Server>>,
    Path(ticket): Path<String>,
) -> Result<Redirect, HttpError> {
    let spent = || {
        HttpError::forbidden(
            "This address opens only once. Use the url that the command has printed.",
        )
    };
    server.redeem_ticket(&ticket).map(|path| Redirect::to(&path)).ok_or_else(spent)
}
