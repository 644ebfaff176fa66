//! Strings: plain, of several lines, or holding JSON.

use wardian_value::{Value, json};

use super::{Diff, Edit, Pair, Shape, Spot, align};
use crate::text::page::Ink;

fn parse_json(text: &str) -> Option<Value> {
    text.trim_start().starts_with(['{', '[']).then(|| json::read_plain(text).ok())?
}

impl Diff<'_> {
    /// Returns whether the line has yet to say that it forces replacement.
    pub(super) fn string(
        &mut self,
        pair: Pair<'_>,
        edit: Edit,
        spot: &Spot<'_>,
        forced: bool,
    ) -> bool {
        let (before, after) =
            (pair.before.and_then(Value::as_str), pair.after.and_then(Value::as_str));
        let (old, new) = (before.and_then(parse_json), after.and_then(parse_json));
        if old.is_some() == before.is_some() && new.is_some() == after.is_some() {
            return self.json(Pair::new(old.as_ref(), new.as_ref()), edit, spot, forced);
        }
        if old.is_some() || new.is_some() {
            self.string(pair.removal(), Edit::Remove, spot, false);
            self.arrow();
            return self.string(pair.addition(), Edit::Add, spot, forced);
        }
        if before.into_iter().chain(after).any(|text| text.contains('\n')) {
            self.heredoc(before, after, edit, spot.level, forced);
            return false;
        }
        if let (Some(before), Edit::Change) = (before, edit) {
            self.page.quoted(before);
            self.arrow();
        }
        self.page.quoted(after.or(before).unwrap_or_default());
        forced
    }

    fn json(&mut self, documents: Pair<'_>, edit: Edit, spot: &Spot<'_>, forced: bool) -> bool {
        let inner = documents.edit();
        let only_spacing = edit == Edit::Change && inner == Edit::Keep;
        let mut inside = spot.inside(Shape::Dynamic, Default::default());
        inside.whole |= only_spacing;
        let is_empty = |value: &Value| {
            value.elements().is_some_and(<[_]>::is_empty)
                || value.fields().is_some_and(|fields| fields.is_empty())
        };
        self.page.push("jsonencode(");
        if documents.sides().all(is_empty) && !only_spacing {
            self.value(documents, inner, &inside);
            self.page.push(")");
            return forced;
        }
        match (only_spacing, forced) {
            (true, true) => self.page.paint(Ink::Red, " # whitespace changes force replacement"),
            (true, false) => self.page.push(" # whitespace changes"),
            (false, _) => self.forces_replacement(forced),
        }
        self.line(inside.level, if inner == Edit::Change { inner } else { Edit::Keep });
        self.value(documents, inner, &inside);
        self.line(spot.level, Edit::Keep);
        self.page.push(")");
        false
    }

    fn heredoc(
        &mut self,
        before: Option<&str>,
        after: Option<&str>,
        edit: Edit,
        level: usize,
        forced: bool,
    ) {
        // A final line feed is left out unless it is part of what changed.
        let ends_alike = before.into_iter().chain(after).all(|text| text.ends_with('\n'));
        let [old, new] = [before, after].map(|text| -> Vec<&str> {
            let text = text.map(|text| &text[..text.len() - usize::from(ends_alike)]);
            text.into_iter().flat_map(|text| text.split('\n')).collect()
        });
        self.page.push("<<-EOT");
        self.forces_replacement(forced);
        for row in align::rows(&old, &new, |_, _, _| false) {
            let (line_edit, line) = match row {
                (Some(line), None) if edit == Edit::Change => (Edit::Remove, line),
                (None, Some(line)) if edit == Edit::Change => (Edit::Add, line),
                (Some(line), _) | (_, Some(line)) => (Edit::Keep, line),
                (None, None) => continue,
            };
            self.line(level + 1, line_edit);
            self.page.foreign(line);
        }
        self.line(level, Edit::Keep);
        self.page.push("EOT");
    }
}
