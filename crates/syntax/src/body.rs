//! The contents of a file or a block, read the same way whatever syntax they came from.

use std::collections::HashSet;
use std::sync::Arc;

use wardian_value::Str;

use crate::{Diagnostic, Diagnostics, Expr, ExprKind, Span, suggest};

#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: Str,
    pub name_span: Span,
    pub expr: Expr,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub kind: Str,
    pub labels: Vec<Str>,
    /// The header: the block's type and labels.
    pub span: Span,
    pub body: Body,
}

/// What a name means in a body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item {
    Attribute,
    Block {
        labels: usize,
    },
    /// An attribute that is a list or set of objects, which native syntax may also write as blocks.
    Either,
}

/// The result of [`Body::split`], in the order written.
#[derive(Clone, Debug)]
pub struct Content {
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<Block>,
    pub rest: Body,
}

/// Arguments and blocks. Clones share them.
#[derive(Clone, Debug)]
pub struct Body {
    span: Span,
    entries: Arc<[Entry]>,
    /// Bodies without overrides of their own, each taking precedence over those before it.
    overrides: Option<Arc<[Body]>>,
}

#[derive(Clone, Debug)]
pub(crate) enum Entry {
    Attribute(Attribute),
    Block(Block),
    /// A member of a JSON object: an argument, or any number of blocks.
    Property(Attribute),
}

impl Entry {
    fn name(&self) -> &Str {
        match self {
            Self::Attribute(attribute) | Self::Property(attribute) => &attribute.name,
            Self::Block(block) => &block.kind,
        }
    }
}

impl Body {
    pub fn empty(span: Span) -> Self {
        Self { span, entries: Arc::default(), overrides: None }
    }

    pub(crate) fn new(entries: Vec<Entry>, span: Span) -> Self {
        if entries.is_empty() {
            Self::empty(span)
        } else {
            Self { span, entries: entries.into(), overrides: None }
        }
    }

    pub(crate) fn from_json(value: &Expr, diagnostics: &mut Diagnostics) -> Self {
        let entries =
            properties(value, diagnostics).into_iter().filter(|property| property.name != "//");
        let span = value.span();
        Self::new(entries.map(Entry::Property).collect(), Span { end: span.start + 1, ..span })
    }

    /// The opening brace, or the start of the file: the place to report something missing.
    pub fn span(&self) -> Span {
        self.span
    }

    pub fn is_empty(&self) -> bool {
        self.all_entries().next().is_none()
    }

    /// This body as an override file changes it. An argument of `other` replaces the one of the same
    /// name, and its blocks replace all those of their type. `dynamic "x"` counts as type `x`.
    pub fn overridden_by(&self, other: Body) -> Body {
        let first = Body { overrides: None, ..other.clone() };
        let layers = self.overrides().iter().chain([&first]).chain(other.overrides());
        Body { overrides: Some(layers.cloned().collect()), ..self.clone() }
    }

    /// This body with what `other` holds written at its end. Overrides of `other` are left out.
    pub fn joined_with(&self, other: &Body, diagnostics: &mut Diagnostics) -> Body {
        let mut entries = [&*self.entries, &*other.entries].concat();
        drop_repeated_arguments(&mut entries, diagnostics);
        Body { entries: entries.into(), ..self.clone() }
    }

    fn overrides(&self) -> &[Body] {
        self.overrides.as_deref().unwrap_or_default()
    }

    pub(crate) fn all_entries(&self) -> impl Iterator<Item = &Entry> {
        std::iter::once(self).chain(self.overrides()).flat_map(|layer| layer.entries.iter())
    }

    /// Takes out what `shape` names. All else goes to `rest`, as does an argument where `shape` wants
    /// a block, and the other way round.
    pub fn split(
        &self,
        shape: &dyn Fn(&str) -> Option<Item>,
        diagnostics: &mut Diagnostics,
    ) -> Content {
        let mut content = self.split_own(shape, diagnostics);
        let mut rests = Vec::new();
        for layer in self.overrides() {
            let Content { attributes, blocks, rest } = layer.split_own(shape, diagnostics);
            let replaced: HashSet<_> =
                attributes.iter().map(|it| &it.name).chain(blocks.iter().map(type_of)).collect();
            content.attributes.retain(|attribute| !replaced.contains(&attribute.name));
            content.blocks.retain(|block| !replaced.contains(type_of(block)));
            content.attributes.extend(attributes);
            content.blocks.extend(blocks);
            rests.push(rest);
        }
        content.rest.overrides = (!rests.is_empty()).then(|| rests.into());
        content
    }

    fn split_own(
        &self,
        shape: &dyn Fn(&str) -> Option<Item>,
        diagnostics: &mut Diagnostics,
    ) -> Content {
        let (mut attributes, mut blocks, mut rest) =
            (Vec::<Attribute>::new(), Vec::new(), Vec::new());
        // Native syntax has had its repeated arguments removed by the parser.
        let mut json_names = None::<HashSet<_>>;
        for entry in self.entries.iter() {
            match (entry, shape(entry.name())) {
                (Entry::Attribute(attribute), Some(Item::Attribute | Item::Either)) => {
                    attributes.push(attribute.clone());
                }
                (Entry::Block(block), Some(Item::Block { labels })) => {
                    take(block, labels, &mut blocks, diagnostics)
                }
                (Entry::Block(block), Some(Item::Either)) => {
                    take(block, 0, &mut blocks, diagnostics)
                }
                (Entry::Property(property), Some(Item::Attribute | Item::Either)) => {
                    if json_names.get_or_insert_default().insert(&property.name) {
                        attributes.push(property.clone());
                    } else {
                        diagnostics.push(duplicate(&property.name, property.name_span));
                    }
                }
                (Entry::Property(property), Some(Item::Block { labels })) => {
                    unpack(&property.name, property, &[], labels, &mut blocks, diagnostics);
                }
                _ => rest.push(entry.clone()),
            }
        }
        blocks.retain(|block| {
            let name = type_of(block);
            let clashes =
                attributes.iter().any(|it| it.name == *name) && shape(name) == Some(Item::Either);
            if clashes {
                let detail = format!(
                    "{name:?} is already set as an argument. Use that or blocks, but not both."
                );
                diagnostics
                    .push(Diagnostic::error("Unsupported block type", detail).at(block.span));
            }
            !clashes
        });
        Content { attributes, blocks, rest: Body::new(rest, self.span) }
    }

    /// Reports everything in this body as unexpected. `known` holds the names that would be right.
    pub fn reject_all(&self, known: &[&str], diagnostics: &mut Diagnostics) {
        for entry in self.all_entries() {
            let name = entry.name();
            let (summary, what, span, other_form) = match entry {
                Entry::Attribute(attribute) => {
                    let advice = " If it is meant as a block, remove the \"=\".";
                    ("Unsupported argument", "An argument named", attribute.name_span, advice)
                }
                Entry::Block(block) => {
                    let advice = " If it is meant as an argument, put \"=\" before its value.";
                    ("Unsupported block type", "A block of type", block.span, advice)
                }
                Entry::Property(property) => {
                    ("Unsupported argument", "An argument or block named", property.name_span, "")
                }
            };
            let is_known = known.contains(&name.as_str());
            let hint =
                if is_known { other_form.to_owned() } else { suggest(name, known.iter().copied()) };
            let detail = format!("{what} {name:?} is not expected here.{hint}");
            diagnostics.push(Diagnostic::error(summary, detail).at(span));
        }
    }

    /// The arguments of a body that may have any names but no blocks, such as `locals`.
    pub fn attributes(&self, diagnostics: &mut Diagnostics) -> Vec<Attribute> {
        let content = self.split(&|_| Some(Item::Attribute), diagnostics);
        for entry in content.rest.all_entries() {
            if let Entry::Block(Block { kind, span, .. }) = entry {
                let detail = format!(
                    "Only arguments are allowed here. To set {kind:?}, put \"=\" before its value."
                );
                diagnostics.push(
                    Diagnostic::error(format!("Unexpected {kind:?} block"), detail).at(*span),
                );
            }
        }
        content.attributes
    }
}

pub(crate) fn drop_repeated_arguments(entries: &mut Vec<Entry>, errors: &mut Diagnostics) {
    fn argument(entry: &Entry) -> Option<(&Str, Span)> {
        match entry {
            Entry::Attribute(attribute) => Some((&attribute.name, attribute.name_span)),
            _ => None,
        }
    }
    // Nearly every body is small and free of repeats, and needs no table to show it.
    let names = || entries.iter().filter_map(argument).map(|(name, _)| name);
    if entries.len() <= 16
        && names().enumerate().all(|(at, name)| names().take(at).all(|earlier| earlier != name))
    {
        return;
    }
    let mut seen = HashSet::new();
    entries.retain(|entry| match argument(entry) {
        Some((name, span)) if !seen.insert(name.clone()) => {
            errors.push(duplicate(name, span));
            false
        }
        _ => true,
    });
}

fn duplicate(name: &str, span: Span) -> Diagnostic {
    let detail = format!("The argument {name:?} is already set. Remove one of the two.");
    Diagnostic::error("Attribute redefined", detail).at(span)
}

/// The type of the blocks that `block` stands for.
fn type_of(block: &Block) -> &Str {
    block.labels.first().filter(|_| block.kind == "dynamic").unwrap_or(&block.kind)
}

/// Accepts a native block that has the right number of labels.
fn take(block: &Block, labels: usize, blocks: &mut Vec<Block>, diagnostics: &mut Diagnostics) {
    let Block { kind, span, .. } = block;
    let given = block.labels.len();
    if given == labels {
        return blocks.push(block.clone());
    }
    let summary =
        format!("{} label for {kind}", if given < labels { "Missing" } else { "Extraneous" });
    let wanted = match labels {
        0 => "no labels".to_owned(),
        1 => "1 label".to_owned(),
        _ => format!("{labels} labels"),
    };
    let detail = format!("A {kind:?} block takes {wanted}, but this one has {given}.");
    diagnostics.push(Diagnostic::error(summary, detail).at(*span));
}

/// Reads blocks from JSON, where each label is one more level of object.
fn unpack(
    kind: &Str,
    property: &Attribute,
    labels: &[Str],
    wanted: usize,
    blocks: &mut Vec<Block>,
    diagnostics: &mut Diagnostics,
) {
    if labels.len() == wanted {
        for value in one_or_many(&property.expr) {
            let body = Body::from_json(value, diagnostics);
            blocks.push(Block {
                kind: kind.clone(),
                labels: labels.to_vec(),
                span: property.name_span,
                body,
            });
        }
        return;
    }
    let before = diagnostics.len();
    let labelled = properties(&property.expr, diagnostics);
    if labelled.is_empty() && diagnostics.len() == before {
        let detail = format!(
            "This needs at least one property, whose name is a label of the {kind:?} block."
        );
        diagnostics.push(Diagnostic::error("Missing block label", detail).at(property.expr.span()));
    }
    for inner in labelled {
        unpack(
            kind,
            &inner,
            &[labels, std::slice::from_ref(&inner.name)].concat(),
            wanted,
            blocks,
            diagnostics,
        );
    }
}

/// The elements of an array, nothing for null, or else the value alone.
fn one_or_many(value: &Expr) -> &[Expr] {
    match value.kind() {
        ExprKind::Tuple(elements) => elements,
        ExprKind::Literal(value) if value.is_null() => &[],
        _ => std::slice::from_ref(value),
    }
}

/// The members of a JSON object, or of all the objects in an array.
fn properties(value: &Expr, diagnostics: &mut Diagnostics) -> Vec<Attribute> {
    let mut found = Vec::new();
    for object in one_or_many(value) {
        let ExprKind::Object(members) = object.kind() else {
            let detail =
                "Blocks and their labels are written as a JSON object, or as an array of objects.";
            diagnostics
                .push(Diagnostic::error("Incorrect JSON value type", detail).at(object.span()));
            continue;
        };
        for (key, value) in members {
            if let ExprKind::JsonString(name) = key.kind() {
                found.push(Attribute {
                    name: name.text().clone(),
                    name_span: key.span(),
                    expr: value.clone(),
                });
            }
        }
    }
    found
}
