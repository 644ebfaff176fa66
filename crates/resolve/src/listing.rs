//! `modules.json`, from which stock clients learn what is installed. With an entry that fits each
//! call, they make no request.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use wardian_addr::ModulePath;
use wardian_lang::{ModuleCall, ModuleFiles};
use wardian_syntax::Diagnostic;

use crate::files::{self, Readers};
use crate::source::may_hold_secret;
use crate::{Result, Source};

/// By key.
#[derive(Clone, Default)]
pub(crate) struct ModuleList(pub(crate) BTreeMap<String, Listed>);

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Listed {
    key: String,
    /// As it is written. Each stock client puts it in its own normal form, with its default host.
    source: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<String>,
    dir: PathBuf,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct File {
    modules: Vec<Listed>,
}

impl Listed {
    pub(crate) fn new(path: &ModulePath, call: &ModuleCall, files: &ModuleFiles) -> Self {
        let version = files.version.clone().filter(|_| !call.is_local());
        Self { key: stock_key(path), source: call.source.clone(), version, dir: files.dir.clone() }
    }

    /// Whether a stock client that reads this entry uses the directory of `own`, and fetches
    /// nothing. It may have rewritten the source in its own form.
    pub(crate) fn agrees_with(&self, own: &Self) -> bool {
        let package = |listed: &Self| {
            let source = Source::parse(&listed.source).ok()?.to_string();
            Some(source.replace("registry.terraform.io/", "registry.opentofu.org/"))
        };
        self.dir == own.dir && self.version == own.version && package(self) == package(own)
    }
}

/// A test's module is `@FILE.tftest.hcl.RUN` here, and `test.FILE.RUN` there.
fn stock_key(path: &ModulePath) -> String {
    let key = path.key();
    let Some(rest) = key.strip_prefix('@') else { return key };
    let extensions = [".tftest.hcl", ".tftest.json", ".tofutest.hcl", ".tofutest.json"];
    extensions.iter().fold(format!("test.{rest}"), |key, it| key.replacen(it, "", 1))
}

impl ModuleList {
    pub(crate) const FILE_NAME: &str = "modules.json";

    pub(crate) fn add(&mut self, listed: Listed) {
        self.0.insert(listed.key.clone(), listed);
    }

    pub(crate) fn read(path: &Path) -> Result<Option<Self>> {
        let Some(text) = files::read_text(path)? else { return Ok(None) };
        let File { modules } = serde_json::from_str(&text).map_err(|error| {
            let detail = format!("{}:{}. Run `wardian get`.", path.display(), error.line());
            Diagnostic::error("Invalid list of modules", detail)
        })?;
        Ok(Some(Self(modules.into_iter().map(|it| (it.key.clone(), it)).collect())))
    }

    /// Not synced to the disk, since `get` can write it again.
    pub(crate) fn write(&self, path: &Path) -> Result<()> {
        let root = Listed { dir: ".".into(), ..Listed::default() };
        let modules: Vec<_> = [root].into_iter().chain(self.0.values().cloned()).collect();
        let is_secret = modules.iter().any(|listed| may_hold_secret(&listed.source));
        let readers = if is_secret { Readers::Owner } else { Readers::Anyone };
        let json = serde_json::to_vec_pretty(&File { modules });
        files::fill(path, readers, |file| file.write_all(&json?))
    }

    /// For a list that may be committed. Stock clients fetch those modules themselves.
    pub(crate) fn without_secrets(mut self) -> Self {
        self.0.retain(|_, listed| !may_hold_secret(&listed.source));
        self
    }

    /// The same calls, with the packages of one directory in another.
    pub(crate) fn moved(mut self, from: &Path, to: &Path) -> Self {
        for listed in self.0.values_mut() {
            if let Ok(inside) = listed.dir.strip_prefix(from) {
                listed.dir = to.join(inside);
            }
        }
        self
    }
}
