//! Makes a package, checks it as a consumer would, signs it and uploads it.

mod select;

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use wardian_addr::{Origin, ProviderAddr};
use wardian_lang::{Module, ModuleFiles};
use wardian_package::api::Role;
use wardian_package::{
    Envelope, Kind, Manifest, PackageAddr, Packed, Packer, ReleaseStatement, SigningKey, Tree,
    TreeError, Version, limits, read_archive,
};
use wardian_syntax::{Diagnostic, Diagnostics, Sources};

use crate::client::Registry;
use crate::contents::Contents;
use crate::credentials::Credential;
use crate::files::cannot;
use crate::{Components, Home, Result, Upload, calls, source};

/// A package that is ready to publish.
pub struct Draft {
    packed: Packed,
    /// What was kept out of a module by its name or contents, and why. Not what git ignores.
    pub left_out: Vec<(String, &'static str)>,
    pub manifest: Option<Manifest>,
}

impl Draft {
    pub fn module(dir: &Path, home: &Home, sources: &Sources) -> Result<Self, Diagnostics> {
        if !dir.metadata().map_err(cannot("read", dir))?.is_dir() {
            let reason = "a module is a directory; a provider's address is HOST/NAMESPACE/TYPE";
            return Err(unpublishable(dir, reason).into());
        }
        let selected = select::files(dir, home)?;
        let packed = Packer::pack_dir(dir, &selected.paths).map_err(|e| unpublishable(dir, e))?;
        let mut contents = Contents::new(Kind::Module);
        read_archive(&packed.archive[..], |entry| contents.keep(entry))
            .map_err(|error| unpublishable(dir, error))?;
        let errors = check_modules(dir, &contents, sources);
        if errors.has_errors() {
            return Err(errors);
        }
        Ok(Self { packed, left_out: selected.left_out, manifest: None })
    }

    pub fn provider(
        file: &Path,
        address: &ProviderAddr,
        components: &dyn Components,
    ) -> Result<Self> {
        if file.is_dir() {
            let reason =
                "a provider is one .wasm file; a module's address is HOST/NAMESPACE/NAME/SYSTEM";
            return Err(unpublishable(file, reason));
        }
        let mut component = Vec::new();
        File::open(file)
            .and_then(|open| open.take(limits::UNPACKED_BYTES + 1).read_to_end(&mut component))
            .map_err(cannot("read", file))?;
        if component.len() as u64 > limits::UNPACKED_BYTES {
            return Err(unpublishable(file, TreeError::TooLarge(Manifest::COMPONENT_FILE.into())));
        }
        let described = Manifest::check_component(&component).map_err(|error| error.to_string());
        let manifest =
            described.and_then(|()| components.describe(address, &component)).map_err(|why| {
                let detail =
                    format!("{} cannot be published as a provider: {why}.", file.display());
                Diagnostic::error("Not a provider component", detail)
            })?;
        let json = manifest.to_json();
        let files = [(Manifest::COMPONENT_FILE, &component[..]), (Manifest::FILE, &json[..])];
        let packed = Packer::pack_files(&files).map_err(|error| unpublishable(file, error))?;
        Ok(Self { packed, left_out: Vec::new(), manifest: Some(manifest) })
    }

    pub fn tree(&self) -> &Tree {
        &self.packed.tree
    }

    pub fn publish(
        self,
        home: &Home,
        address: &PackageAddr,
        version: &Version,
        key: &SigningKey,
    ) -> Result<Upload> {
        let registry = Registry::new(Credential::load(home, &address.host)?)?;
        // A registry hangs up on an upload that the token does not allow, which can lose its reason.
        let identity = registry.identity()?;
        if identity.role < Role::Publisher {
            let detail = format!("The token {:?} can only read {}.", identity.name, address.host);
            return Err(Diagnostic::error("The token cannot publish", detail));
        }
        let (package, digest) = (address.name.clone(), self.packed.tree.digest());
        let statement = ReleaseStatement { package, version: version.clone(), digest };
        let envelope = Envelope::sign(&statement, key);
        registry.publish(&address.name, version, &envelope, self.packed.archive)
    }
}

/// Parses every directory of configuration, since `//subdir` can call any of them.
fn check_modules(dir: &Path, contents: &Contents, sources: &Sources) -> Diagnostics {
    let mut diagnostics = Diagnostics::default();
    if contents.module_dirs().next().is_none() {
        diagnostics.push(unpublishable(dir, "it holds no configuration files"));
    }
    for subdir in contents.module_dirs() {
        let files = contents.module_files(subdir).unwrap_or_default();
        let files =
            ModuleFiles { dir: dir.join(subdir), origin: Origin::Project, version: None, files };
        let (module, found) = Module::parse(sources, &files);
        diagnostics.extend(found);
        for call in module.calls.values().filter(|call| call.is_local()) {
            match source::descend(subdir, &call.source) {
                None => diagnostics.push(calls::escape("the published directory", call)),
                Some(target) if !contents.module_dirs().any(|known| known == target) => {
                    let reason = format!("{:?} has no configuration files to send", call.source);
                    diagnostics.push(unpublishable(dir, reason).at(call.source_span));
                }
                Some(_) => {}
            }
        }
    }
    diagnostics
}

fn unpublishable(path: &Path, reason: impl Display) -> Diagnostic {
    Diagnostic::error("Cannot make a package", format!("{}: {reason}.", path.display()))
}
