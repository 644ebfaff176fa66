use wardian_lang::{Scope, eval_constant, eval_with};
use wardian_provider::{Block as Schema, Nesting, map_elements};
use wardian_syntax::{Diagnostic, Diagnostics, Expr, Span};
use wardian_value::{Fields, Kind, MAX_DEPTH, Marks, Str, Type, Value, convert};

use super::{Argument, Blocks, Dynamic, Slot, Template};
use crate::size::check_written;

/// The most blocks that `dynamic` may make for one object, at all depths together.
const MAX_DYNAMIC_BLOCKS: usize = 100_000;

struct Evaluation<'e> {
    /// Absent where only constants are allowed.
    scope: Option<&'e dyn Scope>,
    iterators: Vec<(Str, Value)>,
    /// Whether the object will be stored, so that only write-only arguments may be ephemeral.
    is_stored: bool,
    dynamic_blocks: usize,
    errors: Diagnostics,
}

impl Template {
    /// An object of the schema's type, with marks. All errors are reported together.
    pub fn evaluate(&self, scope: &dyn Scope, is_stored: bool) -> Result<Value, Diagnostics> {
        self.evaluate_in(Some(scope), is_stored)
    }

    /// For a body that may have no references or calls.
    pub fn constant(&self) -> Result<Value, Diagnostics> {
        self.evaluate_in(None, false)
    }

    fn evaluate_in(
        &self,
        scope: Option<&dyn Scope>,
        is_stored: bool,
    ) -> Result<Value, Diagnostics> {
        let (iterators, errors) = (Vec::new(), Diagnostics::default());
        let mut evaluation = Evaluation { scope, iterators, is_stored, dynamic_blocks: 0, errors };
        let value = evaluation.body(self);
        if evaluation.errors.is_empty() { Ok(value) } else { Err(evaluation.errors) }
    }

    fn object(&self, mut value: impl FnMut(&Str, &Slot) -> Value) -> Value {
        let values = self.keys.iter().zip(&self.slots).map(|(name, slot)| value(name, slot));
        Value::object(Fields::with_keys(self.keys.clone(), values.collect()))
    }
}

impl Blocks {
    fn collect(&self, blocks: Vec<(Option<Str>, Value)>) -> Value {
        if blocks.is_empty() {
            return self.empty.clone();
        }
        let element = self.element.clone();
        let is_mixed = self.ty == Type::Dynamic;
        if self.nesting == Nesting::Map {
            let fields = blocks.into_iter().filter_map(|(label, it)| Some((label?, it))).collect();
            return if is_mixed { Value::object(fields) } else { Value::map(element, fields) };
        }
        let mut values = blocks.into_iter().map(|(_, value)| value);
        match self.nesting {
            Nesting::List if is_mixed => Value::tuple(values.collect()),
            Nesting::List => Value::list(element, values.collect()),
            Nesting::Set => Value::set(element, values.collect()),
            _ => values.next().unwrap_or_else(|| self.empty.clone()),
        }
    }
}

impl Evaluation<'_> {
    fn fail<T>(&mut self, summary: &str, detail: String, span: Option<Span>) -> Option<T> {
        self.errors.push(Diagnostic::error(summary, detail).at_opt(span));
        None
    }

    fn eval(&mut self, expr: &Expr) -> Option<Value> {
        let value = match self.scope {
            Some(scope) => eval_with(expr, scope, &self.iterators),
            None => eval_constant(expr),
        };
        value.map_err(|all| self.errors.extend(all)).ok()
    }

    fn body(&mut self, template: &Template) -> Value {
        template.object(|name, slot| match slot {
            Slot::Unset(null) => null.clone(),
            Slot::Argument(argument) => {
                self.argument(name, argument).unwrap_or_else(|| Value::unknown(argument.ty.clone()))
            }
            Slot::Blocks(blocks) => self
                .blocks(name, blocks, template.span)
                .unwrap_or_else(|| Value::unknown(blocks.ty.clone())),
        })
    }

    fn argument(&mut self, name: &str, argument: &Argument) -> Option<Value> {
        let span = Some(argument.expr.span());
        let mut value = self.eval(&argument.expr)?;
        check_written(&value, argument.expr.span()).map_err(|it| self.errors.push(it)).ok()?;
        if let Some(nested) = &argument.nested {
            value = match complete(&value, nested.nesting, &nested.block) {
                Ok(value) => value,
                Err(detail) => return self.fail("Incorrect attribute value type", detail, span),
            };
        }
        let value = match convert(&value, &argument.ty) {
            Ok(value) => value,
            Err(error) => {
                let detail = format!("Inappropriate value for attribute {name:?}: {error}.");
                return self.fail("Incorrect attribute value type", detail, span);
            }
        };
        if value.depth() > MAX_DEPTH {
            let detail =
                format!("The value of {name:?} is nested more than {MAX_DEPTH} levels deep.");
            return self.fail("Value too deep", detail, span);
        }
        if argument.read_only && value.is_never_null() {
            let detail = format!("The provider decides {name:?}. Remove this argument.");
            return self.fail("Read-only attribute", detail, span);
        }
        if argument.required && value.is_null() {
            let detail = format!("The argument {name:?} is required, so it cannot be null.");
            return self.fail("Missing required argument", detail, span);
        }
        let is_ephemeral = |value: &Value| value.deep_marks().contains(Marks::EPHEMERAL);
        if self.is_stored && !argument.write_only && is_ephemeral(&value) {
            let without_write_only = |nested: &wardian_provider::NestedType| match nested.nesting {
                Nesting::Single | Nesting::Group => nested.block.without_write_only(&value),
                _ => map_elements(&value, |_, item| nested.block.without_write_only(item)),
            };
            if argument.nested.as_ref().is_none_or(|it| is_ephemeral(&without_write_only(it))) {
                let detail =
                    format!("{name:?} is kept in the state, so its value cannot be ephemeral.");
                return self.fail("Invalid use of an ephemeral value", detail, span);
            }
        }
        Some(value)
    }

    fn blocks(&mut self, name: &str, blocks: &Blocks, parent: Option<Span>) -> Option<Value> {
        if blocks.entries.is_empty() && blocks.min_items == 0 {
            return Some(blocks.empty.clone());
        }
        let mut values = Vec::new();
        let mut is_known = true;
        for entry in &blocks.entries {
            match &entry.dynamic {
                None => values.push((entry.label.clone(), self.body(&entry.body))),
                Some(dynamic) => is_known &= self.expand(dynamic, &entry.body, &mut values)?,
            }
        }
        if !is_known {
            return Some(Value::unknown(blocks.ty.clone()));
        }
        let (count, min) = (values.len() as u64, blocks.min_items);
        let max = match blocks.nesting {
            Nesting::Single | Nesting::Group => 1,
            _ => blocks.max_items,
        };
        let last = blocks.entries.last().and_then(|entry| entry.body.span);
        if count < min {
            let detail = format!("At least {min} {name:?} blocks are required.");
            return self.fail(&format!("Insufficient {name} blocks"), detail, parent);
        }
        if max > 0 && count > max {
            let detail = format!("No more than {max} {name:?} blocks are allowed.");
            return self.fail(&format!("Too many {name} blocks"), detail, last);
        }
        let value = blocks.collect(values);
        if blocks.nesting == Nesting::Map
            && value.fields().is_some_and(|it| (it.len() as u64) < count)
        {
            let detail = format!("Each {name:?} block needs a label of its own.");
            return self.fail(&format!("Duplicate {name} block"), detail, last);
        }
        Some(value)
    }

    /// Adds the blocks of one `dynamic`, and says whether they are known.
    fn expand(
        &mut self,
        dynamic: &Dynamic,
        body: &Template,
        values: &mut Vec<(Option<Str>, Value)>,
    ) -> Option<bool> {
        const INVALID: &str = "Invalid dynamic for_each value";
        let span = Some(dynamic.for_each.span());
        let collection = self.eval(&dynamic.for_each)?;
        let marks = collection.marks();
        let pairs: Vec<(Value, Value)> = match collection.kind() {
            Kind::Set(items) => items.iter().map(|item| (item.clone(), item.clone())).collect(),
            Kind::List(items) | Kind::Tuple(items) => {
                items.iter().enumerate().map(|(i, item)| (Value::number(i), item.clone())).collect()
            }
            Kind::Map(items) | Kind::Object(items) => {
                items.iter().map(|(key, item)| (Value::string(key.clone()), item.clone())).collect()
            }
            // The content is still evaluated once, to find its errors.
            Kind::Unknown(_) if !collection.ty().is_primitive() => {
                vec![(Value::dynamic(), Value::dynamic())]
            }
            Kind::Null(_) => {
                return self.fail(INVALID, "It is null. Use an empty collection.".into(), span);
            }
            _ => {
                return self.fail(
                    INVALID,
                    format!("A {} is not a collection.", collection.ty()),
                    span,
                );
            }
        };
        self.dynamic_blocks += pairs.len();
        if self.dynamic_blocks > MAX_DYNAMIC_BLOCKS {
            let detail =
                format!("One object may have at most {MAX_DYNAMIC_BLOCKS} dynamic blocks.");
            return self.fail("Too many dynamic blocks", detail, span);
        }
        if self.is_stored && marks.contains(Marks::EPHEMERAL) {
            return self.fail(
                INVALID,
                "The blocks are kept in the state, so it cannot be ephemeral.".into(),
                span,
            );
        }
        let errors = self.errors.len();
        for (key, value) in pairs {
            let iterator =
                Value::object([("key".into(), key), ("value".into(), value)].into_iter().collect());
            self.iterators.push((dynamic.iterator.clone(), iterator.marked(marks)));
            let label = dynamic.label.as_ref().and_then(|label| self.label(label));
            values.push((label, self.body(body).marked(marks)));
            self.iterators.pop();
            if self.errors.len() > errors {
                return None;
            }
        }
        let is_set = matches!(collection.kind(), Kind::Set(_));
        let labels_known =
            dynamic.label.is_none() || values.iter().all(|(label, _)| label.is_some());
        Some(
            labels_known
                && if is_set { collection.is_wholly_known() } else { collection.is_known() },
        )
    }

    fn label(&mut self, expr: &Expr) -> Option<Str> {
        match convert(&self.eval(expr)?, &Type::String) {
            Ok(label) if !label.is_null() && !label.marks().contains(Marks::SENSITIVE) => {
                label.as_str().map(Str::from)
            }
            _ => {
                let detail = "A label must be a string that is neither null nor sensitive.";
                self.fail("Invalid dynamic block label", detail.into(), Some(expr.span()))
            }
        }
    }
}

/// Gives each object of a nested attribute the attributes that it leaves out, as nulls.
fn complete(value: &Value, nesting: Nesting, schema: &Schema) -> Result<Value, String> {
    if !matches!(nesting, Nesting::Single | Nesting::Group) {
        let item = |item: &Value| complete(item, Nesting::Single, schema);
        let completed = match (value.elements(), value.fields()) {
            (Some(items), _) => Value::tuple(items.iter().map(item).collect::<Result<_, _>>()?),
            (_, Some(fields)) => Value::object(fields.try_map(|_, value| item(value))?),
            _ => return Ok(value.clone()),
        };
        return Ok(completed.marked(value.marks()));
    }
    let Some(given) = value.fields() else { return Ok(value.clone()) };
    let fields = schema.fields().try_map(|name, field| {
        let value = given.get(name).cloned().unwrap_or_else(|| Value::null(field.ty()));
        if value.is_null() && field.as_attribute().is_some_and(|it| it.required) {
            return Err(format!("The attribute {name:?} is required."));
        }
        field
            .nested()
            .map_or(Ok(value.clone()), |(nesting, inner)| complete(&value, nesting, inner))
    })?;
    Ok(Value::object(fields).marked(value.marks()))
}
