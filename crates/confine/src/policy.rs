//! Puts one process's questions to the project's rights, and remembers the refusals.

use std::env;
use std::ffi::OsString;
use std::io;
use std::net::{IpAddr, SocketAddr, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use wardian_addr::{Origin, ProviderAddr};
use wardian_egress::Tunnels;
use wardian_grants::stock::{self, Profile};
use wardian_grants::{Access, Act, Actor, Capabilities, Grantee, Permit, Refusal, Rights};
use wardian_value::{Type, Value};

use crate::turns::{Call, Turns};
use crate::{configured, environment};

/// The oldest give way, since the newest explain the failure at hand.
const MAX_REFUSALS: usize = 12;

/// A provider is stuck once it has been refused a connection this often, and for this long.
const STUCK_ATTEMPTS: u32 = 4;
const STUCK_AFTER: Duration = Duration::from_secs(5);

/// The arguments by which `local` names a file.
const FILE_ARGUMENTS: [&str; 2] = ["filename", "source"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Need {
    /// Files and programs.
    Machine,
    Network,
}

pub struct Policy {
    pub rights: Arc<Rights>,
    provider: ProviderAddr,
    profile: Profile,
    variables: Vec<(String, OsString)>,
    configured: Mutex<Arc<Capabilities>>,
    /// What the stock build of a built-in provider borrows from the module that uses it.
    borrows: Option<Need>,
    turns: Turns,
    tunnels: Tunnels,
    refusals: Mutex<Vec<Refusal>>,
    /// Cleared by a connection that is allowed, which shows that the provider has moved on.
    retried: Mutex<Option<Retried>>,
}

struct Retried {
    refusal: Refusal,
    first: Instant,
    last: Instant,
    attempts: u32,
}

impl Policy {
    pub fn new(rights: Arc<Rights>, provider: ProviderAddr) -> Result<Self, Refusal> {
        if !rights.settings().http(&Grantee::Provider(provider.clone())).is_empty() {
            let act = "have `secrets`, `tls`, `rates` or `plan_requests`";
            let rule = "a stock provider makes its own requests, so they would have no effect";
            let refusal = Refusal::new(format_args!("Provider {provider}"), act, rule);
            return Err(refusal.advising("Remove them from wardian.toml."));
        }
        let profile = stock::profile(&provider).unwrap_or_default();
        let selection = environment::select(&rights, &provider, &profile.request)?;
        let borrows = match provider.type_name() {
            _ if !stock::is_built_in(&provider) => None,
            "local" => Some(Need::Machine),
            "http" | "tls" => Some(Need::Network),
            _ => None,
        };
        let policy = Self {
            tunnels: Tunnels::new(rights.clone()),
            rights,
            provider,
            profile,
            variables: selection.granted,
            configured: Mutex::default(),
            borrows,
            turns: Turns::default(),
            refusals: selection.withheld.into(),
            retried: Mutex::default(),
        };
        policy.configure(&Value::null(Type::String));
        Ok(policy)
    }

    pub fn variables(&self) -> impl Iterator<Item = (&String, &OsString)> {
        self.variables.iter().map(|(name, value)| (name, value))
    }

    pub fn granted(&self) -> &Capabilities {
        self.rights.settings().provider(&self.provider)
    }

    /// Whether it could ever be allowed to run a program.
    pub fn runs_programs(&self) -> bool {
        self.granted().exec || self.borrows == Some(Need::Machine)
    }

    pub fn configure(&self, block: &Value) {
        let strings = |sources| configured::strings(sources, block, &self.variables);
        let lists = strings(&self.profile.kubeconfigs);
        let kubeconfigs = Vec::from_iter(lists.iter().flat_map(env::split_paths));
        let text = |path: &PathBuf| path.to_string_lossy().into_owned();
        let mut addresses = strings(&self.profile.hosts);
        let mut named = Capabilities { read: strings(&self.profile.files), ..Default::default() };
        named.read.extend(kubeconfigs.iter().map(text));
        for path in kubeconfigs.iter().filter_map(|path| self.rights.place(path)) {
            let actor = Actor::Stock { address: &self.provider, configured: &named };
            if let Ok(permit) = self.rights.file(actor, Access::Read, &path)
                && permit.path().is_file()
            {
                let mentions = wardian_egress::kubeconfig_mentions(&path);
                addresses.extend(mentions.servers);
                named.read.extend(mentions.files.iter().map(text));
            }
        }
        named.hosts.extend(addresses.iter().filter_map(|it| configured::origin(it)));
        *self.configured.lock() = named.into();
    }

    pub fn call(&self, origin: &Origin, values: &[&Value]) -> Call<'_> {
        if *origin == Origin::Project {
            values.iter().for_each(|value| self.note_hosts_of(value));
        }
        if self.borrows.is_none() {
            return Call::default();
        }
        let named = values.iter().flat_map(|value| FILE_ARGUMENTS.map(|name| value.get(name)));
        let named = named.flatten().filter_map(Value::as_str).map(Path::new);
        // Removing a link acts on the link, and all else on where it leads.
        let files = named.flat_map(|path| [self.rights.real(path).ok(), self.entry(path)]);
        self.turns.join(origin, files.flatten().collect())
    }

    /// Only a whole URL counts, since these arguments also take names and paths.
    fn note_hosts_of(&self, resource: &Value) {
        let named = configured::strings(&self.profile.resource_hosts, resource, &[]);
        for origin in
            named.iter().filter(|it| it.contains("://")).flat_map(|it| configured::origin(it))
        {
            let mut configured = self.configured.lock();
            if !configured.hosts.contains(&origin) {
                Arc::make_mut(&mut configured).hosts.push(origin);
            }
        }
    }

    /// Where the last name of a path is, without following it.
    pub fn entry(&self, path: &Path) -> Option<PathBuf> {
        Some(self.rights.real(path.parent()?).ok()?.join(path.file_name()?))
    }

    /// Decides and records the use of a file, whose path has been resolved.
    pub fn file(&self, access: Access, path: &Path) -> Option<Permit> {
        let act = Act::File { access, path };
        self.decide(Need::Machine, act, |actor, named| {
            let decision = match named.is_some_and(|named| !named.iter().any(|it| it == path)) {
                true => Err(self.unrelated(act)),
                false => self.rights.file(actor, access, self.shown(path)),
            };
            self.rights.recorded(actor, Act::File { access, path: self.shown(path) }, decision)
        })
    }

    /// What the provider itself may do with a file, with nothing recorded.
    pub fn permit(&self, access: Access, path: &Path) -> Option<Permit> {
        let actor = Actor::Stock { address: &self.provider, configured: Capabilities::NONE };
        self.rights.file(actor, access, path).ok()
    }

    /// A directory may also be made on the way to something that may be written.
    pub fn make_directory(&self, path: &Path) -> Option<Permit> {
        let targets = match self.turns.current() {
            Some(turn) => turn.files,
            None => {
                self.granted().write.iter().flat_map(|it| self.rights.place(it.as_ref())).collect()
            }
        };
        self.file(
            Access::Write,
            targets.iter().find(|it| it.starts_with(path)).map_or(path, |it| it),
        )
    }

    /// An agent or a daemon acts with its own rights, so a write grant must name its very socket.
    pub fn use_socket(&self, path: &Path) -> Option<()> {
        self.file(Access::Write, path)?;
        let mut places = self.granted().write.iter().flat_map(|it| self.rights.place(it.as_ref()));
        let is_named = places.any(|place| place == path);
        if !is_named {
            let rule = "only an entry in `write` that names it covers a socket";
            self.refuse(&format!("connect to {path:?}"), rule);
        }
        is_named.then_some(())
    }

    pub fn run(&self, program: &Path) -> Option<()> {
        let act = Act::Command { program: &program.to_string_lossy() };
        self.decide(Need::Machine, act, |actor, _| {
            self.rights.recorded(actor, act, self.rights.may_execute(actor))
        })
    }

    /// Explains why the kernel will not run a program that the provider may otherwise run.
    pub fn out_of_reach(&self, program: &Path) {
        let read = vec![program.to_string_lossy().into_owned()];
        let actor = Actor::Stock { address: &self.provider, configured: Capabilities::NONE };
        let (act, rule) = (format!("run {program:?}"), "it is not in a directory on the PATH");
        self.note(match self.borrows {
            Some(_) => Refusal::new(actor, &act, rule),
            None => self.rights.ungranted(
                actor,
                &act,
                rule,
                &Capabilities { read, ..Default::default() },
            ),
        });
    }

    pub fn look_up(&self, name: &str) -> Option<io::Result<Vec<IpAddr>>> {
        let act = Act::Connection { host: name, port: None };
        let found = self.decide(Need::Network, act, |actor, _| self.tunnels.look_up(actor, name));
        found.inspect(|outcome| self.note_failure(act, outcome))
    }

    pub fn connect(&self, to: SocketAddr) -> Option<io::Result<TcpStream>> {
        let act = Act::Connection { host: &to.ip().to_string(), port: Some(to.port()) };
        let stream = self.decide(Need::Network, act, |actor, _| {
            self.tunnels.connect(actor, to).inspect_err(|refusal| self.count(refusal))
        })?;
        *self.retried.lock() = None;
        self.note_failure(act, &stream);
        Some(stream)
    }

    /// Notes something that no grant allows.
    pub fn refuse(&self, act: &str, rule: &str) {
        self.note(Refusal::new(format_args!("Provider {}", self.provider), act, rule));
    }

    pub fn refusals(&self) -> Vec<Refusal> {
        self.refusals.lock().clone()
    }

    pub fn stuck(&self) -> Option<Refusal> {
        let retried = self.retried.lock();
        let is_stuck =
            |it: &&Retried| it.attempts >= STUCK_ATTEMPTS && it.last - it.first >= STUCK_AFTER;
        retried.as_ref().filter(is_stuck).map(|it| it.refusal.clone())
    }

    /// `ask` is given the actor and, if it is a module, the only files that may be touched for it.
    fn decide<T>(
        &self,
        need: Need,
        act: Act<'_>,
        ask: impl FnOnce(Actor<'_>, Option<&[PathBuf]>) -> Result<T, Refusal>,
    ) -> Option<T> {
        let configured = self.configured.lock().clone();
        let own = Actor::Stock { address: &self.provider, configured: &configured };
        let decision = match self.turns.current().filter(|_| self.borrows == Some(need)) {
            Some(turn) => ask(Actor::Module(&turn.origin), Some(&turn.files)),
            None if stock::is_built_in(&self.provider) => {
                self.rights.recorded(own, act, Err(self.unrelated(act)))
            }
            None => ask(own, None),
        };
        decision.map_err(|refusal| self.note(refusal)).ok()
    }

    fn unrelated(&self, act: Act<'_>) -> Refusal {
        let actor = format_args!("Provider {}", self.provider);
        Refusal::new(actor, &act.to_string(), "no resource that it is working on asks for that")
    }

    fn shown<'a>(&self, path: &'a Path) -> &'a Path {
        match path.strip_prefix(self.rights.root()) {
            Ok(inside) if inside == Path::new("") => Path::new("."),
            inside => inside.unwrap_or(path),
        }
    }

    /// The provider gets only an error number, which cannot say what a proxy answered.
    fn note_failure<T>(&self, act: Act<'_>, outcome: &io::Result<T>) {
        if let Err(error) = outcome
            && error.kind() == io::ErrorKind::Other
        {
            self.refuse(&act.to_string(), &error.to_string());
        }
    }

    fn note(&self, refusal: Refusal) {
        let mut refusals = self.refusals.lock();
        if !refusals.contains(&refusal) {
            tracing::warn!("{refusal}");
            let surplus = (refusals.len() + 1).saturating_sub(MAX_REFUSALS);
            refusals.drain(..surplus);
            refusals.push(refusal);
        }
    }

    fn count(&self, refusal: &Refusal) {
        let (mut retried, now) = (self.retried.lock(), Instant::now());
        let (first, attempts) = retried.as_ref().map_or((now, 0), |it| (it.first, it.attempts));
        *retried =
            Some(Retried { refusal: refusal.clone(), first, last: now, attempts: attempts + 1 });
    }
}
