//! The difference between two values, laid out as in a plan. A state is a diff of nothing.
//!
//! Each function starts in the middle of a line, after `name = `, and ends in the middle of one.
//! Nothing below [`Diff::value`] and [`Diff::block`] sees a marked value, since they stop there.

mod align;
mod block;
mod collection;
mod pair;
mod string;

use wardian_provider::{Block, Nesting};
use wardian_value::{Kind, Marks, Type, Value};

pub(super) use block::Focus;
pub(super) use pair::{Edit, Forcing, Pair};

use super::page::{Ink, Page};

/// What the schema says about a place.
#[derive(Clone, Copy)]
pub(super) enum Shape<'a> {
    /// Anything goes, so maps read as objects, sets as lists, and nulls are shown.
    Dynamic,
    Typed(&'a Type),
    Nested(Nesting, &'a Block),
}

impl<'a> Shape<'a> {
    pub fn of(ty: &'a Type) -> Self {
        if *ty == Type::Dynamic { Self::Dynamic } else { Self::Typed(ty) }
    }

    fn element(self) -> Self {
        match self {
            Self::Typed(ty) => ty.element().map_or(Self::Dynamic, Self::of),
            Self::Nested(_, block) => Self::Nested(Nesting::Single, block),
            Self::Dynamic => self,
        }
    }
}

/// Where and how a value is written.
#[derive(Clone)]
pub(super) struct Spot<'a> {
    /// The depth of the line that the value starts on.
    pub level: usize,
    pub shape: Shape<'a>,
    pub forcing: Forcing<'a>,
    /// Show the parts that did not change too.
    pub whole: bool,
}

impl<'a> Spot<'a> {
    pub fn top(shape: Shape<'a>) -> Self {
        Self { level: 0, shape, forcing: Forcing::default(), whole: false }
    }

    fn inside(&self, shape: Shape<'a>, forcing: Forcing<'a>) -> Self {
        Self { level: self.level + 1, shape, forcing, whole: self.whole }
    }

    fn unforced(&self) -> Self {
        Self { forcing: Forcing::default(), ..*self }
    }
}

pub(super) struct Diff<'p> {
    pub page: &'p mut Page,
    /// Whether lines have a margin for `+`, `-` and `~`.
    pub margin: bool,
}

impl Diff<'_> {
    /// Starts a line.
    pub fn line(&mut self, level: usize, edit: Edit) {
        self.page.push("\n");
        self.page.spaces(level * 4);
        if !self.margin {
            return;
        }
        self.page.push("  ");
        match edit {
            Edit::Keep => self.page.push(" "),
            Edit::Add => self.page.paint(Ink::Green, "+"),
            Edit::Remove => self.page.paint(Ink::Red, "-"),
            Edit::Change => self.page.paint(Ink::Yellow, "~"),
        }
        self.page.push(" ");
    }

    /// A whole `name = value` line. `name` returns the columns that it leaves to be padded.
    pub fn entry(
        &mut self,
        pair: Pair<'_>,
        edit: Edit,
        spot: &Spot<'_>,
        name: impl FnOnce(&mut Page) -> usize,
    ) {
        self.warn_of_sensitivity(pair, spot.level, "attribute value");
        self.line(spot.level, edit);
        let padding = name(self.page);
        self.page.spaces(padding);
        self.page.push(" = ");
    }

    /// The value of an attribute or output, which becomes null when it is removed.
    pub fn settable(&mut self, pair: Pair<'_>, edit: Edit, spot: &Spot<'_>) {
        let forced = self.unfinished(pair, edit, spot);
        if edit == Edit::Remove {
            self.page.paint(Ink::Faint, " -> null");
        }
        self.forces_replacement(forced);
    }

    pub fn value(&mut self, pair: Pair<'_>, edit: Edit, spot: &Spot<'_>) {
        let forced = self.unfinished(pair, edit, spot);
        self.forces_replacement(forced);
    }

    /// Writes a value, and returns whether its last line has yet to say that it forces replacement.
    fn unfinished(&mut self, pair: Pair<'_>, edit: Edit, spot: &Spot<'_>) -> bool {
        let forced = spot.forcing.here_or_below() && edit != Edit::Keep;
        // An unknown has nothing to conceal, and that it is unknown is worth knowing.
        if pair.becomes_unknown() && pair.marks() == Marks::CONCEALED {
            if pair.before.is_some() {
                self.page.push("(sensitive value)");
                self.arrow();
            }
            self.page.push("(known after apply)");
            return forced;
        }
        if pair.is_secret() {
            let ephemeral = pair.marks().contains(Marks::EPHEMERAL);
            self.page.push(if ephemeral { "(ephemeral value)" } else { "(sensitive value)" });
            return forced;
        }
        let Some(shown) = pair.after.or(pair.before) else { return forced };
        if let (Some(before), Edit::Change) = (pair.before, edit)
            && !is_comparable(before, shown)
        {
            self.unfinished(pair.removal(), Edit::Remove, &spot.unforced());
            self.arrow();
            return self.unfinished(pair.addition(), Edit::Add, spot);
        }
        match shown.kind() {
            Kind::Unknown(_) => self.page.push("(known after apply)"),
            Kind::Null(_) => self.page.paint(Ink::Faint, "null"),
            Kind::Bool(value) => self.page.push(if *value { "true" } else { "false" }),
            Kind::Number(number) => self.page.show(number),
            Kind::String(_) => return self.string(pair, edit, spot, forced),
            Kind::List(_) | Kind::Set(_) | Kind::Tuple(_) => {
                return self.sequence(pair, edit, spot) && forced;
            }
            Kind::Map(_) | Kind::Object(_) => return self.table(pair, edit, spot) && forced,
        }
        forced
    }

    fn arrow(&mut self) {
        self.page.paint(Ink::Yellow, " -> ");
    }

    fn forces_replacement(&mut self, forced: bool) {
        if forced {
            self.page.paint(Ink::Red, " # forces replacement");
        }
    }

    fn hidden(&mut self, level: usize, count: usize, noun: &str) {
        if count > 0 {
            self.line(level, Edit::Keep);
            let plural = if count == 1 { "" } else { "s" };
            self.page.inked(Ink::Faint, |page| {
                page.show(format_args!("# ({count} unchanged {noun}{plural} hidden)"));
            });
        }
    }

    fn warn_of_sensitivity(&mut self, pair: Pair<'_>, level: usize, noun: &str) {
        let (Some(before), Some(after)) = (pair.before, pair.after) else { return };
        let (first, second) = match [before, after].map(|v| v.marks().contains(Marks::SENSITIVE)) {
            [false, true] => (
                "will be marked as sensitive and will not",
                "display in UI output after applying this change.",
            ),
            [true, false] => {
                ("will no longer be marked as sensitive", "after applying this change.")
            }
            _ => return,
        };
        let unchanged = if before == after { " The value is unchanged." } else { "" };
        let indent = " ".repeat(level * 4 + 2);
        self.page.show(format_args!("\n{indent}# "));
        self.page.paint(Ink::Yellow, "Warning");
        self.page.show(format_args!(": this {noun} {first}\n{indent}# {second}{unchanged}"));
    }
}

/// Whether two values can be shown as one with edits inside, and not as `old -> new`.
fn is_comparable(before: &Value, after: &Value) -> bool {
    (before.as_str().is_some() && after.as_str().is_some())
        || (before.elements().is_some() && after.elements().is_some())
        || (before.fields().is_some() && after.fields().is_some())
}
