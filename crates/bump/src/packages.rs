//! All that a bump asks of the resolver.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;
use wardian_addr::ProviderAddr;
use wardian_grants::Settings;
use wardian_lang::Config;
use wardian_package::Version;
use wardian_resolve::{
    Catalogue, Components, Home, Lock, LockedProvider, Move, Project, Resolution, Snapshot,
    Versions, load_root, relock,
};
use wardian_syntax::{Diagnostic, Diagnostics, Sources};

use crate::usage::User;
use crate::{Result, Root, Usage};

const NEW_SIGNER: &str = "Signer not seen before";
/// The errors that a person ends by deciding to trust or to grant something.
const DECISIONS: [&str; 4] =
    ["Untrusted signer", "Missing grant", "Request exceeds the ceiling", NEW_SIGNER];

pub struct Packages<'a> {
    sources: &'a Sources,
    home: &'a Home,
    components: &'a (dyn Components + Sync),
    ceiling: Option<PathBuf>,
    /// Shared by every root, so that each question is asked once.
    catalogue: Arc<Catalogue>,
    /// Stands in for a root's data directory, which a trial must not write to.
    scratch: TempDir,
}

pub(crate) type Target<'a> = (&'a Usage, &'a Version);
/// New contents, by paths from the top.
pub(crate) type Files = BTreeMap<PathBuf, Vec<u8>>;

pub(crate) struct Refusal {
    pub(crate) errors: Diagnostics,
    pub(crate) needs_review: bool,
}

impl<'a> Packages<'a> {
    pub fn new(
        sources: &'a Sources,
        home: &'a Home,
        components: &'a (dyn Components + Sync),
        ceiling: Option<PathBuf>,
    ) -> Result<Self> {
        let scratch = TempDir::with_prefix("wardian-bump-")
            .map_err(|error| Diagnostic::error("No temporary directory", format!("{error}.")))?;
        let catalogue = Catalogue::new(home, false);
        Ok(Self { sources, home, components, ceiling, catalogue, scratch })
    }

    pub(crate) fn sources(&self) -> &Sources {
        self.sources
    }

    pub(crate) fn load(&self, top: &Path, dir: &Path) -> Result<(Lock, Config, Diagnostics)> {
        let project = self.committed(top, dir)?;
        let (config, diagnostics) = load_root(&project, &self.catalogue, self.sources)?;
        Ok((project.lock().clone(), config, diagnostics))
    }

    pub(crate) fn is_built_in(&self, lock: &Lock, provider: &ProviderAddr) -> bool {
        match lock.providers.get(provider) {
            Some(locked) => *locked == LockedProvider::Builtin,
            None => self.components.builtin_version(provider).is_some(),
        }
    }

    pub(crate) fn versions(&self, top: &Path, root: &Root, user: &User) -> Result<Arc<Versions>> {
        match user {
            User::Call(_, source) => self.catalogue.versions(source),
            User::Provider(provider) => {
                self.catalogue.provider_versions(&self.committed(top, &root.dir)?, provider)
            }
        }
    }

    /// `None` for a provider that is not in a Wardian registry.
    pub(crate) fn snapshot(
        &self,
        top: &Path,
        root: &Root,
        user: &User,
        version: &Version,
    ) -> Result<Option<Snapshot>> {
        let (project, catalogue) = (self.committed(top, &root.dir)?, &self.catalogue);
        match user {
            User::Call(_, source) => catalogue.snapshot(&project, source, version).map(Some),
            User::Provider(provider) => {
                let pin = root.lock.providers.get(provider).and_then(LockedProvider::pin);
                pin.map(|pin| catalogue.signed_snapshot(&project, &pin.source, version)).transpose()
            }
        }
    }

    /// A root's lock as it would be with these files and versions, and any other file that must
    /// change with it. It trusts and grants nothing new.
    pub(crate) fn refresh(
        &self,
        top: &Path,
        root: &Root,
        edited: &Files,
        targets: &[Target],
    ) -> Result<(Lock, Files), Refusal> {
        let real_top = top.canonicalize().unwrap_or_else(|_| top.to_owned());
        let edited = edited.iter().filter(|(file, _)| root.files.contains(*file));
        let edited = edited.map(|(file, bytes)| (real_top.join(file), bytes.clone())).collect();
        let project = self.committed(top, &root.dir)?.with_edits(edited);
        if !root.has_lock {
            let (_, found) = load_root(&project, &self.catalogue, self.sources)?;
            return if found.has_errors() { Err(found.into()) } else { Ok(Default::default()) };
        }
        let moves = targets.iter().map(|(usage, to)| Move {
            address: match usage.user {
                User::Call(..) => usage.user(),
                User::Provider(_) => usage.address.clone(),
            },
            to: Some(Version::clone(to)),
        });
        let resolution = self.resolve(&project, moves.collect())?;
        let stock = resolution.stock.changed_file().zip(resolution.stock.changed_text());
        let others = stock.map(|(name, text)| (root.file(name), text.into_bytes()));
        Ok((resolution.lock, others.into_iter().collect()))
    }

    /// Installs what a root's lock now says.
    pub(crate) fn install(&self, root: &Path, data_dir: &Path) -> Result<(), Diagnostics> {
        let project = Project::open(root, data_dir, self.home, &self.settings(root)?)?;
        Ok(self.resolve(&project, Vec::new())?.install().map(drop)?)
    }

    fn resolve<'p>(
        &self,
        project: &'p Project,
        moves: Vec<Move>,
    ) -> Result<Resolution<'p>, Diagnostics> {
        let resolution = relock(project, &self.catalogue, moves, self.sources, self.components)?;
        let mut strangers = Diagnostics::default();
        for (namespace, keys) in &resolution.new_signers {
            let commands = keys.iter().map(|key| format!("\n  wardian trust {namespace} {key}"));
            let detail = format!(
                "This is the first use of {namespace}. If its owner confirms the key, run:{}",
                commands.collect::<String>()
            );
            strangers.push(Diagnostic::error(NEW_SIGNER, detail));
        }
        if strangers.is_empty() { Ok(resolution) } else { Err(strangers) }
    }

    fn committed(&self, top: &Path, dir: &Path) -> Result<Project> {
        let root = top.join(dir);
        Project::committed(&root, self.scratch.path(), self.home, &self.settings(&root)?)
    }

    fn settings(&self, root: &Path) -> Result<Settings> {
        let settings = Settings::find(root).and_then(|settings| match &self.ceiling {
            Some(ceiling) => settings.under(ceiling, root),
            None => Ok(settings),
        });
        settings.map_err(|error| Diagnostic::error("Cannot use the settings", error.to_string()))
    }
}

impl<E: Into<Diagnostics>> From<E> for Refusal {
    fn from(errors: E) -> Self {
        let errors: Diagnostics = errors.into().into_iter().filter(Diagnostic::is_error).collect();
        let needs_review = errors.iter().all(|error| DECISIONS.contains(&error.summary.as_str()));
        Self { errors, needs_review }
    }
}

/// Where a file really is, from the top. `None` if that is outside it.
pub(crate) fn real_path(top: &Path, file: &Path) -> Option<PathBuf> {
    let real = top.join(file).canonicalize().ok()?;
    Some(real.strip_prefix(top.canonicalize().ok()?).ok()?.to_owned())
}
