//! Checks what a stock client is about to use, since it checks nothing itself.

use std::collections::BTreeSet;
use std::path::Path;

use wardian_syntax::{Diagnostic, Diagnostics};

use super::{Installed, verify, verify_pinned};
use crate::listing::ModuleList;
use crate::{LockedProvider, Result, vendor};

impl Installed {
    /// Call it once the configuration has been loaded, which verifies the installed modules.
    /// Verifies the vendored ones and the components, and that `modules.json` leads nowhere else.
    pub fn audit(&self) -> Diagnostics {
        let project = &self.project;
        let mut errors: Diagnostics =
            project.checkouts.refuse("verify").err().into_iter().collect();
        if project.path(vendor::DIR).exists() {
            for (key, pinned) in &project.lock.modules {
                let found = verify_pinned(project, pinned, &vendor::modules_dir().join(key));
                errors.extend(found.err().map(|error| Diagnostic {
                    detail: error.detail.replace("wardian init", "wardian vendor"),
                    ..error
                }));
            }
        }
        for pin in project.lock.providers.values().filter_map(LockedProvider::pin) {
            let dir =
                Some(project.provider_dir(&pin.source)).filter(|it| project.path(it).exists());
            errors.extend(dir.and_then(|dir| verify(project, pin, &dir).err()));
        }
        let vendored = project.path(vendor::modules_dir()).join(ModuleList::FILE_NAME);
        errors.extend(self.check_list(&project.module_list_path(), true).err());
        errors.extend(self.check_list(&vendored, false).err());
        errors
    }

    /// Whether a stock client would find the modules.
    pub fn has_module_list(&self) -> bool {
        self.project.module_list_path().exists()
    }

    fn check_list(&self, path: &Path, is_in_use: bool) -> Result<()> {
        let Some(found) = ModuleList::read(path)? else { return Ok(()) };
        let own = &self.calls.list;
        let vendored = own.clone().moved(&self.project.module_dir(""), &vendor::modules_dir());
        let has_vendor = self.project.path(vendor::DIR).exists();
        let is_sound = |key: &String| {
            let Some(listed) = found.0.get(key) else { return !is_in_use };
            listed.agrees_with(&own.0[key]) || has_vendor && listed.agrees_with(&vendored.0[key])
        };
        let wrong: BTreeSet<&str> =
            own.0.keys().filter(|key| !is_sound(key)).map(|it| &**it).collect();
        if wrong.is_empty() {
            return Ok(());
        }
        let detail = format!(
            "{} does not lead to the locked files for these calls:\n  {}\n\nRun `wardian {}`.",
            path.display(),
            Vec::from_iter(wrong).join("\n  "),
            if is_in_use { "get" } else { "vendor" },
        );
        Err(Diagnostic::error("A stock client would use other modules", detail))
    }
}
