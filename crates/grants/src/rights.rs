//! The one place that decides a file access, a connection, a variable or a command.

mod files;
mod process;

use std::path::{Path, PathBuf};

use parking_lot::RwLock;
use wardian_addr::Origin;

pub use self::files::Access;
use crate::hosts::{self, Pattern};
use crate::http::{HttpSettings, Kubeconfig, Source};
use crate::{
    Act, Actor, Audit, CONFIGURED, Capabilities, Ceiling, Grantee, Reach, Refusal, Settings,
};

#[derive(Debug)]
pub struct Rights {
    root: PathBuf,
    home: PathBuf,
    modules: Option<PathBuf>,
    settings: Settings,
    protected: RwLock<Vec<PathBuf>>,
    /// Those that bindings read. A stock provider, which logs in by itself, may share them.
    kubeconfigs: Vec<PathBuf>,
    audit: Option<Audit>,
}

/// What bounds one actor.
struct Bounds<'a> {
    /// Only a third-party provider makes a request.
    requested: Option<&'a Capabilities>,
    /// For the project's own code, this is the ceiling's `[project]`.
    granted: &'a Capabilities,
    ceiling: Option<&'a Capabilities>,
}

impl Rights {
    pub fn new(
        root_dir: impl AsRef<Path>,
        settings: Settings,
        wardian_home: impl AsRef<Path>,
    ) -> Self {
        let root_dir = root_dir.as_ref();
        // If the directory is gone, so is everything that could be allowed in it.
        let root = root_dir.canonicalize().unwrap_or_else(|_| root_dir.to_owned());
        let protected = ([wardian_home.as_ref()].into_iter())
            .chain(settings.ceiling().map(Ceiling::path))
            .chain(settings.all_http().flat_map(HttpSettings::secret_files));
        let protected = RwLock::new(protected.map(Path::to_owned).collect());
        let bindings = settings.all_http().flat_map(HttpSettings::kubeconfigs);
        let kubeconfigs = bindings.flat_map(Kubeconfig::files).collect();
        let home = wardian_home.as_ref().to_owned();
        Self { root, home, modules: None, settings, protected, kubeconfigs, audit: None }
    }

    /// Says where modules are installed. A stock provider reads their files as it does the
    /// project's.
    pub fn with_modules_in(self, dir: PathBuf) -> Self {
        Self { modules: Some(dir), ..self }
    }

    pub fn audited(self, audit: Audit) -> Self {
        self.protect(audit.path());
        Self { audit: Some(audit), ..self }
    }

    /// Puts a path beyond every grant: a data directory, a cache, a state or a saved plan.
    ///
    /// Its companions `NAME.*` and `.NAME.*`, such as journals and backups, go with it. The usual
    /// names (`.terraform`, `*.tfstate*`) are covered without this.
    pub fn protect(&self, path: impl Into<PathBuf>) {
        self.protected.write().push(path.into());
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The root module's directory, which relative paths start from.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Adds a line to the audit file, if there is one. What cannot be recorded must not go on.
    pub fn record(
        &self,
        actor: Actor<'_>,
        act: Act<'_>,
        refusal: Option<&Refusal>,
    ) -> Result<(), Refusal> {
        let Some(audit) = &self.audit else { return Ok(()) };
        audit.write(actor, act, refusal).map_err(|error| {
            let rule =
                format!("the audit file {} cannot be written: {error}", audit.path().display());
            Refusal::new(actor, &act.to_string(), &rule)
        })
    }

    /// Records a decision, and passes it on.
    pub fn recorded<T>(
        &self,
        actor: Actor<'_>,
        act: Act<'_>,
        decision: Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        self.record(actor, act, decision.as_ref().err()).and(decision)
    }

    /// `host` is spelled as in a URL.
    pub fn may_connect(
        &self,
        actor: Actor<'_>,
        scheme: &str,
        host: &str,
        port: u16,
    ) -> Result<Reach, Refusal> {
        let Some(bounds) = self.bounds(actor) else { return Ok(Reach::Matched) };
        let spelled = || hosts::spell(scheme, host, port);
        let act = || format!("connect to {}", spelled().escape_debug());
        let refuse = |rule| Refusal::new(actor, &act(), rule);
        let origin = Pattern::exact(scheme, host, port)
            .ok_or_else(|| refuse("that is not an http or https origin"))?;
        let is_configured = matches!(actor, Actor::Stock { configured, .. }
            if origin.reached_by(&configured.hosts).is_some());
        let reach = |Capabilities { hosts, .. }: &Capabilities| {
            let follows = is_configured && hosts.iter().any(|host| host == CONFIGURED);
            origin.reached_by(hosts).or(follows.then_some(Reach::Matched))
        };
        if bounds.requested.is_some_and(|requested| reach(requested).is_none()) {
            return Err(refuse("that is not among the hosts that it requests"));
        }
        // A grant names a host only if the ceiling does too.
        let granted = reach(bounds.granted);
        bounds.ceiling.map_or(granted, |ceiling| granted.min(reach(ceiling))).ok_or_else(|| {
            let needed = Capabilities { hosts: vec![spelled()], ..Default::default() };
            self.ungranted(actor, &act(), "no grant covers it", &needed)
        })
    }

    pub fn may_read_variable(&self, actor: Actor<'_>, name: &str) -> Result<(), Refusal> {
        let act = Act::Variable { name }.to_string();
        let mut sources = self.settings.all_http().flat_map(HttpSettings::sources);
        if sources.any(|source| matches!(source, Source::Env(secret) if secret == name)) {
            return Err(Refusal::new(actor, &act, "it holds a secret that only the host may see"));
        }
        self.needs(actor, &act, Capabilities { env: vec![name.into()], ..Default::default() })
    }

    pub fn may_execute(&self, actor: Actor<'_>) -> Result<(), Refusal> {
        self.needs(actor, "run commands", Capabilities { exec: true, ..Default::default() })
    }

    /// The user chose the helper and Wardian runs it, so the provider need not request commands.
    pub fn may_run_credential_helper(&self, actor: Actor<'_>) -> Result<(), Refusal> {
        let exec = Capabilities { exec: true, ..Default::default() };
        let actor = match actor {
            Actor::Provider { address, .. } => Actor::Provider { address, requested: &exec },
            module => module,
        };
        self.needs(actor, "run a credential helper", exec.clone())
    }

    pub fn may_read_remote_state(&self, origin: &Origin) -> Result<(), Refusal> {
        let needed = Capabilities { remote_state: true, ..Default::default() };
        self.needs(Actor::Module(origin), &Act::RemoteState.to_string(), needed)
    }

    pub fn may_configure_providers(&self, origin: &Origin) -> Result<(), Refusal> {
        if *origin == Origin::Project {
            return Ok(());
        }
        let needed = Capabilities { provider_blocks: true, ..Default::default() };
        self.needs(Actor::Module(origin), "have a provider block", needed)
    }

    /// Nothing for the project's own code, unless there is a ceiling.
    fn bounds<'a>(&'a self, actor: Actor<'a>) -> Option<Bounds<'a>> {
        let (settings, ceiling) = (&self.settings, self.settings.ceiling());
        Some(match actor {
            Actor::Module(Origin::Project) => {
                Bounds { requested: None, granted: ceiling?.project(), ceiling: None }
            }
            Actor::Module(Origin::Installed { address, .. }) => Bounds {
                requested: None,
                granted: settings.module(address),
                ceiling: ceiling.map(|ceiling| ceiling.settings.module(address)),
            },
            Actor::Provider { address, requested } => Bounds {
                requested: Some(requested),
                granted: settings.provider(address),
                ceiling: ceiling.map(|ceiling| ceiling.settings.provider(address)),
            },
            Actor::Stock { address, .. } => Bounds {
                requested: None,
                granted: settings.provider(address),
                ceiling: ceiling.map(|ceiling| ceiling.settings.provider(address)),
            },
        })
    }

    /// For what is compared by name alone, and so cannot be granted above the ceiling.
    fn needs(&self, actor: Actor<'_>, act: &str, needed: Capabilities) -> Result<(), Refusal> {
        let Some(Bounds { requested, granted, .. }) = self.bounds(actor) else { return Ok(()) };
        let lacks = |capabilities| !needed.missing_from(capabilities).is_empty();
        if requested.is_some_and(lacks) {
            Err(Refusal::new(actor, act, "it does not request that"))
        } else if lacks(granted) {
            Err(self.ungranted(actor, act, "no grant covers that", &needed))
        } else {
            Ok(())
        }
    }

    /// Suggests the grant, unless the ceiling would refuse it.
    pub fn ungranted(
        &self,
        actor: Actor<'_>,
        act: &str,
        rule: &str,
        needed: &Capabilities,
    ) -> Refusal {
        let is_above = |ceiling: &&Ceiling| {
            grantee(actor).is_none_or(|grantee| !ceiling.excess(&grantee, needed).is_empty())
        };
        match self.settings.ceiling().filter(is_above) {
            Some(ceiling) => above(ceiling, actor, act, needed),
            None => Refusal::new(actor, act, rule).advising(format_args!(
                "To allow it, run:\n  {}",
                needed.grant_command(actor.address())
            )),
        }
    }
}

fn above(ceiling: &Ceiling, actor: Actor<'_>, act: &str, needed: &Capabilities) -> Refusal {
    let table = grantee(actor).map_or_else(|| "[project]".into(), |grantee| grantee.table());
    Refusal::new(actor, act, "the ceiling does not allow it").advising(format_args!(
        "Its operator can add {needed} under {table} in {}.",
        ceiling.path().display()
    ))
}

fn grantee(actor: Actor<'_>) -> Option<Grantee> {
    match actor {
        Actor::Module(Origin::Project) => None,
        Actor::Module(_) => Some(Grantee::Module(actor.address())),
        Actor::Provider { address, .. } | Actor::Stock { address, .. } => {
            Some(Grantee::Provider(address.clone()))
        }
    }
}
