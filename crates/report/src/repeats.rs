//! Thins out a problem that many instances of one block share.

use foldhash::{HashMap, HashSet};
use wardian_syntax::Diagnostic;

/// How many times the same words are shown for one place.
const ALIKE: usize = 3;
/// How many are shown for one place and summary when their details differ.
const VARIED: usize = 10;

#[derive(Default)]
struct Group<'a> {
    by_detail: HashMap<&'a str, usize>,
    shown: usize,
    /// Where the last one shown is in the result.
    last: usize,
}

/// The diagnostics to show, in order, each with the number of similar ones left out.
pub(crate) fn thin<'a>(all: impl Iterator<Item = &'a Diagnostic>) -> Vec<(&'a Diagnostic, usize)> {
    let mut kept: Vec<(&Diagnostic, usize)> = Vec::new();
    let mut seen = HashSet::default();
    let mut groups: HashMap<_, Group> = HashMap::default();
    for diagnostic in all {
        let Diagnostic { summary, detail, address, .. } = diagnostic;
        let place = diagnostic.span.map(|span| (span.file, span.start, span.end));
        let key = (diagnostic.is_error(), summary, place);
        if !seen.insert((key, detail, address)) {
            continue;
        }
        let group = groups.entry(key).or_default();
        let alike = group.by_detail.entry(detail).or_default();
        *alike += 1;
        // Those about no instance are as many as the mistakes that someone typed.
        if address.is_some() && (*alike > ALIKE || group.shown >= VARIED) {
            kept[group.last].1 += 1;
        } else {
            (group.shown, group.last) = (group.shown + 1, kept.len());
            kept.push((diagnostic, 0));
        }
    }
    kept
}
