//! Objects, and the loops that build objects, tuples and text.

use wardian_syntax::{Expr, ExprKind, For, Loop, Span};
use wardian_value::{Kind, Marks, Str, Type, Value};

use super::access::Shape;
use super::{Binding, Context, Evaluator};

/// What is learnt about a result while its parts are evaluated.
#[derive(Clone, Copy)]
pub(super) struct Progress {
    pub known: bool,
    pub marks: Marks,
}

impl Progress {
    pub const START: Progress = Progress { known: true, marks: Marks::NONE };

    /// Takes note of a part that decides the result's form. `None` is one that failed.
    fn note(&mut self, part: Option<Value>) -> Option<Value> {
        self.marks |= part.as_ref().map_or(Marks::NONE, Value::marks);
        self.known &= part.as_ref().is_some_and(Value::is_known);
        part
    }

    fn finish(self, build: impl FnOnce() -> Value) -> Value {
        if self.known { build() } else { Value::dynamic() }.marked(self.marks)
    }
}

impl Evaluator<'_> {
    pub(super) fn object(&mut self, items: &[(Expr, Expr)]) -> Value {
        let mut progress = Progress::START;
        let mut entries = Vec::with_capacity(items.len());
        for (key, value) in items {
            if let ExprKind::Traversal(traversal) = key.kind() {
                let detail = || {
                    format!(
                        "For the value of {traversal}, put it in parentheses. For that text, quote it."
                    )
                };
                self.fail("Ambiguous attribute key", key.span(), detail);
                progress.known = false;
                continue;
            }
            let key = self.key(key, false, &mut progress);
            let value = self.value(value);
            entries.extend(key.map(|key| (key, value)));
        }
        // A repeated key overrides in native syntax, but is a mistake in JSON.
        if let Some((first, _)) =
            items.first().filter(|(key, _)| matches!(key.kind(), ExprKind::JsonString(_)))
        {
            self.sort_distinct(&mut entries, progress.marks, first.span(), "Remove one of them.");
        }
        progress.finish(|| Value::object(entries.into_iter().collect()))
    }

    /// In a loop, the type of an unknown key is checked only once the key is known.
    fn key(&mut self, expr: &Expr, in_loop: bool, progress: &mut Progress) -> Option<Str> {
        if let ExprKind::Name(name) = expr.kind() {
            return Some(name.clone());
        }
        let key = self.checked(|evaluator| evaluator.value(expr));
        let key = key.and_then(|key| {
            if in_loop && !key.is_known() {
                return Some(key);
            }
            self.require(&key, &Type::String, "Invalid object key", "The key", expr.span())
        });
        match progress.note(key)?.kind() {
            Kind::String(key) => Some(key.clone()),
            _ => None,
        }
    }

    /// Sorts entries by key, and reports a key that several have.
    fn sort_distinct(
        &mut self,
        entries: &mut [(Str, Value)],
        marks: Marks,
        span: Span,
        advice: &str,
    ) {
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        if let Some(pair) = entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            let secret = self.context.secret || marks.is_hidden();
            self.fail("Duplicate object key", span, || {
                let key = if secret { "same key".into() } else { format!("key {:?}", pair[0].0) };
                format!("Two items have the {key}. {advice}")
            });
        }
    }

    pub(super) fn comprehension(&mut self, each: &For) -> Value {
        let mut progress = Progress::START;
        let Some(collection) = self.iterable(&each.head, &mut progress) else {
            return progress.finish(Value::dynamic);
        };
        if let Some(filter) =
            each.filter.as_ref().filter(|_| Shape::of(&collection) != Shape::Dynamic)
        {
            // A filter that can never work is an error even when there is nothing to filter.
            let probe = |evaluator: &mut Self| evaluator.filter(filter);
            let outcome =
                self.checked(|it| it.bound(&each.head, Value::dynamic, Value::dynamic(), probe));
            if outcome.is_none() {
                return Value::dynamic();
            }
        }

        let (mut keys, mut values, mut weight) = (Vec::new(), Vec::new(), 0);
        self.repeat(&each.head, &collection, &mut |evaluator| {
            if let Some(filter) = &each.filter
                && progress.note(evaluator.filter(filter)).and_then(|keep| keep.as_bool())
                    != Some(true)
            {
                return;
            }
            if let Some(key) = &each.key {
                let Some(key) = evaluator.key(key, true, &mut progress) else { return };
                keys.push(key);
            }
            let value = evaluator.value(&each.value);
            weight += value.weight();
            evaluator.may_weigh(weight, each.value.span());
            values.push(value);
        });

        let Some(key) = &each.key else { return progress.finish(|| Value::tuple(values)) };
        let mut entries: Vec<_> = keys.into_iter().zip(values).collect();
        if each.groups {
            return progress.finish(|| grouped(entries));
        }
        let advice = "To gather the values that share a key, put \"...\" after the value.";
        self.sort_distinct(&mut entries, progress.marks, key.span(), advice);
        progress.finish(|| Value::object(entries.into_iter().collect()))
    }

    fn filter(&mut self, filter: &Expr) -> Option<Value> {
        let keep = self.value(filter);
        self.require(&keep, &Type::Bool, "Invalid 'for' condition", "The condition", filter.span())
    }

    /// The collection of a loop, if it is one. An unknown one has no elements yet.
    pub(super) fn iterable(&mut self, head: &Loop, progress: &mut Progress) -> Option<Value> {
        let collection = self.value(&head.collection);
        let span = head.collection.span();
        let usable = self.checked(|evaluator| {
            if collection.is_null() {
                let detail =
                    "A loop needs a collection, but this is null. Use an empty collection instead.";
                evaluator.fail("Iteration over null value", span, || detail.into());
            } else if Shape::of(&collection) == Shape::Primitive {
                let detail = || {
                    format!("A loop needs a collection, but this is a {}.", collection.type_ref())
                };
                evaluator.fail("Iteration over non-iterable value", span, detail);
            }
        });
        progress.note(usable.map(|()| collection))
    }

    /// Runs `body` for each element, with the loop's names bound.
    pub(super) fn repeat(
        &mut self,
        head: &Loop,
        collection: &Value,
        body: &mut dyn FnMut(&mut Self),
    ) {
        let elements = collection.children();
        self.may_step(elements.len(), head.collection.span());
        let errors_before = self.errors.len();
        self.inside(collection.marks(), |evaluator| {
            for (position, element) in elements.iter().enumerate() {
                if evaluator.budget.is_spent() {
                    break;
                }
                let key = || match collection.kind() {
                    Kind::Map(table) | Kind::Object(table) => {
                        Value::string(table.keys()[position].clone())
                    }
                    Kind::Set(_) => element.clone(),
                    _ => Value::number(position),
                };
                // The first element to fail says it all.
                let quiet = evaluator.context.quiet || evaluator.errors.len() > errors_before;
                let context = Context { quiet, ..evaluator.context };
                evaluator.within(context, |evaluator| {
                    evaluator.bound(head, key, element.clone(), &mut *body)
                });
            }
        });
    }

    fn bound<T>(
        &mut self,
        head: &Loop,
        key: impl FnOnce() -> Value,
        value: Value,
        body: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let with_value = |evaluator: &mut Self| {
            evaluator.binding(Binding::Loop(head.value.clone(), value), body)
        };
        match &head.key {
            Some(name) => self.binding(Binding::Loop(name.clone(), key()), with_value),
            None => with_value(self),
        }
    }
}

fn grouped(mut entries: Vec<(Str, Value)>) -> Value {
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    let groups = entries.chunk_by(|a, b| a.0 == b.0).map(|group| {
        (group[0].0.clone(), Value::tuple(group.iter().map(|(_, value)| value.clone()).collect()))
    });
    Value::object(groups.collect())
}
