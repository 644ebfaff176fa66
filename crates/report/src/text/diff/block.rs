//! The body of a resource, and the blocks nested in it.

use wardian_provider::{Block, Field, NestedBlock, Nesting};
use wardian_value::{Fields, Str, Value};

use super::{Diff, Edit, Forcing, Pair, Shape, Spot};

/// Attributes that tell a reader which object this is, and so are shown even when unchanged.
pub(super) fn is_identifying(name: &str) -> bool {
    matches!(name, "id" | "name" | "tags")
}

impl<'a> Shape<'a> {
    pub(super) fn of_field(field: &'a Field) -> Self {
        match (field.nested(), field.as_attribute()) {
            (Some((nesting, block)), _) => Self::Nested(nesting, block),
            (None, attribute) => attribute.map_or(Self::Dynamic, |a| Self::of(&a.ty)),
        }
    }
}

/// One nested block: its label, its values and the paths in it that force replacement.
type Instance<'v, 'f> = (Option<&'v Str>, Pair<'v>, Forcing<'f>);

/// Which of a body's fields to compare. The others are shown as they were.
pub(in crate::text) type Focus<'a> = Option<&'a dyn Fn(&str) -> bool>;

impl Diff<'_> {
    /// From `{` to `}`.
    pub fn block<'s>(&mut self, pair: Pair<'_>, schema: &'s Block, spot: &Spot<'s>, focus: Focus) {
        self.page.push("{");
        if pair.is_secret() {
            self.forces_replacement(spot.forcing.here_or_below());
            for line in [
                "# At least one attribute in this block is (or was) sensitive,",
                "# so its contents will not be displayed.",
            ] {
                self.page.push("\n");
                self.page.spaces(spot.level * 4 + if self.margin { 6 } else { 4 });
                self.page.push(line);
            }
        } else {
            let fields = fields(pair, schema, focus);
            if fields.is_empty() {
                self.page.push("}");
                return self.forces_replacement(spot.forcing.here());
            }
            self.forces_replacement(spot.forcing.here());
            self.attributes(&fields, pair, spot);
            self.nested_blocks(&fields, spot);
        }
        self.line(spot.level, Edit::Keep);
        self.page.push("}");
    }

    fn attributes<'s>(&mut self, fields: &[Member<'s, '_>], body: Pair<'_>, spot: &Spot<'s>) {
        let attributes = || fields.iter().filter_map(|m| Some((m, m.field.as_attribute()?)));
        let width = attributes().map(|(member, _)| member.name.len()).max().unwrap_or(0);
        let mut hidden = 0;
        for (&Member { name, field, pair }, attribute) in attributes() {
            let edit = match (attribute.write_only, body.before, body.after) {
                (true, None, _) => Edit::Add,
                (true, _, None) => Edit::Remove,
                (true, ..) if spot.forcing.key(name).here() => Edit::Change,
                _ => pair.edit(),
            };
            let whole = spot.whole || is_identifying(name);
            if edit == Edit::Keep && !whole {
                hidden += 1;
                continue;
            }
            let inside =
                Spot { whole, ..spot.inside(Shape::of_field(field), spot.forcing.key(name)) };
            self.entry(pair, edit, &inside, |page| {
                page.foreign(name);
                width - name.len()
            });
            if attribute.write_only {
                self.page.push("(write-only attribute)");
                self.forces_replacement(inside.forcing.here());
            } else {
                self.settable(pair, edit, &inside);
            }
        }
        self.hidden(spot.level + 1, hidden, "attribute");
    }

    fn nested_blocks<'s>(&mut self, fields: &[Member<'s, '_>], spot: &Spot<'s>) {
        let mut follows_text = fields.iter().any(|member| member.field.as_attribute().is_some());
        let mut hidden = 0;
        for &Member { name, field, pair } in fields {
            let Field::Block(nested) = field else { continue };
            let mut first = true;
            for (label, pair, forcing) in instances(nested, pair, &spot.forcing.key(name)) {
                let edit = pair.edit();
                if edit == Edit::Keep && !spot.whole {
                    hidden += 1;
                    continue;
                }
                if std::mem::take(&mut first) && std::mem::replace(&mut follows_text, true) {
                    self.page.push("\n");
                }
                let forcing = if edit == Edit::Keep { Forcing::default() } else { forcing };
                let inside = spot.inside(Shape::Dynamic, forcing);
                self.warn_of_sensitivity(pair, inside.level, "block");
                self.line(inside.level, edit);
                self.page.foreign(name);
                self.page.push(" ");
                if let Some(label) = label {
                    self.page.quoted(label);
                    self.page.push(" ");
                }
                if pair.becomes_unknown() {
                    self.page.push("(known after apply)");
                    self.forces_replacement(inside.forcing.here_or_below());
                } else {
                    self.block(pair, &nested.block, &inside, None);
                }
            }
        }
        if hidden > 0 && follows_text {
            self.page.push("\n");
        }
        self.hidden(spot.level + 1, hidden, "block");
    }
}

#[derive(Clone, Copy)]
struct Member<'s, 'v> {
    name: &'s Str,
    field: &'s Field,
    pair: Pair<'v>,
}

/// The fields that have something to show.
fn fields<'s, 'v>(body: Pair<'v>, schema: &'s Block, focus: Focus) -> Vec<Member<'s, 'v>> {
    let has_blocks = |value: &Value| {
        !(value.elements().is_some_and(<[_]>::is_empty)
            || value.fields().is_some_and(Fields::is_empty))
    };
    let members = schema.fields().iter().enumerate().filter_map(|(index, (name, field))| {
        let mut pair = body.get(index, name).without_nulls();
        if focus.is_some_and(|focus| !focus(name)) {
            // Where the other side is secret, this side may be the same secret.
            let secret = pair.after.filter(|after| !after.deep_marks().is_empty());
            let shown = secret.or(pair.before);
            pair = Pair::new(shown, shown);
        }
        // Many providers write "" for what is not set, which would crowd a new or deleted body.
        let is_blank = |value: &Value| value.as_str() == Some("") && value.marks().is_empty();
        if body.sides().count() == 1 && pair.sides().all(is_blank) {
            pair = Pair::default();
        }
        let shown = match field {
            Field::Attribute(attribute) => attribute.write_only || !pair.is_empty(),
            Field::Block(nested) if is_single(nested) => !pair.is_empty(),
            Field::Block(_) => pair.sides().any(has_blocks),
        };
        shown.then_some(Member { name, field, pair })
    });
    members.collect()
}

fn is_single(nested: &NestedBlock) -> bool {
    matches!(nested.nesting, Nesting::Single | Nesting::Group)
}

fn instances<'v, 'f>(
    nested: &NestedBlock,
    pair: Pair<'v>,
    forcing: &Forcing<'f>,
) -> Vec<Instance<'v, 'f>> {
    if pair.is_secret() {
        return vec![(None, pair, forcing.clone())];
    }
    if pair.becomes_unknown() {
        let mut all = vec![(None, pair.addition(), forcing.clone())];
        if pair.before.is_some() {
            all.splice(..0, instances(nested, pair.removal(), &Forcing::default()));
        }
        return all;
    }
    let all_forced = forcing.here();
    match nested.nesting {
        Nesting::Single | Nesting::Group => vec![(None, pair, forcing.clone())],
        Nesting::List => (pair.zipped().into_iter().enumerate())
            .map(|(index, pair)| (None, pair, forcing.index(index).or_here(all_forced)))
            .collect(),
        Nesting::Set => (pair.members().into_iter())
            .map(|pair| (None, pair, Forcing::default().or_here(forcing.here_or_below())))
            .collect(),
        Nesting::Map => (pair.entries().into_iter())
            .map(|(key, pair)| (Some(key), pair, forcing.key(key).or_here(all_forced)))
            .collect(),
    }
}
