//! What every kind of block needs: taking a body apart, merging overrides and reading constants.

use wardian_syntax::{
    Attribute, Block, Body, Diagnostic, Diagnostics, Expr, Item, Sources, Span, is_identifier,
};
use wardian_value::{Str, Type, Value, convert};

use super::Repetition;
use crate::eval_constant;

/// The block whose contents go to the provider or module even if a meta-argument has their name.
pub(super) const ESCAPE: (&str, usize) = ("_", 0);

/// The arguments and nested blocks that the language itself defines for one kind of block.
pub struct Shape {
    pub attributes: &'static [&'static str],
    /// Each with its number of labels.
    pub blocks: &'static [(&'static str, usize)],
}

impl Shape {
    fn item(&self, name: &str) -> Option<Item> {
        if self.attributes.contains(&name) {
            return Some(Item::Attribute);
        }
        let (_, labels) = self.blocks.iter().find(|(kind, _)| *kind == name)?;
        Some(Item::Block { labels: *labels })
    }
}

/// A block, and the blocks in override files that change it.
pub struct Declaration {
    pub block: Block,
    pub overrides: Vec<Block>,
}

impl From<Block> for Declaration {
    fn from(block: Block) -> Self {
        Self { block, overrides: Vec::new() }
    }
}

/// An item's layer is 0 in the original block, and counts up through the overrides.
type Layer = usize;

/// A declaration taken apart by a [`Shape`].
pub struct Parts {
    pub span: Span,
    /// What the shape does not name.
    pub rest: Body,
    attributes: Vec<(Layer, Attribute)>,
    blocks: Vec<(Layer, Block)>,
}

impl Parts {
    fn layered_attribute(&self, name: &str) -> Option<&(Layer, Attribute)> {
        self.attributes.iter().rfind(|(_, attribute)| attribute.name == name)
    }

    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.layered_attribute(name).map(|(_, attribute)| attribute)
    }

    pub fn expr(&self, name: &str) -> Option<&Expr> {
        self.attribute(name).map(|attribute| &attribute.expr)
    }

    /// The blocks of this kind in the last layer that has any.
    pub fn blocks(&self, kind: &str) -> impl Iterator<Item = &Block> {
        let last = self.blocks.iter().rfind(|(_, block)| block.kind == kind).map(|(at, _)| *at);
        let wanted = move |at: Layer, block: &Block| Some(at) == last && block.kind == kind;
        self.blocks.iter().filter(move |(at, block)| wanted(*at, block)).map(|(_, block)| block)
    }

    pub fn into_blocks(self) -> impl Iterator<Item = Block> {
        self.blocks.into_iter().map(|(_, block)| block)
    }

    /// Where an override file sets an argument or block of this name.
    fn overridden_at(&self, name: &str) -> Option<Span> {
        let attributes = self.attributes.iter().map(|(at, item)| (at, &item.name, item.name_span));
        let blocks = self.blocks.iter().map(|(at, item)| (at, &item.kind, item.span));
        attributes.chain(blocks).find(|(at, own, _)| **at > 0 && *own == name).map(|item| item.2)
    }
}

/// Gathers a module's errors. Its methods report a fault and carry on, so that one run shows all.
pub struct Decoder<'a> {
    pub sources: &'a Sources,
    pub diagnostics: Diagnostics,
    pub unsupported: Vec<Diagnostic>,
}

impl<'a> Decoder<'a> {
    pub fn new(sources: &'a Sources) -> Self {
        Self { sources, diagnostics: Diagnostics::default(), unsupported: Vec::new() }
    }

    pub fn error(&mut self, span: Span, summary: impl Into<String>, detail: impl Into<String>) {
        self.diagnostics.push(Diagnostic::error(summary, detail).at(span));
    }

    pub fn warn(&mut self, span: Span, summary: impl Into<String>, detail: impl Into<String>) {
        self.diagnostics.push(Diagnostic::warning(summary, detail).at(span));
    }

    pub fn unsupported(&mut self, span: Span, feature: &str, advice: &str) {
        let detail = format!("Wardian does not run {feature}. {advice}");
        self.unsupported.push(Diagnostic::error("Unsupported feature", detail).at(span));
    }

    pub fn report<T>(&mut self, result: Result<T, Diagnostics>) -> Option<T> {
        result.map_err(|diagnostics| self.diagnostics.extend(diagnostics)).ok()
    }

    pub fn duplicate(&mut self, kind: &str, name: &str, span: Span, first: Span) {
        let file = self.sources.name(first.file);
        let line = self.sources.position(first.file, first.start).line;
        let detail = format!("{name} is already declared at {file}:{line}. Keep only one of them.");
        self.error(span, format!("Duplicate {kind}"), detail);
    }

    /// Takes apart a block whose other contents belong to a provider, a module or a backend.
    pub fn open(&mut self, declaration: &Declaration, shape: &Shape) -> Parts {
        let Declaration { block, overrides } = declaration;
        let mut parts = self.open_body(&block.body, block.span, shape);
        for (index, block) in overrides.iter().enumerate() {
            let Parts { rest, attributes, blocks, .. } =
                self.open_body(&block.body, block.span, shape);
            parts.rest = parts.rest.overridden_by(rest);
            parts.attributes.extend(attributes.into_iter().map(|(_, item)| (index + 1, item)));
            parts.blocks.extend(blocks.into_iter().map(|(_, item)| (index + 1, item)));
        }
        parts
    }

    fn open_body(&mut self, body: &Body, span: Span, shape: &Shape) -> Parts {
        let content = body.split(&|name| shape.item(name), &mut self.diagnostics);
        let mut parts = Parts {
            span,
            rest: content.rest,
            attributes: content.attributes.into_iter().map(|item| (0, item)).collect(),
            blocks: content.blocks.into_iter().map(|item| (0, item)).collect(),
        };
        if let Some(escape) = self.single_block(&parts, ESCAPE.0) {
            parts.rest = parts.rest.joined_with(&escape.block.body, &mut self.diagnostics);
        }
        parts
    }

    /// Takes apart a block that may hold only what `shape` names.
    pub fn closed(&mut self, declaration: &Declaration, shape: &Shape) -> Parts {
        let parts = self.open(declaration, shape);
        self.reject_rest(&parts, shape);
        parts
    }

    /// As [`Self::closed`], for a body that nothing overrides.
    pub fn closed_body(&mut self, body: &Body, span: Span, shape: &Shape) -> Parts {
        let parts = self.open_body(body, span, shape);
        self.reject_rest(&parts, shape);
        parts
    }

    fn reject_rest(&mut self, parts: &Parts, shape: &Shape) {
        let blocks = shape.blocks.iter().map(|(kind, _)| kind);
        let known: Vec<&str> = shape.attributes.iter().chain(blocks).copied().collect();
        parts.rest.reject_all(&known, &mut self.diagnostics);
    }

    /// A nested block that may appear once, and that overrides change one argument at a time.
    pub fn single_block(&mut self, parts: &Parts, kind: &str) -> Option<Declaration> {
        let mut blocks = parts.blocks.iter().filter(|(_, block)| block.kind == kind);
        let mut previous = blocks.next()?;
        let mut declaration = Declaration::from(previous.1.clone());
        for next @ (layer, block) in blocks {
            if *layer == previous.0 {
                let name = format!("A {kind} block");
                self.duplicate(&format!("{kind} block"), &name, block.span, previous.1.span);
            } else {
                declaration.overrides.push(block.clone());
                previous = next;
            }
        }
        Some(declaration)
    }

    pub fn refuse_override(&mut self, parts: &Parts, name: &str) {
        if let Some(span) = parts.overridden_at(name) {
            let detail = format!("An override file cannot set {name}. Edit the original block.");
            self.error(span, "Unsupported override", detail);
        }
    }

    /// Refuses names that the language keeps for itself in this kind of block.
    pub fn refuse_reserved(&mut self, parts: &Parts, names: &[&str]) {
        for name in names {
            let attribute = parts.attribute(name).map(|attribute| attribute.name_span);
            for span in attribute.into_iter().chain(parts.blocks(name).map(|block| block.span)) {
                let detail = format!(
                    "The language reserves {name:?} here. To pass it on as an ordinary setting, \
                     put it inside a block named \"_\"."
                );
                self.error(span, "Reserved name", detail);
            }
        }
    }

    pub fn required<'p>(&mut self, parts: &'p Parts, name: &str) -> Option<&'p Expr> {
        let expr = parts.expr(name);
        if expr.is_none() {
            let detail = format!("The argument {name:?} is required, but is not set.");
            self.error(parts.span, "Missing required argument", detail);
        }
        expr
    }

    fn constant(&mut self, expr: &Expr, name: &str, ty: &Type) -> Option<Value> {
        let value = self.report(eval_constant(expr))?;
        let converted = convert(&value, ty).ok().filter(|value| !value.is_null());
        if converted.is_none() {
            self.error(expr.span(), "Unsuitable value", format!("{name} must be a {ty}."));
        }
        converted
    }

    pub fn string(&mut self, expr: &Expr, name: &str) -> Option<String> {
        self.constant(expr, name, &Type::String)?.as_str().map(str::to_owned)
    }

    pub fn text(&mut self, parts: &Parts, name: &str) -> Option<String> {
        self.string(parts.expr(name)?, name)
    }

    pub fn flag(&mut self, parts: &Parts, name: &str) -> Option<bool> {
        self.constant(parts.expr(name)?, name, &Type::Bool)?.as_bool()
    }

    pub fn list(&mut self, parts: &Parts, name: &str) -> Vec<Expr> {
        let Some(expr) = parts.expr(name) else { return Vec::new() };
        expr.as_list().unwrap_or_else(|| {
            let detail = format!("{name} must be a list written out in brackets, as in [a.b].");
            self.error(expr.span(), "Invalid expression", detail);
            Vec::new()
        })
    }

    pub fn check_name(&mut self, name: &Str, kind: &str, span: Span) {
        if !is_identifier(name) {
            let detail = format!(
                "{name:?} is not a name. A name starts with a letter or an underscore, and has \
                 only letters, digits, underscores and dashes."
            );
            self.error(span, format!("Invalid {kind} name"), detail);
        }
    }

    /// `count`, `for_each`, or `enabled` in the `lifecycle` block.
    pub fn repetition(&mut self, parts: &Parts, lifecycle: Option<&Parts>) -> Repetition {
        let enabled = lifecycle.and_then(|lifecycle| lifecycle.layered_attribute("enabled"));
        let given =
            [parts.layered_attribute("count"), parts.layered_attribute("for_each"), enabled];
        let mut given = given.into_iter().flatten();
        let Some((layer, first)) = given.next() else { return Repetition::Single };
        // An override cannot unset an argument, so the stock clients let the first kind win there.
        for (_, other) in given.filter(|(own, other)| own == layer || other.name == "enabled") {
            self.error(
                other.name_span,
                format!("Invalid combination of {:?} and {:?}", first.name, other.name),
                "Each of them decides how many instances there are. Keep only one.",
            );
        }
        let expr = first.expr.clone();
        match first.name.as_str() {
            "count" => Repetition::Count(expr),
            "for_each" => Repetition::ForEach(expr),
            _ => Repetition::Enabled(expr),
        }
    }
}
