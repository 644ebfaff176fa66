//! The bytes of a module, and where the bytes of a called module come from.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use wardian_addr::{ModulePath, Origin};
use wardian_syntax::{Diagnostic, Diagnostics};

use super::{Module, ModuleCall};
use crate::read_file;

/// Each OpenTofu extension, and the Terraform one that it hides when the rest of the name agrees.
const EXTENSIONS: [(&str, &str); 2] = [(".tofu", ".tf"), (".tofu.json", ".tf.json")];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModuleFiles {
    /// `path.module`: relative to the root module, and `.` for that one.
    pub dir: PathBuf,
    pub origin: Origin,
    pub version: Option<String>,
    /// The name and content of each configuration file.
    #[serde(with = "as_text")]
    pub files: Vec<(String, Vec<u8>)>,
}

pub(super) struct SourceFile<'a> {
    /// The path that messages show.
    pub path: String,
    pub bytes: &'a [u8],
    pub is_override: bool,
}

impl ModuleFiles {
    pub fn read_dir(dir: &Path, origin: Origin) -> io::Result<Self> {
        let mut files = Vec::new();
        for entry in fs::read_dir(dir)? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if !Self::is_configuration(&name) {
                continue;
            }
            let named = |error: io::Error| io::Error::new(error.kind(), format!("{name}: {error}"));
            let path = entry.path();
            if entry.file_type()?.is_file() || fs::metadata(&path).map_err(named)?.is_file() {
                let bytes = read_file(&path).map_err(named)?;
                files.push((name, bytes));
            }
        }
        files.sort_unstable();
        Ok(Self { dir: dir.to_owned(), origin, version: None, files })
    }

    /// Hidden files, such as an editor's lock files, do not count.
    pub fn is_configuration(file_name: &str) -> bool {
        !file_name.starts_with('.') && stem(file_name).is_some()
    }

    /// The directory that a local `source` in this module names, without `.` or needless `..`.
    pub fn local_dir(&self, source: &str) -> PathBuf {
        let mut dir = PathBuf::new();
        for component in self.dir.join(source.replace('\\', "/")).components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir if dir.file_name().is_some() => drop(dir.pop()),
                other => dir.push(other),
            }
        }
        if dir.as_os_str().is_empty() { ".".into() } else { dir }
    }

    /// The files that count, in the order in which they apply: by name, with overrides last.
    pub(super) fn in_order(&self) -> Vec<SourceFile<'_>> {
        let hide = |name: &str| {
            EXTENSIONS.iter().find_map(|(tofu, tf)| Some([name.strip_suffix(tofu)?, tf].concat()))
        };
        let mut hidden: Vec<_> = self.files.iter().filter_map(|(name, _)| hide(name)).collect();
        hidden.sort_unstable();
        let counted = self.files.iter().filter(|(name, _)| hidden.binary_search(name).is_err());
        let mut files: Vec<_> = counted
            .map(|(name, bytes)| SourceFile {
                path: shown_path(&self.dir, name),
                bytes,
                is_override: stem(name)
                    .is_some_and(|stem| stem == "override" || stem.ends_with("_override")),
            })
            .collect();
        files.sort_by(|a, b| (a.is_override, &a.path).cmp(&(b.is_override, &b.path)));
        files
    }
}

fn stem(file_name: &str) -> Option<&str> {
    let stem = |(tofu, tf): &(&str, &str)| {
        file_name.strip_suffix(tofu).or_else(|| file_name.strip_suffix(tf))
    };
    EXTENSIONS.iter().find_map(stem)
}

fn shown_path(dir: &Path, name: &str) -> String {
    if dir == Path::new(".") { name.to_owned() } else { dir.join(name).display().to_string() }
}

/// Finds the files of a called module.
pub trait ModuleReader {
    /// Asked once for every call, local ones too. `path` is the called module's.
    fn read(
        &mut self,
        path: &ModulePath,
        call: &ModuleCall,
        parent: &ModuleFiles,
    ) -> Result<Arc<ModuleFiles>, Diagnostic>;

    /// What [`Module::parse`] gives, if the reader has done that ahead of the loader.
    fn parsed(&self, _files: &ModuleFiles) -> Option<(Arc<Module>, Diagnostics)> {
        None
    }
}

/// Reads `./` and `../` sources from the disk, and refuses any other.
pub struct LocalModules;

impl ModuleReader for LocalModules {
    fn read(
        &mut self,
        path: &ModulePath,
        call: &ModuleCall,
        parent: &ModuleFiles,
    ) -> Result<Arc<ModuleFiles>, Diagnostic> {
        if !call.is_local() {
            let detail = format!(
                "{path} is not installed. Run \"wardian init\". If the source is a directory, \
                 start it with \"./\"."
            );
            return Err(Diagnostic::error("Module not installed", detail).at(call.source_span));
        }
        let dir = parent.local_dir(&call.source);
        match ModuleFiles::read_dir(&dir, parent.origin.clone()) {
            Ok(files) => Ok(Arc::new(ModuleFiles { version: parent.version.clone(), ..files })),
            Err(error) => {
                let detail = format!(
                    "The directory {} of {path} could not be read: {error}. The source is \
                     relative to the calling module.",
                    dir.display()
                );
                Err(Diagnostic::error("Unreadable module directory", detail).at(call.source_span))
            }
        }
    }
}

/// Stores contents as strings and not as arrays of numbers. Any file that parses is UTF-8.
mod as_text {
    use serde::{Deserialize, Deserializer, Serializer};

    type File = (String, Vec<u8>);

    pub fn serialize<S: Serializer>(files: &[File], serializer: S) -> Result<S::Ok, S::Error> {
        serializer
            .collect_seq(files.iter().map(|(name, bytes)| (name, String::from_utf8_lossy(bytes))))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<File>, D::Error> {
        let files = Vec::<(String, String)>::deserialize(deserializer)?;
        Ok(files.into_iter().map(|(name, text)| (name, text.into_bytes())).collect())
    }
}
