//! Modules that nobody signs. The first download is pinned, and later ones are held to it.

use wardian_package::{Kind, Version};
use wardian_syntax::Diagnostic;

use super::picker::Picker;
use super::stale;
use crate::calls::{Obtained, Wanted};
use crate::catalogue::{Download, not_stored};
use crate::client::printable;
use crate::lock::Revision;
use crate::source::{GitSource, Location};
use crate::store::Expected;
use crate::{Lock, Pinned, Result, UnsignedPin};

const OMITTED_SHOWN: usize = 10;

impl Picker<'_> {
    pub(super) fn unsigned(
        &self,
        wanted: &Wanted,
        locked: Result<&Pinned, String>,
    ) -> Result<Obtained> {
        let (source, options) = (&wanted.source, self.options);
        let locked = locked.and_then(|it| it.unsigned().ok_or_else(String::new));
        let named = self.named(&source.address(), Some(&wanted.path.to_string()));
        // Only a person's naming it accepts other contents for a version or a tag.
        let accepts = named.is_some_and(|it| it.to.is_none());
        let is_moving = options.upgrade || accepts || named.is_some() && wanted.has_versions();
        // A directory is the user's own work, and stock clients see each edit at once.
        let follows_disk = matches!(&source.location, Location::Directory(path) if path.exists());
        match &locked {
            Ok(pin) if follows_disk && options.locked => {
                let (found, address) = (self.download(wanted, None, None)?, &pin.source);
                let is_same = found.pinned.digest() == pin.digest;
                return if is_same {
                    Ok(found)
                } else {
                    Err(stale(format!("{address} has changed")))
                };
            }
            _ if follows_disk => return self.download(wanted, None, None),
            Ok(pin) if options.offline || !is_moving => {
                return self.restore(wanted, pin);
            }
            Err(_) if options.offline => {
                let stored = self.fetcher.store.pins(&source.address()).into_iter();
                let fitting = stored.filter(|pin| wanted.misfit(pin).is_none());
                let best = fitting.max_by(|a, b| a.version().cmp(&b.version()));
                let best = best.as_ref().and_then(Pinned::unsigned);
                return self.restore(wanted, best.ok_or_else(|| not_stored(source))?);
            }
            _ => {}
        }
        let version =
            wanted.has_versions().then(|| self.unsigned_version(wanted, &locked)).transpose()?;
        if let Ok(pin) = locked
            && version.is_some()
            && pin.version == version
            && !accepts
        {
            return self.restore(wanted, pin);
        }
        let found = self.download(wanted, version.as_ref(), None)?;
        for pin in self.project.lock.modules.values().filter_map(Pinned::unsigned) {
            let new = found.pinned.unsigned().filter(|new| is_same_release(pin, new));
            match new.and_then(|new| difference(pin, new)) {
                Some(change) if accepts => {
                    self.fetcher.warnings.add("Accepting a change", change.1)
                }
                Some(change) => return Err(refusal(wanted, change)),
                None => {}
            }
        }
        Ok(found)
    }

    fn unsigned_version(
        &self,
        wanted: &Wanted,
        locked: &Result<&UnsignedPin, String>,
    ) -> Result<Version> {
        let versions = self.fetcher.catalogue.versions(&wanted.source)?;
        let locked = locked.clone().and_then(|pin| pin.version.as_ref().ok_or_else(String::new));
        let version = self.version_for(wanted, locked, &|| Ok(versions.clone()))?;
        if let Some(listing) = versions.get(&version) {
            let (address, warnings) = (wanted.source.address(), &self.fetcher.warnings);
            self.allowed.review(&address, &version, &listing.lifecycle, warnings)?;
        }
        Ok(version)
    }

    /// Obtains exactly what is locked.
    fn restore(&self, wanted: &Wanted, pin: &UnsignedPin) -> Result<Obtained> {
        let (pinned, expected) = (Pinned::Unsigned(pin.clone()), Expected::tree(pin.digest));
        let name = format!("{} {}", pin.source, pinned.label());
        if let Some(contents) = self.fetcher.read_stored(&name, Kind::Module, expected)? {
            wanted.source.git().map_or(Ok(()), |git| self.check_tag(wanted, git, pin))?;
            return Ok(Obtained { pinned, expected, contents });
        } else if self.options.offline {
            return Err(not_stored(name));
        }
        let version = pin.version.as_ref().filter(|_| wanted.has_versions());
        let found = self.download(wanted, version, pin.revision.as_ref())?;
        match found.pinned.unsigned().and_then(|new| difference(pin, new)) {
            Some(change) => Err(refusal(wanted, change)),
            None => Ok(Obtained { pinned, ..found }),
        }
    }

    /// A full store must not hide that a tag has moved.
    fn check_tag(&self, wanted: &Wanted, git: &GitSource, pin: &UnsignedPin) -> Result<()> {
        let revision = pin.revision.as_ref().filter(|_| !self.options.offline);
        let Some((tag, locked)) = revision.and_then(|it| Some((it.tag()?, &it.commit))) else {
            return Ok(());
        };
        let unknown = match self.fetcher.catalogue.refs(git).as_ref().map(|refs| refs.tag(tag)) {
            Ok(Some(now)) if now == locked => return Ok(()),
            Ok(Some(now)) => return Err(refusal(wanted, moved(&pin.source, tag, locked, now))),
            Ok(None) => format!("{} no longer has the tag {tag}.", pin.source),
            Err(error) => error.detail.clone(),
        };
        let detail =
            format!("{unknown}\n\nThe locked files came from the store, and were verified.");
        self.fetcher.warnings.add("Cannot check a tag", detail);
        Ok(())
    }

    fn download(
        &self,
        wanted: &Wanted,
        version: Option<&Version>,
        locked: Option<&Revision>,
    ) -> Result<Obtained> {
        let source = &wanted.source;
        let Download { digest, contents, revision, subdir, omitted, .. } =
            self.fetcher.catalogue.download(source, version, locked)?;
        if !omitted.is_empty() {
            let shown =
                omitted.iter().take(OMITTED_SHOWN).map(|line| format!("\n  {}", printable(line)));
            let (address, count) = (source.address(), omitted.len());
            let detail = format!("{address} is installed without {count} of its files:");
            self.fetcher.warnings.add("Files left out", detail + &shown.collect::<String>());
        }
        let tag = revision.as_ref().and_then(Revision::tag).filter(|_| source.git().is_some());
        let version = version.cloned().or_else(|| Some(GitSource::split_tag(tag?)?.1));
        let (source, query) = (source.address(), source.query_digest());
        let pinned =
            Pinned::Unsigned(UnsignedPin { source, query, version, revision, subdir, digest });
        self.fetcher.store.put_pin(&pinned)?;
        Ok(Obtained { pinned, expected: Expected::tree(digest), contents })
    }
}

/// Whether both name something that must never change: one tag, or one version in a registry.
fn is_same_release(old: &UnsignedPin, new: &UnsignedPin) -> bool {
    let tag = |pin: &UnsignedPin| Some(pin.revision.as_ref()?.tag()?.to_owned());
    let is_same_version = old.version.is_some() && old.version == new.version;
    let is_in_registry = !old.source.contains("://");
    old.source == new.source
        && (tag(old).is_some() && tag(old) == tag(new) || is_in_registry && is_same_version)
}

/// A summary and a detail.
type Change = (&'static str, String);

fn difference(old: &UnsignedPin, new: &UnsignedPin) -> Option<Change> {
    if let (Some(before), Some(now)) = (&old.revision, &new.revision)
        && let Some(tag) = before.tag().filter(|_| before.commit != now.commit)
    {
        return Some(moved(&old.source, tag, &before.commit, &now.commit));
    }
    (old.digest != new.digest).then(|| {
        let (lock, source, before, now) = (Lock::FILE_NAME, &old.source, old.digest, new.digest);
        let detail =
            format!("{lock} has {source} with the digest\n  {before}\nbut it now has\n  {now}");
        ("Package does not match the lock", detail)
    })
}

fn moved(source: &str, tag: &str, before: &str, now: &str) -> Change {
    let detail = format!(
        "The tag {tag} of {source} was locked at the commit\n  {before}\nbut now points to\n  {now}"
    );
    ("A tag has moved", detail)
}

fn refusal(wanted: &Wanted, (summary, detail): Change) -> Diagnostic {
    let address = wanted.source.address();
    let advice = format!(
        "\n\nNothing was installed. Find out why it changed. To accept the change, run:\n  \
         wardian init --upgrade {address}"
    );
    Diagnostic::error(summary, detail + &advice)
}
