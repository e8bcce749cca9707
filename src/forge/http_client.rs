//! Asking a Gitea directly, with the user's token.

use std::sync::Arc;

use anyhow::{Context as _, Result, bail};
use http::header;
use ureq::tls::{RootCerts, TlsConfig};

use super::api::{Reply, Request, TIMEOUT, Transport, Trouble};
use super::site::Site;
use crate::context::Context;
use crate::project::{ForgeKind, Settings};
use crate::refusal::refusal;
use crate::store::input::Limit;

const TOKEN: &str = "GITEA_TOKEN";

const MOST_REDIRECTS: usize = 5;

pub struct HttpClient {
    agent: ureq::Agent,
    site: Site,
    origin: String,
    /// The name of the variable that has the token.
    variable: String,
    authorization: header::HeaderValue,
}

impl HttpClient {
    pub fn new(site: &Site, context: &Context) -> Result<Self> {
        let (variable, token) = token(site, context)?;
        let authorization = header::HeaderValue::try_from(format!("token {}", token.trim()));
        let mut authorization =
            authorization.with_context(|| format!("{variable} does not hold a token"))?;
        authorization.set_sensitive(true);
        #[expect(deprecated, reason = "the other provider needs CMake and minutes to build")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(provider);
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .timeout_global(Some(TIMEOUT))
            .http_status_as_error(false)
            .max_redirects(0);
        let (site, origin) = (site.clone(), site.address()?.origin());
        Ok(Self { agent: config.build().into(), site, origin, variable, authorization })
    }

    fn exchange(&self, url: &str, request: &Request) -> Result<Reply> {
        let outgoing = http::Request::builder()
            .method(&request.method)
            .uri(url)
            .header(header::AUTHORIZATION, &self.authorization)
            .header(header::CONTENT_TYPE, "application/json");
        let reply = match &request.body {
            Some(body) => self.agent.run(outgoing.body(body)?),
            None => self.agent.run(outgoing.body(())?),
        };
        let unreachable = |error: &dyn std::fmt::Display| {
            Trouble::Unreachable(format!("{}: {error:#}", self.site.url))
        };
        let (head, body) = reply.map_err(|error| unreachable(&error))?.into_parts();
        let body = Limit::REPLY.read("the reply", body.into_reader());
        Ok(Reply::from_parts(head, body.map_err(|error| unreachable(&error))?))
    }
}

impl Transport for HttpClient {
    /// A repository that was renamed redirects. The token follows only within the same server.
    fn send(&self, request: &Request) -> Result<Reply> {
        let mut url = format!("{}/api/v1/{}", self.site.url, request.path);
        for _ in 0..MOST_REDIRECTS {
            let reply = self.exchange(&url, request)?;
            let location = reply.headers().get(header::LOCATION).and_then(|it| it.to_str().ok());
            let Some(location) = location.filter(|_| reply.status().is_redirection()) else {
                return Ok(reply);
            };
            let path = location.strip_prefix(&self.origin).unwrap_or(location);
            if !path.starts_with('/') || path.starts_with("//") {
                bail!(
                    refusal!("{} redirects to another server, which gets no token", self.site.url)
                        .hint("if it has moved, correct the remote's address and `forges`")
                );
            }
            url = format!("{}{path}", self.origin);
        }
        bail!("{} redirects without end", self.site.url)
    }

    fn login_hint(&self) -> String {
        format!(
            "set {} to a token from {}/user/settings/applications",
            self.variable, self.site.url
        )
    }
}

/// The variable with the token for `site`, and its value. `GITEA_TOKEN` does not say whose it is, and a
/// clone may lead anywhere, so that goes only to the one Gitea that the user has named.
fn token<'c>(site: &Site, context: &'c Context) -> Result<(String, &'c str)> {
    let (address, environment) = (site.address()?, &context.environment);
    let suffix = address.host.replace(|it: char| !it.is_ascii_alphanumeric(), "_");
    let own = format!("{TOKEN}_{}", suffix.to_ascii_uppercase());
    if let Some(token) = environment.text(&own) {
        return Ok((own, token));
    }
    let is_the_one = Settings::forges(&context.home)?.is_the_only(ForgeKind::Gitea, &address);
    if let Some(token) = environment.text(TOKEN).filter(|_| is_the_one) {
        return Ok((TOKEN.to_owned(), token));
    }
    let (host, settings) = (&address.host, context.home.settings());
    let page = format!("{}/user/settings/applications", site.url);
    let refusal = refusal!("there is no token for {host}");
    let (why, refusal) = if is_the_one {
        (format!("{TOKEN} is not set"), refusal.hint(format!("set it to a token from {page}")))
    } else {
        let naming = format!(r#"`"forges": {{ "{host}": "gitea" }}` in {}"#, settings.display());
        (
            format!("{TOKEN} goes only to a host that `forges` names as your one Gitea"),
            refusal.hint(format!("name it with {naming}, or set {own} to a token from {page}")),
        )
    };
    Err(Trouble::Login(why)).context(refusal)
}
