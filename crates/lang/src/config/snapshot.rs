//! A configuration as data, so that a saved plan is applied from the files that it was made from.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wardian_addr::ModulePath;
use wardian_syntax::{Diagnostic, Diagnostics, Sources};

use super::{Config, LoadOptions, ModuleCall, ModuleFiles, ModuleReader, tree};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    pub root: Arc<ModuleFiles>,
    /// Each called module once, however often it is called.
    modules: Vec<Arc<ModuleFiles>>,
    calls: BTreeMap<ModulePath, RecordedCall>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct RecordedCall {
    /// An index into `modules`.
    module: usize,
    source: String,
    version: Option<String>,
}

impl Config {
    pub fn snapshot(&self) -> Snapshot {
        let mut modules = Vec::new();
        let mut indexes = HashMap::new();
        let mut calls = BTreeMap::new();
        for config in self.walk() {
            for call in config.module.calls.values() {
                let Some(child) = config.children.get(&call.name) else { continue };
                let module = *indexes.entry(Arc::as_ptr(&child.files)).or_insert_with(|| {
                    modules.push(child.files.clone());
                    modules.len() - 1
                });
                let (source, version) = (call.source.clone(), call.version.clone());
                calls.insert(child.path.clone(), RecordedCall { module, source, version });
            }
        }
        Snapshot { root: self.files.clone(), modules, calls }
    }
}

impl Snapshot {
    pub fn load(&self, sources: &Sources) -> (Config, Diagnostics) {
        tree::load(
            sources,
            self.root.clone(),
            &mut Replay(self),
            LoadOptions::default(),
            Some(self),
        )
    }

    pub(super) fn restore_source(&self, path: &ModulePath, call: &mut ModuleCall) {
        if let Some(recorded) = self.calls.get(path) {
            call.source.clone_from(&recorded.source);
            call.version.clone_from(&recorded.version);
        }
    }
}

struct Replay<'a>(&'a Snapshot);

impl ModuleReader for Replay<'_> {
    fn read(
        &mut self,
        path: &ModulePath,
        call: &ModuleCall,
        _: &ModuleFiles,
    ) -> Result<Arc<ModuleFiles>, Diagnostic> {
        let files = self.0.calls.get(path).and_then(|call| self.0.modules.get(call.module));
        files.cloned().ok_or_else(|| {
            let detail = format!("The saved plan lacks the files of {path}. Make a new plan.");
            Diagnostic::error("Damaged saved plan", detail).at(call.span)
        })
    }
}
