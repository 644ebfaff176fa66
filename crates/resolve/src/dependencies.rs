//! What a root module depends on, and through which calls.

use wardian_addr::ProviderAddr;
use wardian_lang::Config;
use wardian_package::Digest;
use wardian_syntax::Span;

use crate::{Lock, LockedProvider, NativeSigner, Pin, Pinned, Revision, Source};

/// A module call, or a module's need for a provider. Nothing in it is secret.
#[derive(Clone, Debug, Default)]
pub struct Dependency {
    /// Such as `module.vpc.module.subnets`. A provider has none.
    pub call: Option<String>,
    /// A package's or a provider's address, or a local call's path.
    pub address: String,
    pub subdir: String,
    pub is_local: bool,
    /// What the caller asks for: a constraint, or a git ref.
    pub wanted: Option<String>,
    pub span: Option<Span>,
    /// A version, or for want of one a commit or a digest.
    pub release: Option<String>,
    pub commit: Option<String>,
    pub digest: Option<Digest>,
    /// A stock provider's, for every platform.
    pub hashes: Vec<String>,
    pub signer: Option<String>,
    /// How far it can be trusted, in a word or two.
    pub standing: &'static str,
    pub children: Vec<Dependency>,
}

impl Dependency {
    /// What `config` needs itself: its providers, and then its calls with all that they need.
    pub fn of(config: &Config, lock: &Lock) -> Vec<Self> {
        let alone = Config { children: Default::default(), ..config.clone() };
        let providers = alone.required_providers().into_iter().map(|(provider, needs)| {
            let constraints: Vec<_> = needs.iter().filter_map(|it| it.version.as_deref()).collect();
            Self {
                wanted: (!constraints.is_empty()).then(|| constraints.join(", ")),
                span: needs.first().map(|need| need.span),
                ..Self::provider(&provider, lock)
            }
        });
        let calls = config.children.iter().filter_map(|(name, child)| {
            let call = config.module.calls.get(name)?;
            let source = Source::parse(&call.source).ok().filter(|_| !call.is_local());
            let reference = source.as_ref().and_then(|source| source.git()?.reference());
            let pinned = lock.modules.get(&child.path.key());
            let standing = if call.is_local() { "local" } else { "overridden" };
            Some(Self {
                call: Some(child.path.to_string()),
                address: source.as_ref().map_or_else(|| call.source.clone(), Source::address),
                is_local: call.is_local(),
                wanted: call.version.clone().or(reference.map(str::to_owned)),
                subdir: source.map(|source| source.subdir).unwrap_or_default(),
                span: Some(call.span),
                children: Self::of(child, lock),
                ..pinned.map_or(Self { standing, ..Self::default() }, Self::pinned)
            })
        });
        providers.chain(calls).collect()
    }

    pub(crate) fn pinned(pinned: &Pinned) -> Self {
        Self {
            address: pinned.address(),
            release: Some(pinned.label()),
            commit: pinned.revision().map(|Revision { commit, .. }| commit.clone()),
            digest: Some(pinned.digest()),
            signer: pinned.signed().map(|pin| pin.signer.to_string()),
            standing: if pinned.signed().is_some() { "signed" } else { "unsigned" },
            ..Self::default()
        }
    }

    pub(crate) fn provider(provider: &ProviderAddr, lock: &Lock) -> Self {
        let locked = match lock.providers.get(provider) {
            Some(LockedProvider::Component { pin, .. }) => {
                Self::pinned(&Pinned::Signed((**pin).clone()))
            }
            Some(LockedProvider::Native { pin, .. }) => match &pin.signer {
                NativeSigner::Release(pin) => Self::pinned(&Pinned::Signed(Pin::clone(pin))),
                signer => Self {
                    release: Some(pin.version.to_string()),
                    signer: pin.openpgp().map(|key| key.to_string()),
                    standing: if *signer == NativeSigner::Nobody { "unsigned" } else { "signed" },
                    hashes: pin.hashes.iter().map(|hash| hash.to_string()).collect(),
                    ..Self::default()
                },
            },
            Some(LockedProvider::Builtin) => Self { standing: "built in", ..Self::default() },
            None => Self { standing: "not locked", ..Self::default() },
        };
        Self { address: provider.to_string(), ..locked }
    }

    /// Keeps only the chains of calls that lead to what `name` names: a call, or an address or the
    /// end of one. Returns whether any does.
    pub fn keep_leading_to(dependencies: &mut Vec<Self>, name: &str) -> bool {
        let address = Source::parse(name).map(|source| source.address()).ok();
        dependencies.retain_mut(|it| {
            let is_named = it.call.as_deref() == Some(name)
                || Some(&it.address) == address.as_ref()
                || format!("/{}", it.address).ends_with(&format!("/{name}"));
            Self::keep_leading_to(&mut it.children, name) || is_named
        });
        !dependencies.is_empty()
    }
}
