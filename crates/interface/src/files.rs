//! Reads an interface from the files of a package, within limits that suit a stranger's upload.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io;
use std::path::Path;

use wardian_addr::Origin;
use wardian_lang::{self as lang, MAX_CALL_DEPTH, ModuleCall, ModuleFiles};
use wardian_package::limits::{MANIFEST_BYTES, MIB};
use wardian_package::{Entry, Kind, Manifest, ManifestError};
use wardian_syntax::{Diagnostic, Diagnostics, Sources};

use crate::Interface;
use crate::module::Module;

/// The stack that reading and comparing need, for the deepest nesting that is accepted.
pub const STACK_BYTES: usize = 16 << 20;

const PACKAGE_CONFIGURATION_BYTES: u64 = 16 * MIB;
/// One directory is parsed at a time, so this bounds the memory that syntax trees take.
pub const DIRECTORY_CONFIGURATION_BYTES: u64 = 4 * MIB;
/// What defaults and other constants may build, in a whole package.
pub const CONSTANT_BYTES: u64 = 32 * MIB;
/// Resources and calls, counted once for each way that some module reaches them.
const ADDRESSES: usize = 200_000;
const ADDRESS_BYTES: usize = 16 << 20;

/// Directories that show or test a module, and are no part of what it promises.
const UNPROMISED: [&str; 4] = ["example", "examples", "test", "tests"];

/// The files that a package's interface is read from.
pub struct Files {
    kind: Kind,
    directories: BTreeMap<String, Directory>,
    bytes: u64,
    manifest: Option<Vec<u8>>,
    has_policies: bool,
}

#[derive(Default)]
struct Directory {
    files: Vec<(String, Vec<u8>)>,
    bytes: u64,
}

impl Files {
    pub fn new(kind: Kind) -> Self {
        Self { kind, directories: BTreeMap::new(), bytes: 0, manifest: None, has_policies: false }
    }

    /// Takes what it needs from an entry, and fails before reading past a limit.
    pub fn keep(&mut self, mut entry: Entry<'_>) -> io::Result<()> {
        let (directory, name) = entry.path.split();
        match self.kind {
            Kind::Provider if entry.path.as_str() == Manifest::FILE => {
                if entry.size > MANIFEST_BYTES {
                    return Err(io::Error::other(ManifestError::TooLarge));
                }
                self.manifest = Some(entry.read_all()?);
            }
            Kind::Module if ModuleFiles::is_configuration(name) => {
                let directory = self.directories.entry(directory.to_owned()).or_default();
                directory.bytes += entry.size;
                self.bytes += entry.size;
                for (bytes, limit, place) in [
                    (directory.bytes, DIRECTORY_CONFIGURATION_BYTES, "directory"),
                    (self.bytes, PACKAGE_CONFIGURATION_BYTES, "package"),
                ] {
                    if bytes > limit {
                        return Err(io::Error::other(format!(
                            "it takes the configuration past the limit of {} MiB for one {place}",
                            limit / MIB
                        )));
                    }
                }
                directory.files.push((name.to_owned(), entry.read_all()?));
            }
            Kind::Module => self.has_policies |= name.ends_with(".rego"),
            Kind::Provider => {}
        }
        Ok(())
    }

    /// `None` for a policy set, and for a provider without a manifest: a native one shows its
    /// schema only when run.
    ///
    /// Messages name each file by its path under `top`.
    pub fn interface(
        self,
        top: &Path,
        sources: &Sources,
    ) -> Result<Option<Interface>, Diagnostics> {
        let interface = match (self.kind, &self.manifest) {
            (Kind::Provider, None) => return Ok(None),
            (Kind::Module, _) if self.has_policies && self.directories.is_empty() => {
                return Ok(None);
            }
            (Kind::Provider, Some(json)) => provider(json).map_err(|error| unusable(top, error))?,
            (Kind::Module, _) => {
                let read = || self.modules(top, sources);
                Interface::Modules(lang::with_constant_allowance(CONSTANT_BYTES, read)?)
            }
        };
        // JSON is read to a lesser depth than configuration is.
        Interface::from_json(&interface.to_json())
            .map_err(|_| unusable(top, "one of its types is nested too deeply to record"))?;
        Ok(Some(interface))
    }

    /// Parses every directory, since `//subdir` can call any of them.
    fn modules(
        mut self,
        top: &Path,
        sources: &Sources,
    ) -> Result<BTreeMap<String, Module>, Diagnostics> {
        if self.directories.is_empty() {
            return Err(unusable(top, "it holds no configuration files").into());
        }
        let has_top = self.directories.contains_key("");
        let mut modules = BTreeMap::new();
        let mut errors = Diagnostics::default();
        for path in self.directories.keys().cloned().collect::<Vec<_>>() {
            let files =
                self.directories.get_mut(&path).map(std::mem::take).unwrap_or_default().files;
            let files =
                ModuleFiles { dir: top.join(&path), origin: Origin::Project, version: None, files };
            let (module, found) = lang::Module::parse_for_any_client(sources, &files);
            errors.extend(found.into_iter().filter(Diagnostic::is_error));
            let local = module.calls.values().filter(|call| call.is_local());
            errors.extend(local.filter_map(|call| self.check_call(top, &path, call)));
            if !errors.is_empty() {
                return Err(errors);
            }
            let module = Module::of(&path, is_public(&path, has_top), &module);
            modules.insert(path, module);
        }
        check_calls(&modules).map_err(|reason| unusable(top, reason))?;
        Ok(modules)
    }

    fn check_call(&self, top: &Path, from: &str, call: &ModuleCall) -> Option<Diagnostic> {
        let problem = match descend(from, &call.source) {
            Some(target) if self.directories.contains_key(&target) => return None,
            Some(_) => "has no configuration files in the package",
            None => "leaves the package",
        };
        Some(unusable(top, format_args!("{:?} {problem}", call.source)).at(call.source_span))
    }
}

fn provider(json: &[u8]) -> Result<Interface, ManifestError> {
    Manifest::requests(json)?;
    Ok(Interface::Provider(serde_json::from_slice(json)?))
}

/// A package without a module at its top is a collection, whose callers name any directory.
fn is_public(path: &str, has_top: bool) -> bool {
    let is_private = |name: &str| UNPROMISED.contains(&name) || name.starts_with(['_', '.']);
    (path.is_empty() || path.starts_with("modules/") || !has_top)
        && !path.split('/').any(is_private)
}

/// Makes sure that following every call from every module ends, and soon.
pub(crate) fn check_calls(modules: &BTreeMap<String, Module>) -> Result<(), String> {
    let mut pending: Vec<_> = modules.keys().map(|path| (path.as_str(), 0, 0)).collect();
    let (mut addresses, mut bytes) = (0, 0);
    while let Some((path, depth, prefix_bytes)) = pending.pop() {
        let shown = || format!("./{path}");
        let module = modules.get(path).ok_or_else(|| format!("{:?} is missing", shown()))?;
        if depth > MAX_CALL_DEPTH {
            let limit = format_args!("is nested over {MAX_CALL_DEPTH} calls deep");
            return Err(format!("{:?} calls itself, or {limit}", shown()));
        }
        for (name, block) in &module.blocks {
            let length = prefix_bytes + name.len();
            bytes += length;
            pending.extend(block.directory().map(|callee| (callee, depth + 1, length)));
        }
        addresses += module.blocks.len() + module.providers.len();
        let constraints = module.providers.values().flat_map(|provider| &provider.versions);
        bytes += constraints.map(String::len).sum::<usize>();
        if addresses > ADDRESSES || bytes > ADDRESS_BYTES {
            return Err(format!(
                "its modules reach more resources and calls than the limit of {ADDRESSES}, or of \
                 {} MiB of addresses",
                ADDRESS_BYTES >> 20
            ));
        }
    }
    Ok(())
}

fn unusable(top: &Path, reason: impl Display) -> Diagnostic {
    Diagnostic::error("Unusable package", format!("{}: {reason}.", top.display()))
}

/// Follows a relative path from a directory of a package. `None` if it ever leaves the package.
pub fn descend(from: &str, path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in from.split('/').chain(path.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}
