//! The hosts that a sandbox may reach.

use super::addresses::{Destination, addresses_in};
use super::policy::Policy;
use super::registries;
use crate::os::variable::is_among;
use crate::project::HostPattern;

pub struct Hosts(Vec<HostPattern>);

impl Policy<'_> {
    pub(super) fn hosts(&self) -> Hosts {
        let usual = registries::COMMON.iter().chain(self.needs.hosts);
        let users = self.users_registries().into_iter().chain(self.users_models());
        let users = users.map(|Destination { name, port }| HostPattern { name, port: Some(port) });
        let usual = usual.filter_map(|host| host.parse().ok());
        Hosts(usual.chain(users).chain(self.setting.hosts.clone()).collect())
    }

    /// The gateways and providers that the user has given their harness.
    fn users_models(&self) -> Vec<Destination> {
        let variables = self.caller.variables().filter_map(|(name, value)| {
            let name = name.to_str().filter(|name| is_among(name, self.needs.variables))?;
            Some(format!("{name}={}\n", value.display()))
        });
        let text: String = self.harness_settings().chain(variables).collect();
        let is_models = |key: &str| ["baseurl", "endpoint"].iter().any(|it| key.ends_with(it));
        addresses_in(&text).filter(|(key, _)| is_models(key)).map(|(_, host)| host).collect()
    }
}

impl Hosts {
    pub fn allow(&self, to: &Destination) -> bool {
        self.0.iter().any(|pattern| pattern.matches(&to.name, to.port))
    }

    /// Whether it is allowed by its own name, and not by a `*`.
    pub fn allow_by_name(&self, to: &Destination) -> bool {
        self.0.iter().any(|pattern| pattern.name == to.name && pattern.matches(&to.name, to.port))
    }

    /// Those on this machine, for which a program asks no proxy. Each port comes once.
    pub fn on_loopback(&self) -> Vec<Destination> {
        let exact = |it: &HostPattern| Some(Destination { name: it.name.clone(), port: it.port? });
        let mut all: Vec<_> =
            self.0.iter().filter_map(exact).filter(Destination::is_loopback).collect();
        all.sort_by_key(|it| it.port);
        all.dedup_by_key(|it| it.port);
        all
    }
}
