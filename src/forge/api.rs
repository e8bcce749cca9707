//! What the APIs of all forges share: JSON, pages, tags for what has not changed, and refusals.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt::Display;
use std::time::Duration;

use anyhow::{Context, Error, Result, bail};
use http::{HeaderValue, Method, Response, StatusCode, header};
use jiff::{SignedDuration, Timestamp};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::model::Check;
use crate::project::ForgeKind;
use crate::refusal::refusal;
use crate::{excerpt, words};

/// For one request.
pub const TIMEOUT: Duration = Duration::from_mins(1);

const MOST_PAGES: usize = 50;

/// The pause after a rate limit that does not say when it ends.
const USUAL_PAUSE: SignedDuration = SignedDuration::from_mins(1);

/// No pause is longer, whatever the forge says.
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_hours(1);

/// A follower meets new paths with each commit.
const MOST_CACHED: usize = 200;

pub type Reply = Response<Vec<u8>>;

pub struct Request<'a> {
    pub method: Method,
    /// Below the root of the API.
    pub path: &'a str,
    pub body: Option<String>,
    pub unless_tag: Option<&'a str>,
}

pub trait Transport {
    /// Any status is a reply.
    fn send(&self, request: &Request) -> Result<Reply>;

    /// What to do about a login that is refused.
    fn login_hint(&self) -> String;
}

/// Why a forge cannot be asked anything for now.
#[derive(Clone, Debug, derive_more::Display, derive_more::Error)]
pub enum Trouble {
    #[display("{_0}")]
    Unreachable(#[error(not(source))] String),
    #[display("{_0}")]
    Login(#[error(not(source))] String),
    #[display("its rate limit is used up until {}", words::local_time(*until))]
    RateLimit { until: Timestamp },
}

/// What a forge said of a request that it refused.
#[derive(Debug, derive_more::Display, derive_more::Error)]
#[display("{message} (HTTP {})", status.as_u16())]
struct Refused {
    status: StatusCode,
    message: String,
}

pub fn has_status(error: &Error, status: u16) -> bool {
    error.downcast_ref().is_some_and(|refused: &Refused| refused.status == status)
}

pub struct Api<'a> {
    kind: ForgeKind,
    transport: Box<dyn Transport + 'a>,
    /// The last reply to each path that came with a tag. GitHub does not count asking for it again.
    cache: RefCell<HashMap<String, Reply>>,
}

impl<'a> Api<'a> {
    pub fn new(kind: ForgeKind, transport: impl Transport + 'a) -> Self {
        Self { kind, transport: Box::new(transport), cache: RefCell::default() }
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.decode(&self.read(path)?)
    }

    /// None, if that does not exist, or is not for this user or this plan.
    pub fn try_get<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        optional(self.get(path))
    }

    /// None as for [`Self::try_get`], or if it has expired.
    pub fn text(&self, path: &str) -> Result<Option<String>> {
        let request = Request { method: Method::GET, path, body: None, unless_tag: None };
        let reply = optional(self.exchange(&request))?;
        Ok(reply.map(|reply| String::from_utf8_lossy(reply.body()).into_owned()))
    }

    pub fn log_of(&self, check: &Check) -> Result<Option<String>> {
        check.log_path.as_ref().map_or(Ok(None), |path| self.text(path))
    }

    pub fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        self.list_in(path, |page: Vec<T>| page)
    }

    /// The `items` of all pages.
    pub fn list_in<Page: DeserializeOwned, T>(
        &self,
        path: &str,
        items: impl Fn(Page) -> Vec<T>,
    ) -> Result<Vec<T>> {
        let size = if self.kind == ForgeKind::Gitea { "limit=50" } else { "per_page=100" };
        let (joint, mut all) = (if path.contains('?') { '&' } else { '?' }, Vec::new());
        // Pages are asked for by number, so that no address in a reply is ever followed.
        for number in 1..=MOST_PAGES {
            let reply = self.read(&format!("{path}{joint}{size}&page={number}"))?;
            let page = items(self.decode(&reply)?);
            let is_empty = page.is_empty();
            all.extend(page);
            let has_more = header_of(&reply, "link").is_some_and(|it| it.contains(r#"rel="next""#))
                || number_in(&reply, "x-total-count").is_some_and(|total: usize| total > all.len());
            if is_empty || !has_more {
                return Ok(all);
            }
        }
        bail!("{} has more than {MOST_PAGES} pages for {path}", self.kind)
    }

    pub fn send<T: DeserializeOwned>(&self, method: Method, path: &str, body: &Value) -> Result<T> {
        let request = Request { method, path, body: Some(body.to_string()), unless_tag: None };
        self.decode(&self.exchange(&request)?)
    }

    fn read(&self, path: &str) -> Result<Reply> {
        let mut cache = self.cache.borrow_mut();
        let known = cache.remove(path);
        let unless_tag = known.as_ref().and_then(|known| header_of(known, "etag"));
        let fresh =
            self.exchange(&Request { method: Method::GET, path, body: None, unless_tag })?;
        let reply = known.filter(|_| fresh.status() == StatusCode::NOT_MODIFIED).unwrap_or(fresh);
        if cache.len() >= MOST_CACHED {
            cache.clear();
        }
        if reply.headers().contains_key(header::ETAG) {
            cache.insert(path.to_owned(), reply.clone());
        }
        Ok(reply)
    }

    fn exchange(&self, request: &Request) -> Result<Reply> {
        let kind = self.kind;
        let reply = self.transport.send(request).map_err(|error| match error.downcast_ref() {
            Some(Trouble::Unreachable(_)) => error.context(format!("cannot reach {kind}")),
            Some(Trouble::Login(_)) => error.context(
                refusal!("there is no login for {kind}").hint(self.transport.login_hint()),
            ),
            _ => error,
        })?;
        let status = reply.status();
        tracing::debug!(%kind, method = %request.method, request.path, %status, "forge");
        if status.is_success() || status == StatusCode::NOT_MODIFIED {
            return Ok(reply);
        }
        let refused = Refused { status, message: complaint(&reply) };
        Err(match end_of_rate_limit(&reply, &refused.message) {
            Some(until) => {
                Error::new(Trouble::RateLimit { until }).context(format!("cannot ask {kind}"))
            }
            // GitLab also answers so to a merge by somebody who may not merge.
            None if status == StatusCode::UNAUTHORIZED && request.method == Method::GET => {
                let refusal = refusal!("{kind} refuses the login, which may have expired");
                Error::new(Trouble::Login(refused.to_string()))
                    .context(refusal.hint(self.transport.login_hint()))
            }
            None if status.is_server_error() => {
                Error::new(Trouble::Unreachable(refused.to_string()))
                    .context(format!("{kind} is down"))
            }
            None => refused.into(),
        })
    }

    fn decode<T: DeserializeOwned>(&self, reply: &Reply) -> Result<T> {
        let body = if reply.body().is_empty() { b"null" } else { reply.body().as_slice() };
        serde_json::from_slice(body)
            .with_context(|| format!("cannot read the answer of {}", self.kind))
    }
}

/// `text` as one part of a path, or as the value of a query.
pub fn encoded(text: impl Display) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(&text.to_string(), RESERVED).to_string()
}

pub fn optional<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if [403, 404, 410].into_iter().any(|it| has_status(&error, it)) => Ok(None),
        found => found.map(Some),
    }
}

fn header_of<'r>(reply: &'r Reply, name: &str) -> Option<&'r str> {
    reply.headers().get(name).map(HeaderValue::to_str)?.ok()
}

fn number_in<T: std::str::FromStr>(reply: &Reply, name: &str) -> Option<T> {
    header_of(reply, name)?.parse().ok()
}

/// GitHub says "Validation Failed", and only its `errors` say why.
fn complaint(reply: &Reply) -> String {
    let body: Value = serde_json::from_slice(reply.body()).unwrap_or_default();
    let errors = body["errors"].as_array().into_iter().flatten();
    let parts = [&body["message"], &body["error"], &body["details"]["message"]].into_iter();
    let parts = parts.chain(errors.map(|error| error.get("message").unwrap_or(error)));
    let in_words = |part: &Value| part.as_str().map_or_else(|| part.to_string(), str::to_owned);
    let said = parts.filter(|part| !part.is_null()).map(in_words).collect::<Vec<_>>().join(": ");
    let usual = reply.status().canonical_reason().unwrap_or_default();
    excerpt::start(if said.is_empty() { usual } else { &said }, 500)
}

/// GitHub answers 403 or 429, and GitLab has the same headers with no `x-`.
fn end_of_rate_limit(reply: &Reply, message: &str) -> Option<Timestamp> {
    let either = |name: &str| {
        number_in::<i64>(reply, &format!("x-{name}")).or_else(|| number_in(reply, name))
    };
    let (now, is_used_up) = (Timestamp::now(), either("ratelimit-remaining") == Some(0));
    let until_reset = || either("ratelimit-reset").map(|at| at.saturating_sub(now.as_second()));
    let seconds = number_in(reply, "retry-after").or_else(|| until_reset().filter(|_| is_used_up));
    let is_limit = match reply.status() {
        StatusCode::TOO_MANY_REQUESTS => true,
        StatusCode::FORBIDDEN => seconds.is_some() || message.contains("rate limit"),
        _ => false,
    };
    let pause = seconds.map_or(USUAL_PAUSE, |seconds| SignedDuration::from_secs(seconds.max(1)));
    is_limit.then(|| now + pause.min(LONGEST_PAUSE))
}
