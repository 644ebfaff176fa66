//! One call of a provider: whose rights its requests have, and what became of them.

use std::process::Command;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use url::Url;
use wardian_addr::{Origin, ProviderAddr};
use wardian_grants::http::{HttpSettings, Rate, WebOrigin};
use wardian_grants::{Act, Actor, Capabilities, Grantee, Limits, Reach, Refusal, Rights};

use crate::client::Guard;
use crate::rules::Outgoing;
use crate::{Doubts, Error, Response, address};

/// Whose rights a provider's requests have.
#[derive(Clone)]
pub enum Holder {
    /// Its own, as far as it requests them.
    Provider { requested: Capabilities },
    /// For a built-in provider: those of the module that it works for.
    Module(Origin),
}

/// Runs a credential helper to its end, and gives what it printed.
pub type Commands = Box<dyn Fn(Command) -> Result<Vec<u8>, Error> + Send + Sync>;

pub struct Caller {
    pub rights: Arc<Rights>,
    pub provider: ProviderAddr,
    pub holder: Holder,
    pub limits: Limits,
    /// True for every call but a create, an update or a delete.
    pub is_planning: bool,
    /// Cancelled when the user interrupts the run.
    pub stop: CancellationToken,
    pub commands: Commands,
    pub doubts: Doubts,
}

impl Holder {
    fn actor<'a>(&'a self, address: &'a ProviderAddr) -> Actor<'a> {
        match self {
            Self::Provider { requested } => Actor::Provider { address, requested },
            Self::Module(origin) => Actor::Module(origin),
        }
    }
}

impl Caller {
    /// Says that something went past a limit of the provider, and how to raise it.
    pub fn past_limit(&self, what: &str, limit: &str, setting: &str) -> String {
        let provider = &self.provider;
        format!(
            "{what} went past the {limit} for provider {provider}. If it needs more, raise \
             `{setting}` under [providers.\"{provider}\".limits] in wardian.toml."
        )
    }

    pub(crate) fn actor(&self) -> Actor<'_> {
        self.holder.actor(&self.provider)
    }

    pub(crate) fn grantee(&self) -> Grantee {
        match &self.holder {
            Holder::Module(Origin::Installed { address, .. }) => {
                Grantee::Module(address.to_string())
            }
            _ => Grantee::Provider(self.provider.clone()),
        }
    }

    pub(crate) fn settings(&self) -> &HttpSettings {
        self.rights.settings().http(&self.grantee())
    }

    /// The project's rate for an origin, and the ceiling's.
    pub(crate) fn rates(&self, origin: &WebOrigin) -> impl Iterator<Item = Rate> {
        let ceiling = self.rights.settings().ceiling().map(|it| it.http(&self.grantee()));
        [self.settings()].into_iter().chain(ceiling).filter_map(|it| it.rates.get(origin).copied())
    }

    /// The project's own code has its rights under Terraform, unless there is a ceiling.
    pub(crate) fn is_unconfined(&self) -> bool {
        is_unconfined(&self.rights, self.actor())
    }

    pub(crate) fn refusal(&self, act: &str, rule: &str) -> Refusal {
        Refusal::new(self.actor(), act, rule)
    }

    pub(crate) fn suggest(&self, refusal: Refusal, condition: &str, setting: &str) -> Refusal {
        let table = self.grantee().table();
        refusal.advising(format_args!(
            "{condition}, add this under {table} in wardian.toml:\n  {setting}"
        ))
    }

    pub(crate) fn may_reach(&self, url: &Url) -> Result<(), Refusal> {
        reach(&self.rights, self.actor(), url)?;
        self.may_dial(url)
    }

    /// The part of [`may_reach`](Self::may_reach) that also binds the host's own requests.
    pub(crate) fn may_dial(&self, url: &Url) -> Result<(), Refusal> {
        match address::is_guarded_host(url) {
            true => require_named(&self.rights, self.actor(), url),
            false => Ok(()),
        }
    }

    /// For the addresses that the host of this URL resolves to.
    pub(crate) fn guard(&self, url: &Url) -> Guard {
        let (rights, url) = (self.rights.clone(), url.clone());
        let (holder, provider) = (self.holder.clone(), self.provider.clone());
        Arc::new(move |address| {
            let mut resolved = url.clone();
            // This cannot fail on a URL that has a host.
            let _ = resolved.set_ip_host(address);
            require_named(&rights, holder.actor(&provider), &resolved)
        })
    }

    /// Runs a credential helper.
    pub(crate) fn run(&self, command: Command) -> Result<Vec<u8>, Error> {
        let verdict = self.rights.may_run_credential_helper(self.actor());
        let program = &command.get_program().to_string_lossy();
        self.rights.recorded(self.actor(), Act::Command { program }, verdict)?;
        (self.commands)(command)
    }

    /// Writes to the audit file.
    pub(crate) fn record(
        &self,
        request: &Outgoing,
        outcome: Result<&Response, &Error>,
    ) -> Result<(), Refusal> {
        let status = outcome.ok().map(|response| response.status().as_u16());
        let refusal = match outcome {
            Err(Error::Refused(refusal)) => Some(refusal),
            _ => None,
        };
        let (method, url) = (request.method.as_str(), request.url.as_str());
        self.rights.record(self.actor(), Act::Request { method, url, status }, refusal)
    }

    /// For waits that come before a request leaves.
    pub(crate) async fn unless_stopped<T>(
        &self,
        wait: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        tokio::select! {
            biased;
            outcome = wait => outcome,
            () = self.stop.cancelled() => Err(Error::unsent("The run was interrupted.")),
        }
    }
}

fn is_unconfined(rights: &Rights, actor: Actor<'_>) -> bool {
    matches!(actor, Actor::Module(Origin::Project)) && rights.settings().ceiling().is_none()
}

fn reach(rights: &Rights, actor: Actor<'_>, url: &Url) -> Result<Reach, Refusal> {
    let (host, port) = (url.host_str(), url.port_or_known_default());
    rights.may_connect(actor, url.scheme(), host.unwrap_or_default(), port.unwrap_or_default())
}

pub(crate) fn require_named(rights: &Rights, actor: Actor<'_>, url: &Url) -> Result<(), Refusal> {
    if is_unconfined(rights, actor) || matches!(reach(rights, actor, url), Ok(Reach::Named)) {
        return Ok(());
    }
    let origin = url.origin().ascii_serialization();
    let act = format!("connect to {origin}");
    let rule = "only a grant that names it covers a link-local or metadata address";
    Err(rights.ungranted(
        actor,
        &act,
        rule,
        &Capabilities { hosts: vec![origin], ..Default::default() },
    ))
}
