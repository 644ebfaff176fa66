use std::borrow::Cow;

use wardian_provider::{Attribute, Block as Schema, Field, NestedBlock, Nesting};
use wardian_syntax::{Block, Body, Diagnostic, Diagnostics, Item, Span, suggest};
use wardian_value::{Fields, Type, Value};

use super::{Argument, Blocks, Dynamic, Entry, Slot, Template};

impl Template {
    pub fn compile(body: &Body, span: Span, schema: &Schema, found: &mut Diagnostics) -> Self {
        let mut template = Self::compile_partial(body, span, schema, found);
        for name in std::mem::take(&mut template.missing) {
            let detail = format!("The argument {name:?} is required, but is not set.");
            found.push(Diagnostic::error("Missing required argument", detail).at(span));
        }
        template
    }

    /// Leaves required arguments that are not set in [`missing`](Self::missing).
    pub fn compile_partial(
        body: &Body,
        span: Span,
        schema: &Schema,
        found: &mut Diagnostics,
    ) -> Self {
        let fields = schema.fields();
        let content = body.split(&|name| item(fields, name), found);
        let is_settable =
            |field: &Field| field.as_attribute().is_none_or(|it| it.required || it.optional);
        let known: Vec<_> = fields
            .iter()
            .filter(|(_, it)| is_settable(it))
            .map(|(name, _)| name.as_str())
            .collect();
        content.rest.reject_all(&known, found);

        let mut template = Self { span: Some(span), ..Self::empty(schema) };
        for given in content.attributes {
            let Some(at) = fields.position(&given.name) else { continue };
            let Some(attribute) = fields.values()[at].as_attribute() else { continue };
            template.missing.retain(|name| *name != given.name);
            template.slots[at] = Slot::Argument(Argument {
                expr: given.expr,
                ty: attribute.ty.clone(),
                nested: attribute.nested.clone(),
                required: attribute.required,
                read_only: !attribute.required && !attribute.optional,
                write_only: attribute.write_only,
            });
        }
        for block in &content.blocks {
            let added = template.add_block(block, fields, found);
            found.extend(added.err());
        }
        template
    }

    /// A body with nothing in it.
    pub fn empty(schema: &Schema) -> Self {
        let fields = schema.fields();
        let slot = |field: &Field| match field {
            Field::Attribute(attribute) => Slot::Unset(Value::null(attribute.ty.clone())),
            Field::Block(nested) => Slot::Blocks(Blocks::none(nested, field.ty())),
        };
        let required =
            fields.iter().filter(|(_, it)| it.as_attribute().is_some_and(|it| it.required));
        Self {
            span: None,
            keys: fields.keys().clone(),
            slots: fields.values().iter().map(slot).collect(),
            missing: required.map(|(name, _)| name.clone()).collect(),
        }
    }

    fn add_block(
        &mut self,
        block: &Block,
        fields: &Fields<Field>,
        found: &mut Diagnostics,
    ) -> Result<(), Diagnostic> {
        let is_dynamic = block.kind == "dynamic" && fields.get("dynamic").is_none();
        let name = block.labels.first().filter(|_| is_dynamic).unwrap_or(&block.kind);
        let nested =
            fields.position(name).and_then(|at| Some((at, as_blocks(&fields.values()[at])?)));
        let Some((at, nested)) = nested else {
            let hint = suggest(
                name,
                fields.keys().iter().map(|key| key.as_str()).filter(|key| key != name),
            );
            let detail = format!("Blocks of type {name:?} are not expected here.{hint}");
            return Err(Diagnostic::error("Unsupported block type", detail).at(block.span));
        };
        let entry = if is_dynamic {
            dynamic_entry(block, name, &nested, found)?
        } else {
            let body = Self::compile(&block.body, block.span, &nested.block, found);
            Entry { label: block.labels.first().cloned(), dynamic: None, body }
        };
        self.missing.retain(|missing| missing != name);
        if let Slot::Unset(null) = &self.slots[at] {
            // With no blocks the attribute is unset. An empty list would delete what is there.
            let none = Blocks::none(&nested, fields.values()[at].ty());
            self.slots[at] = Slot::Blocks(Blocks { empty: null.clone(), ..none });
        }
        let Slot::Blocks(blocks) = &mut self.slots[at] else {
            let detail = format!("{name:?} is set as an argument and as blocks. Keep one form.");
            return Err(Diagnostic::error("Conflicting definitions", detail).at(block.span));
        };
        blocks.entries.push(entry);
        Ok(())
    }
}

impl Blocks {
    fn none(nested: &NestedBlock, ty: Type) -> Self {
        let element = nested.block.ty().clone();
        Self {
            nesting: nested.nesting,
            empty: nested.absent(),
            ty,
            element,
            min_items: nested.min_items,
            max_items: nested.max_items,
            entries: Vec::new(),
        }
    }
}

fn item(fields: &Fields<Field>, name: &str) -> Option<Item> {
    Some(match fields.get(name) {
        None if name == "dynamic" => Item::Block { labels: 1 },
        None => return None,
        Some(Field::Block(nested)) => {
            Item::Block { labels: usize::from(nested.nesting == Nesting::Map) }
        }
        Some(field) if as_blocks(field).is_some() => Item::Either,
        Some(_) => Item::Attribute,
    })
}

/// A nested block, or an attribute that old providers let users write as blocks.
fn as_blocks(field: &Field) -> Option<Cow<'_, NestedBlock>> {
    let attribute = match field {
        Field::Block(nested) => return Some(Cow::Borrowed(nested)),
        Field::Attribute(attribute) => attribute,
    };
    let (nesting, element) = match &attribute.ty {
        _ if attribute.nested.is_some() => return None,
        Type::List(element) => (Nesting::List, element),
        Type::Set(element) => (Nesting::Set, element),
        _ => return None,
    };
    let optional = |ty: &Type| Field::Attribute(Attribute::optional(ty.clone()));
    let block =
        Schema::new(element.attributes()?.iter().map(|(name, ty)| (name.clone(), optional(ty))));
    Some(Cow::Owned(NestedBlock { nesting, block, min_items: 0, max_items: 0 }))
}

fn dynamic_entry(
    block: &Block,
    name: &str,
    nested: &NestedBlock,
    found: &mut Diagnostics,
) -> Result<Entry, Diagnostic> {
    let invalid = |detail: &str| Diagnostic::error("Invalid dynamic block", detail).at(block.span);
    let is_labelled = nested.nesting == Nesting::Map;
    let shape = |item: &str| match item {
        "for_each" | "iterator" => Some(Item::Attribute),
        "labels" if is_labelled => Some(Item::Attribute),
        "content" => Some(Item::Block { labels: 0 }),
        _ => None,
    };
    let content = block.body.split(&shape, found);
    content.rest.reject_all(&["for_each", "iterator", "content"], found);
    let argument =
        |name: &str| content.attributes.iter().find(|it| it.name == name).map(|it| &it.expr);

    let for_each =
        argument("for_each").ok_or_else(|| invalid("It needs a for_each argument."))?.clone();
    let iterator = match argument("iterator").map(wardian_syntax::Expr::as_traversal) {
        None => name.into(),
        Some(Some(traversal)) if traversal.steps.is_empty() => traversal.root,
        Some(_) => return Err(invalid("Its iterator must be a single name.")),
    };
    let label = match argument("labels").and_then(wardian_syntax::Expr::as_list).as_deref() {
        _ if !is_labelled => None,
        Some([label]) => Some(label.clone()),
        _ => return Err(invalid("It needs a labels argument that lists one label.")),
    };
    let [inner] = &content.blocks[..] else {
        return Err(invalid("It needs exactly one content block."));
    };
    let body = Template::compile(&inner.body, inner.span, &nested.block, found);
    Ok(Entry { label: None, dynamic: Some(Dynamic { for_each, iterator, label }), body })
}
