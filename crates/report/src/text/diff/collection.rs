//! Lists, sets, maps and objects.

use wardian_provider::Nesting;
use wardian_syntax::is_identifier;
use wardian_value::{Str, Type};

use super::block::is_identifying;
use super::{Diff, Edit, Forcing, Pair, Shape, Spot};
use crate::text::page::Page;

impl Diff<'_> {
    /// Returns whether it fitted on one line, which has then said nothing of replacement.
    pub(super) fn sequence(&mut self, pair: Pair<'_>, edit: Edit, spot: &Spot<'_>) -> bool {
        let is_set =
            matches!(spot.shape, Shape::Typed(Type::Set(_)) | Shape::Nested(Nesting::Set, _));
        let rows = match spot.shape {
            _ if edit != Edit::Change => pair.zipped(),
            _ if is_set => pair.members(),
            Shape::Typed(Type::Tuple(_)) | Shape::Nested(..) => pair.zipped(),
            _ => pair.aligned(),
        };
        if rows.is_empty() {
            self.page.push("[]");
            return true;
        }
        self.page.push("[");
        // A path cannot name a member of a set.
        let forced = if is_set { spot.forcing.here_or_below() } else { spot.forcing.here() };
        self.forces_replacement(forced && edit != Edit::Keep);

        // Position matters in a list, so the neighbours of a change are shown with it.
        let has_context = !is_set && !matches!(spot.shape, Shape::Nested(..));
        let edits: Vec<Edit> = rows.iter().map(|row| row.edit()).collect();
        let (mut hidden, mut old_index, mut new_index) = (0, 0, 0);
        for (at, (&row, &edit)) in rows.iter().zip(&edits).enumerate() {
            let index = if row.after.is_some() { new_index } else { old_index };
            old_index += usize::from(row.before.is_some());
            new_index += usize::from(row.after.is_some());
            let near = &edits[at.saturating_sub(1)..edits.len().min(at + 2)];
            let is_context = has_context && near.iter().any(|&edit| edit != Edit::Keep);
            if edit == Edit::Keep && !spot.whole && !is_context {
                hidden += 1;
                continue;
            }
            if has_context {
                self.hidden(spot.level + 1, std::mem::take(&mut hidden), "element");
            }
            let shape = match spot.shape {
                Shape::Typed(Type::Tuple(types)) => types.get(at).map_or(Shape::Dynamic, Shape::of),
                shape => shape.element(),
            };
            let forcing = if is_set { Forcing::default() } else { spot.forcing.index(index) };
            let mut inside = spot.inside(shape, forcing);
            inside.whole |= edit == Edit::Keep;
            self.warn_of_sensitivity(row, inside.level, "attribute value");
            self.line(inside.level, edit);
            let forced = self.unfinished(row, edit, &inside);
            self.page.push(",");
            self.forces_replacement(forced);
        }
        self.hidden(spot.level + 1, hidden, "element");
        self.line(spot.level, Edit::Keep);
        self.page.push("]");
        false
    }

    /// Returns whether it fitted on one line, which has then said nothing of replacement.
    pub(super) fn table(&mut self, pair: Pair<'_>, edit: Edit, spot: &Spot<'_>) -> bool {
        let is_map =
            matches!(spot.shape, Shape::Typed(Type::Map(_)) | Shape::Nested(Nesting::Map, _));
        let mut entries = pair.entries();
        if !is_map && !matches!(spot.shape, Shape::Dynamic) {
            entries.retain_mut(|(_, entry)| {
                *entry = entry.without_nulls();
                !entry.is_empty()
            });
        }
        if entries.is_empty() {
            self.page.push("{}");
            return true;
        }
        self.page.push("{");
        self.forces_replacement(spot.forcing.here() && edit != Edit::Keep);
        let is_quoted = |key: &Str| is_map || !is_identifier(key);
        let length = |key: &Str| key.chars().count() + 2 * usize::from(is_quoted(key));
        let width = entries.iter().map(|(key, _)| length(key)).max().unwrap_or(0);
        let says_null = match spot.shape {
            _ if is_map => edit != Edit::Remove,
            shape => matches!(shape, Shape::Nested(..)),
        };
        let mut hidden = 0;
        for (key, entry) in entries {
            let edit = entry.edit();
            let whole = spot.whole || (!is_map && is_identifying(key));
            if edit == Edit::Keep && !whole {
                hidden += 1;
                continue;
            }
            let shape =
                if is_map { spot.shape.element() } else { attribute_shape(spot.shape, key) };
            let inside = Spot { whole, ..spot.inside(shape, spot.forcing.key(key)) };
            self.entry(entry, edit, &inside, |page: &mut Page| {
                if is_quoted(key) {
                    page.quoted(key)
                } else {
                    page.foreign(key)
                }
                width - length(key)
            });
            if says_null {
                self.settable(entry, edit, &inside);
            } else {
                self.value(entry, edit, &inside);
            }
        }
        self.hidden(spot.level + 1, hidden, if is_map { "element" } else { "attribute" });
        self.line(spot.level, Edit::Keep);
        self.page.push("}");
        false
    }
}

fn attribute_shape<'a>(object: Shape<'a>, name: &str) -> Shape<'a> {
    let shape = match object {
        Shape::Dynamic => None,
        Shape::Typed(ty) => ty.attributes().and_then(|types| types.get(name)).map(Shape::of),
        Shape::Nested(_, block) => block.fields().get(name).map(Shape::of_field),
    };
    shape.unwrap_or(Shape::Dynamic)
}
