//! `wardian.lock`: the exact packages that a root module runs with.

mod merge;
mod modules;
mod providers;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use wardian_addr::ProviderAddr;
use wardian_package::{Digest, Namespace, PackageAddr, PublicKey, Version};
use wardian_syntax::Diagnostic;

pub(crate) use self::merge::Merge;
pub use self::modules::{Pinned, RefName, Revision, UnsignedPin};
use self::providers::ProviderTable;
pub use self::providers::{LockedProvider, NativePin, NativeSigner};
use crate::Result;
use crate::files::{self, Readers};
use crate::source::is_call_key;

const FORMAT: i64 = 1;
const CONFLICT: &str = "<<<<<<< ";
const HEADER: &str = "# Written by `wardian init`. Commit this file, and review changes to it.\n";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lock {
    /// By call path, such as `network.subnets`. Local calls are not listed.
    pub modules: BTreeMap<String, Pinned>,
    pub providers: BTreeMap<ProviderAddr, LockedProvider>,
    /// Remembered, so that a registry cannot later take back the news.
    pub compromised: BTreeMap<Namespace, BTreeSet<PublicKey>>,
}

/// One release, as it was when it was chosen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    pub source: PackageAddr,
    pub version: Version,
    pub digest: Digest,
    pub signer: PublicKey,
    /// The trusted key whose endorsements lead to the signer, unless that is trusted itself.
    pub endorsed_by: Option<PublicKey>,
}

impl Pin {
    /// The key that this entry pins for its namespace.
    pub(crate) fn anchor(&self) -> PublicKey {
        self.endorsed_by.unwrap_or(self.signer)
    }
}

impl Lock {
    pub const FILE_NAME: &str = "wardian.lock";

    /// A missing file is an empty lock.
    pub fn read(path: &Path) -> Result<Self> {
        let Some(text) = files::read_text(path)? else { return Ok(Self::default()) };
        Self::parse(&text).map_err(|flaw| flaw.within(path, &text))
    }

    /// Like [`read`](Self::read), but takes both sides of a file that has conflict markers.
    pub(crate) fn read_merging(path: &Path) -> Result<(Self, Option<Merge>)> {
        let Some(text) = files::read_text(path)? else { return Ok(Default::default()) };
        let read = match text.contains(CONFLICT) {
            true => Merge::of(&text).map(|(lock, merge)| (lock, Some(merge))),
            false => Self::parse(&text).map(|lock| (lock, None)),
        };
        read.map_err(|flaw| flaw.within(path, &text))
    }

    fn parse(text: &str) -> Result<Self, Flaw> {
        #[derive(Deserialize)]
        struct Versioned {
            version: i64,
        }
        if let Some(offset) = text.find(CONFLICT) {
            let message = "there are merge conflict markers. Run `wardian init` without --locked, \
                           which merges both sides, and commit the result.";
            return Err(Flaw { offset: Some(offset), message: message.into() });
        }
        // A newer format need not read as this one, and is then no damage.
        let file = toml::from_str::<File>(text);
        let version = match &file {
            Ok(file) => file.version,
            Err(_) => toml::from_str::<Versioned>(text)?.version,
        };
        if version > FORMAT {
            let message = format!("its format is {version}, so it needs a newer Wardian.");
            return Err(Flaw { offset: None, message });
        }
        let file = file?;
        if version != FORMAT {
            return Err(Flaw::damage(None, "`version` is not a known format"));
        }
        if let Some(key) = file.modules.keys().find(|key| !is_call_key(key)) {
            return Err(Flaw::damage(None, format!("modules.{key:?} is not a module call")));
        }
        let providers = file.providers.into_iter().map(|(address, table)| {
            let locked = table.read(&address).map_err(|flaw| Flaw::damage(None, flaw))?;
            Ok((address, locked))
        });
        let providers = providers.collect::<Result<_, Flaw>>()?;
        Ok(Self { modules: file.modules, providers, compromised: file.compromised })
    }

    /// A link to the lock that was read stays a link. One that leads nowhere is not followed.
    pub(crate) fn write(&self, path: &Path) -> Result<()> {
        let real = path.canonicalize().ok().filter(|_| path.is_symlink());
        files::replace(real.as_deref().unwrap_or(path), self.render().as_bytes(), Readers::Anyone)
    }

    pub fn render(&self) -> String {
        let providers = self.providers.iter();
        let file = File {
            version: FORMAT,
            modules: self.modules.clone(),
            providers: providers.map(|(at, locked)| (at.clone(), locked.into())).collect(),
            compromised: self.compromised.clone(),
        };
        HEADER.to_owned()
            + &toml::to_string_pretty(&file).expect("a lock holds only tables and strings")
    }

    /// Identifies the locked packages, whatever the file's layout. Built-in providers do not
    /// count, since they run the same with or without an entry.
    pub(crate) fn digest(&self) -> Digest {
        let modules = self.modules.iter().map(|(key, pin)| format!("{key} {pin}\n"));
        let providers = self.providers.iter().filter_map(|(at, locked)| locked.identity(at));
        Digest::of(modules.chain(providers).collect::<String>())
    }

    pub fn pins(&self) -> impl Iterator<Item = &Pin> {
        self.modules
            .values()
            .filter_map(Pinned::signed)
            .chain(self.providers.values().filter_map(LockedProvider::pin))
    }

    /// The keys that the entries pin for each namespace.
    pub(crate) fn anchors(&self) -> BTreeMap<Namespace, BTreeSet<PublicKey>> {
        let mut anchors = BTreeMap::<_, BTreeSet<_>>::new();
        for pin in self.pins() {
            anchors.entry(pin.source.namespace()).or_default().insert(pin.anchor());
        }
        anchors
    }

    /// What would have to change for this lock to become `wanted`, one line for each entry.
    pub(crate) fn differences(&self, wanted: &Self) -> Vec<String> {
        fn compare<'a, K: Ord + fmt::Display, V: PartialEq + fmt::Display>(
            kind: &'a str,
            old: &'a BTreeMap<K, V>,
            new: &'a BTreeMap<K, V>,
        ) -> impl Iterator<Item = String> + 'a {
            let keys: BTreeSet<&K> = old.keys().chain(new.keys()).collect();
            keys.into_iter().filter_map(move |key| match (old.get(key), new.get(key)) {
                (None, _) => Some(format!("{kind} {key} is not locked")),
                (_, None) => Some(format!("{kind} {key} is locked, but no longer used")),
                (Some(old), Some(new)) => {
                    (old != new).then(|| format!("{kind} {key} is locked as {old}, but is {new}"))
                }
            })
        }
        compare("module", &self.modules, &wanted.modules)
            .chain(compare("provider", &self.providers, &wanted.providers))
            .collect()
    }
}

impl fmt::Display for Pin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { source, version, digest, signer, endorsed_by } = self;
        write!(f, "{source} {version} ({digest}, signed by {signer}")?;
        endorsed_by.iter().try_for_each(|key| write!(f, ", endorsed by {key}"))?;
        f.write_str(")")
    }
}

#[derive(Debug)]
struct Flaw {
    offset: Option<usize>,
    message: String,
}

impl Flaw {
    fn within(self, path: &Path, text: &str) -> Diagnostic {
        let Self { offset, message } = self;
        let newlines = |offset| text.bytes().take(offset).filter(|byte| *byte == b'\n').count();
        let line = offset.map(|at| format!(":{}", newlines(at) + 1)).unwrap_or_default();
        Diagnostic::error("Invalid lock file", format!("{}{line}: {message}", path.display()))
    }

    fn damage(offset: Option<usize>, what: impl fmt::Display) -> Self {
        Self { offset, message: format!("{what}. Restore the file from version control.") }
    }
}

impl From<toml::de::Error> for Flaw {
    fn from(error: toml::de::Error) -> Self {
        Self::damage(error.span().map(|span| span.start), error.message())
    }
}

/// Unknown keys are refused: rewriting the file would silently drop whatever they pin.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: i64,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    modules: BTreeMap<String, Pinned>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    providers: BTreeMap<ProviderAddr, ProviderTable>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    compromised: BTreeMap<Namespace, BTreeSet<PublicKey>>,
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use wardian_grants::Capabilities;

    use super::*;

    fn key(byte: &str) -> PublicKey {
        format!("ed25519:{}", byte.repeat(32)).parse().unwrap()
    }

    fn pin(source: &str, major: u64) -> Pin {
        Pin {
            source: source.parse().unwrap(),
            version: Version::new(major, 0, 0),
            digest: Digest::of(source),
            signer: key("ab"),
            endorsed_by: (major > 0).then(|| key("cd")),
        }
    }

    fn lock(calls: BTreeMap<String, u64>, read: Vec<String>) -> Lock {
        let component = LockedProvider::Component {
            pin: pin("example.com/acme/dns", 1).into(),
            requests: Capabilities { read, ..Capabilities::default() },
        };
        let module =
            |(key, major)| (key, Pinned::Signed(pin("example.com:8443/acme/vpc/aws", major)));
        Lock {
            modules: calls.into_iter().map(module).collect(),
            providers: BTreeMap::from([
                (ProviderAddr::stock("random"), LockedProvider::Builtin),
                ("example.com/acme/dns".parse().unwrap(), component),
            ]),
            compromised: [("example.com/acme".parse().unwrap(), [key("ef")].into())].into(),
        }
    }

    #[test]
    fn a_flawed_lock_says_what_is_wrong() {
        let good = lock([("vpc".into(), 1)].into(), Vec::new()).render();
        for (from, to, reason) in [
            ("version = 1\n", "version = 2\nnew = true\n", "newer Wardian"),
            ("version = 1\n", "", "missing field `version`"),
            ("[modules.vpc]", "<<<<<<< HEAD\n[modules.vpc]", "merge conflict"),
            ("[modules.vpc]", "[modules.\"../x\"]", "not a module call"),
            ("[modules.vpc]", "[modules.\"..\"]", "not a module call"),
            ("sha256:", "sha1:", "not a digest"),
            ("signer", "singer", "unknown field"),
            ("builtin = true", "", "needs either"),
        ] {
            let message = Lock::parse(&good.replace(from, to)).unwrap_err().message;
            assert!(message.contains(reason), "expected {reason:?} in {message:?}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_lock_survives_writing_and_a_windows_checkout(
            calls in prop::collection::btree_map("[a-bé_]{1,3}(\\.[a-b-]{1,3})?", 0..3u64, 0..5),
            read in prop::collection::vec("\\PC{0,6}", 0..3),
        ) {
            let lock = lock(calls, read);
            prop_assert_eq!(&Lock::parse(&lock.render()).unwrap(), &lock);
            let windows = format!("\u{feff}{}", lock.render().replace('\n', "\r\n"));
            prop_assert_eq!(Lock::parse(&windows).unwrap(), lock);
        }

        #[test]
        fn locks_differ_exactly_when_their_digests_do(
            left in prop::collection::btree_map("[ab]", 0..2u64, 0..3),
            right in prop::collection::btree_map("[ab]", 0..2u64, 0..3),
        ) {
            let (left, right) = (lock(left, Vec::new()), lock(right, Vec::new()));
            prop_assert_eq!(left.differences(&right).is_empty(), left.digest() == right.digest());
        }
    }
}
