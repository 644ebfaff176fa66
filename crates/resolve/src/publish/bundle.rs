//! Gathers a module's files, with the directories of its repository that it calls by `../`.
//!
//! The module stays at the top of the package, so callers need no `//subdir`. The others go under
//! [`BUNDLE_DIR`], laid out as in the repository, and each `source` that crosses over is rewritten.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use wardian_addr::Origin;
use wardian_interface::{CONSTANT_BYTES, DIRECTORY_CONFIGURATION_BYTES, descend};
use wardian_lang::{Module, ModuleCall, ModuleFiles, read_file, with_constant_allowance};
use wardian_package::{FilePath, Input};
use wardian_syntax::{Diagnostic, Diagnostics, FileId, Sources, Span};

use super::git::Repository;
use super::{Makeup, select, unpublishable};
use crate::files::cannot;
use crate::source::Source;
use crate::{Home, Result};

const BUNDLE_DIR: &str = "_bundled";

/// Paths are from the top of the repository, which is `""`, unless they say otherwise.
struct Bundler<'a> {
    /// The module's own directory when it is in no repository.
    top: PathBuf,
    in_repository: bool,
    own: String,
    shown: &'a Path,
    home: &'a Home,
    sources: &'a Sources,
    /// By their paths in the package.
    files: BTreeMap<FilePath, Input>,
    /// Directories that are still to be parsed, with the names of their configuration files.
    pending: Vec<(String, Vec<String>)>,
    makeup: Makeup,
}

pub(super) fn gather(
    dir: &Path,
    shown: &Path,
    home: &Home,
    sources: &Sources,
) -> Result<(BTreeMap<FilePath, Input>, Makeup), Diagnostics> {
    let repository = Repository::around(dir)?;
    let (top, own) = match &repository {
        Some(repository) => (repository.top().to_owned(), repository.path_of(dir)?),
        None => (dir.canonicalize().map_err(cannot("read", dir))?, String::new()),
    };
    let mut bundler = Bundler {
        top,
        in_repository: repository.is_some(),
        own: own.clone(),
        shown,
        home,
        sources,
        files: BTreeMap::new(),
        pending: Vec::new(),
        makeup: Makeup::default(),
    };
    bundler.add(&own)?;
    while let Some((dir, names)) = bundler.pending.pop() {
        bundler.follow_calls(&dir, names)?;
    }
    Ok((bundler.files, bundler.makeup))
}

impl Bundler<'_> {
    /// Takes all of the module's own directory. Of another it leaves out the modules nested in it,
    /// such as its examples, which come along only if they are called.
    fn add(&mut self, dir: &str) -> Result<()> {
        let selected = select::files(&self.top.join(dir), self.home)?;
        let mut modules = BTreeMap::<&str, Vec<String>>::new();
        for (subdir, name) in selected.paths.iter().map(FilePath::split) {
            if ModuleFiles::is_configuration(name) {
                modules.entry(subdir).or_default().push(name.to_owned());
            }
        }
        let is_wanted = |subdir: &str| {
            let mut above = Path::new(subdir).ancestors().filter_map(Path::to_str);
            dir == self.own || !above.any(|it| !it.is_empty() && modules.contains_key(it))
        };
        for path in selected.paths.iter().filter(|path| is_wanted(path.split().0)) {
            let origin = join(dir, path.as_str());
            if self.makeup.origins.insert(origin.clone()) {
                let input = Input::Disk(self.top.join(&origin));
                if self.files.insert(self.file_path(&origin)?, input).is_some() {
                    let reason = format!("{BUNDLE_DIR}/ is where bundled modules go; rename yours");
                    return Err(unpublishable(self.shown, reason));
                }
            }
        }
        let wanted = modules.iter().filter(|(subdir, _)| is_wanted(subdir));
        self.pending.extend(wanted.map(|(subdir, names)| (join(dir, subdir), names.clone())));
        for (path, reason) in selected.left_out {
            self.makeup.left_out.push((self.place(&join(dir, &path)), reason));
        }
        Ok(())
    }

    fn follow_calls(&mut self, dir: &str, names: Vec<String>) -> Result<(), Diagnostics> {
        let (mut files, mut size) = (Vec::new(), 0);
        for name in names {
            // The packer refuses anything else, and says why.
            let path = self.top.join(dir).join(&name);
            if super::is_plain_file(&path) {
                let bytes = read_file(&path).map_err(cannot("read", &path))?;
                size += bytes.len() as u64;
                if size > DIRECTORY_CONFIGURATION_BYTES {
                    // The same goes for this, and parsing first would take gigabytes.
                    return Ok(());
                }
                self.check_file_references(&join(dir, &name), dir, &bytes);
                files.push((name, bytes));
            }
        }
        let shown = self.shown.join(relative(&self.own, dir).trim_start_matches("./"));
        let mut files = ModuleFiles { dir: shown, origin: Origin::Project, version: None, files };
        let (module, diagnostics) = self.parse(&files);
        if diagnostics.has_errors() {
            return Err(diagnostics);
        }
        self.rewrite_calls(dir, &module)?;
        // Terraform reads the files that OpenTofu's own ones hide.
        if files.files.extract_if(.., |(name, _)| name.contains(".tofu")).count() > 0 {
            self.rewrite_calls(dir, &self.parse(&files).0)?;
        }
        Ok(())
    }

    fn parse(&self, files: &ModuleFiles) -> (Module, Diagnostics) {
        with_constant_allowance(CONSTANT_BYTES, || {
            Module::parse_for_any_client(self.sources, files)
        })
    }

    fn rewrite_calls(&mut self, dir: &str, module: &Module) -> Result<()> {
        let mut edits = BTreeMap::<FileId, BTreeMap<Span, String>>::new();
        for call in module.calls.values() {
            if !call.is_local() {
                self.makeup
                    .registry_calls
                    .extend(Source::parse(&call.source).ok().and_then(|it| it.package().cloned()));
                continue;
            }
            let target = self.include(dir, call).map_err(|error| error.at(call.source_span))?;
            let (from, to) = (self.place(dir), self.place(&target));
            if descend(&from, &call.source).as_ref() != Some(&to) {
                let span = call.source_span;
                edits.entry(span.file).or_default().insert(span, relative(&from, &to));
            }
        }
        for (file, sources) in edits {
            let (shown, mut text) = (self.sources.name(file), self.sources.text(file).to_string());
            for (span, source) in sources.iter().rev() {
                let mut quoted = serde_json::Value::from(source.as_str()).to_string();
                if !shown.ends_with(".json") {
                    quoted = quoted.replace("${", "$${").replace("%{", "%%{");
                }
                text.replace_range(span.range(), &quoted);
            }
            let name = shown.rsplit('/').next().unwrap_or_default();
            self.files.insert(self.file_path(&join(dir, name))?, Input::Memory(text.into_bytes()));
        }
        Ok(())
    }

    /// Makes sure that the directory which a call names is in the package, and returns it.
    fn include(&mut self, dir: &str, call: &ModuleCall) -> Result<String> {
        let refuse = |problem: &str| {
            let detail = format!("The path {:?} {problem}.", call.source);
            Diagnostic::error("Cannot make a package", detail)
        };
        let target = descend(dir, &call.source).ok_or_else(|| {
            refuse(match self.in_repository {
                true => "leaves the repository. Publish that module, and call it by its address",
                false => {
                    "leaves the published directory. Only a git repository's modules are bundled"
                }
            })
        })?;
        if inside(&self.own, &target).is_none() && self.makeup.bundled.insert(target.clone()) {
            let full = self.top.join(&target);
            match full.canonicalize() {
                Ok(real) if real == full && select::is_left_out(&self.top, &real) => {
                    return Err(refuse("is ignored by git, or is not a place that is ever sent"));
                }
                Ok(real) if real == full && real.is_dir() => self.add(&target)?,
                Ok(real) if real.starts_with(&self.top) => {
                    return Err(refuse("is a link, or a file"));
                }
                Ok(_) => return Err(refuse("leaves the repository through a link")),
                Err(error) => return Err(refuse(&format!("cannot be read: {error}"))),
            }
        }
        Ok(target)
    }

    /// Which files a module reads is known only when it runs, so this is a warning.
    fn check_file_references(&mut self, file: &str, dir: &str, bytes: &[u8]) {
        let text = String::from_utf8_lossy(bytes);
        let paths = text.split("${path.module}/").skip(1);
        let paths = paths.filter_map(|rest| rest.split(['"', '$', '\n']).next());
        for path in paths.filter(|path| path.starts_with("../")) {
            let place = descend(dir, path).map(|target| self.place(&target));
            if place.is_none() || place != descend(&self.place(dir), path) {
                let detail = format!(
                    "{file} refers to {path:?}, which callers will not find there. Only called \
                     modules are bundled, so move the file into the module."
                );
                self.makeup.warnings.push(Diagnostic::warning("File outside the package", detail));
            }
        }
    }

    /// Where a path of the repository is in the package.
    fn place(&self, path: &str) -> String {
        inside(&self.own, path).map_or_else(|| join(BUNDLE_DIR, path), str::to_owned)
    }

    fn file_path(&self, path: &str) -> Result<FilePath> {
        FilePath::new(self.place(path).as_bytes()).map_err(|error| unpublishable(self.shown, error))
    }
}

pub(super) fn join(dir: &str, path: &str) -> String {
    let separator = if dir.is_empty() || path.is_empty() { "" } else { "/" };
    format!("{dir}{separator}{path}")
}

/// The rest of `path`, if it is `dir` or lies in it.
pub(super) fn inside<'a>(dir: &str, path: &'a str) -> Option<&'a str> {
    Path::new(path).strip_prefix(dir).ok()?.to_str()
}

/// The local source that leads from one directory to another.
fn relative(from: &str, to: &str) -> String {
    let [from, to] =
        [from, to].map(|dir| dir.split('/').filter(|it| !it.is_empty()).collect::<Vec<_>>());
    let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
    let up = if shared == from.len() { "./".to_owned() } else { "../".repeat(from.len() - shared) };
    up + &to[shared..].join("/")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_rewritten_source_is_local_and_arrives(from in "([ab](/[ab]){0,3})?", to in "([ab](/[ab]){0,3})?") {
            let source = relative(&from, &to);
            prop_assert!(source.starts_with("./") || source.starts_with("../"));
            prop_assert_eq!(descend(&from, &source), Some(to));
        }
    }
}
