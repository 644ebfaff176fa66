use std::collections::BTreeSet;

use parking_lot::Mutex;
use wardian_syntax::Diagnostic;

/// Gathers from many threads. Each warning comes out once, in an order that no race changes.
#[derive(Default)]
pub(crate) struct Warnings(Mutex<BTreeSet<(String, String)>>);

impl Warnings {
    pub(crate) fn add(&self, summary: &str, detail: String) {
        self.0.lock().insert((summary.to_owned(), detail));
    }

    pub(crate) fn take(&self) -> impl Iterator<Item = Diagnostic> + use<> {
        let all = std::mem::take(&mut *self.0.lock());
        all.into_iter().map(|(summary, detail)| Diagnostic::warning(summary, detail))
    }
}
