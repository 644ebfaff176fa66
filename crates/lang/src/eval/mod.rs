//! The evaluator.
//!
//! Evaluation does not stop at an error. A failed expression records it and yields an unknown value
//! of the best type it can tell, because the language drops some errors (in `try`, or in the branch
//! of a conditional that is not taken) while still using the types around them.

mod access;
mod call;
mod collection;
mod conditional;
mod limits;
mod memo;
mod operator;
mod render;
mod template;
mod terraform;
#[cfg(test)]
mod tests;

use wardian_functions::{CallError, Host};
use wardian_syntax::{Diagnostic, Diagnostics, Expr, ExprKind, Sources, Span, Traversal, suggest};
use wardian_value::{Marks, Str, Type, Value, convert};

pub(crate) use call::Callee;
pub(crate) use limits::fit_default;
pub use limits::with_constant_allowance;
pub use memo::Memo;
use memo::{Key, LoopMemo, Reads};

/// What gives meaning to the names in an expression.
pub trait Scope {
    /// The value of the longest prefix that names something (`var.x`, `module.m.out`), and how many
    /// steps after the root that took. The evaluator applies the rest.
    ///
    /// Nothing catches an error from here. For one that `try` should catch, such as a missing
    /// instance, resolve a shorter prefix and leave the failing step to the evaluator.
    fn resolve(&self, traversal: &Traversal) -> Result<(Value, usize), Diagnostic>;

    fn host(&self) -> &dyn Host;

    /// Where the text of templates is kept.
    fn sources(&self) -> &Sources;

    /// Never asked for the functions of the built-in `terraform` provider.
    fn call_provider(
        &self,
        provider: &str,
        function: &str,
        args: &[Value],
    ) -> Result<Value, CallError>;

    fn memo(&self) -> Option<&Memo> {
        None
    }
}

pub fn eval(expr: &Expr, scope: &dyn Scope) -> Result<Value, Diagnostics> {
    eval_with(expr, scope, &[])
}

/// Evaluates with the iterators of `dynamic` blocks in scope. Later ones shadow earlier ones.
pub fn eval_with(
    expr: &Expr,
    scope: &dyn Scope,
    bindings: &[(Str, Value)],
) -> Result<Value, Diagnostics> {
    Evaluator { scope: Some(scope), iterators: bindings, ..Evaluator::default() }.run(expr)
}

/// Evaluates an expression without references or calls. Strings in JSON are taken literally.
pub fn eval_constant(expr: &Expr) -> Result<Value, Diagnostics> {
    Evaluator::default().run(expr)
}

#[derive(Default)]
struct Evaluator<'a> {
    /// Absent for constants.
    scope: Option<&'a dyn Scope>,
    iterators: &'a [(Str, Value)],
    /// The variables of the loops and templates that are running, innermost last.
    bindings: Vec<Binding>,
    /// One entry for each failure, without the diagnostic where nobody would read it.
    errors: Vec<Option<Box<Diagnostic>>>,
    /// Errors that nothing catches: bad references and exceeded limits.
    fatal: Vec<Diagnostic>,
    context: Context,
    reads: Reads,
    loops: LoopMemo,
    budget: limits::Budget,
}

enum Binding {
    Loop(Str, Value),
    /// The variables of a template, which hide every name outside it.
    Template(Value),
}

/// What holds for the whole of a subexpression.
#[derive(Clone, Copy, Default)]
struct Context {
    /// Errors are counted but not worded.
    quiet: bool,
    /// Only the type and marks of the result matter.
    discarded: bool,
    /// Unmarked values may have come out of a hidden collection, so errors must not quote any.
    secret: bool,
}

impl Evaluator<'_> {
    fn run(mut self, expr: &Expr) -> Result<Value, Diagnostics> {
        let value = self.value(expr);
        if self.fatal.is_empty() && self.errors.is_empty() {
            return Ok(value);
        }
        Err(self
            .fatal
            .into_iter()
            .chain(self.errors.into_iter().flatten().map(|error| *error))
            .collect())
    }

    fn value(&mut self, expr: &Expr) -> Value {
        match expr.kind() {
            ExprKind::Literal(value) => value.clone(),
            ExprKind::Name(name) => Value::string(name.clone()),
            ExprKind::Traversal(traversal) => self.traversal(traversal),
            _ if self.budget.is_spent() => Value::dynamic(),
            _ => {
                self.budget.depth += 1;
                let value = self.remembered(Key::Value(expr), |evaluator| {
                    let value = evaluator.compound(expr);
                    evaluator.within_limits(value, expr.span())
                });
                self.budget.depth -= 1;
                value
            }
        }
    }

    fn compound(&mut self, expr: &Expr) -> Value {
        match expr.kind() {
            ExprKind::Literal(_) | ExprKind::Name(_) | ExprKind::Traversal(_) => self.value(expr),
            ExprKind::Group(inner) => self.value(inner),
            ExprKind::Postfix(source, steps) => self.postfix(source, steps),
            ExprKind::Unary(operator, operand) => self.unary(*operator, operand),
            ExprKind::Binary(first, rest) => self.binary(first, rest),
            ExprKind::Conditional(branches, otherwise) => self.conditional(branches, otherwise),
            ExprKind::Tuple(elements) => {
                Value::tuple(elements.iter().map(|element| self.value(element)).collect())
            }
            ExprKind::Object(items) => self.object(items),
            ExprKind::Call(call) => self.call(call, expr.span()),
            ExprKind::For(each) => self.comprehension(each),
            ExprKind::Template(parts) => self.template(parts, expr.span()),
            ExprKind::JsonString(string) if self.scope.is_none() => {
                Value::string(string.text().clone())
            }
            ExprKind::JsonString(string) => match string.template() {
                Ok(template) => self.value(template),
                Err(error) => self.abort(error.clone()),
            },
        }
    }

    fn traversal(&mut self, traversal: &Traversal) -> Value {
        let (value, used) = self.root(traversal);
        traversal.steps.iter().skip(used).fold(value, |value, step| self.step(&value, step))
    }

    /// What the start of a traversal names, and how many steps that took.
    fn root(&mut self, traversal: &Traversal) -> (Value, usize) {
        let Traversal { root, span, .. } = traversal;
        for (position, binding) in self.bindings.iter().enumerate().rev() {
            let found = match binding {
                Binding::Loop(name, value) if name == root => Ok(value.clone()),
                Binding::Loop(..) => continue,
                Binding::Template(variables) => {
                    variables.get(root).cloned().ok_or_else(|| variables.clone())
                }
            };
            self.reads.add(Reads::binding(position));
            return (found.unwrap_or_else(|variables| self.not_passed(root, &variables, *span)), 0);
        }
        if let Some((_, value)) = self.iterators.iter().rfind(|(name, _)| name == root) {
            self.reads.add(Reads::INSTANCE);
            return (value.clone(), 0);
        }
        let Some(scope) = self.scope else {
            let detail = || {
                "Only a constant value can be written here. If this is text, put it in quotes."
                    .to_owned()
            };
            return (self.fail("Variables not allowed", *span, detail), 0);
        };
        if matches!(root.as_str(), "count" | "each" | "self") {
            self.reads.add(Reads::INSTANCE);
        }
        scope.resolve(traversal).unwrap_or_else(|error| (self.abort(error), 0))
    }

    fn not_passed(&mut self, name: &str, variables: &Value, span: Span) -> Value {
        let secret = self.is_secret(variables);
        self.fail("Unknown variable", span, || {
            let hint = if secret { String::new() } else { suggest_key(name, variables) };
            format!("A template sees only the variables passed to it, and {name:?} is not among them.{hint}")
        })
    }

    /// Records an error, and returns the value that stands in for the failed expression.
    fn fail(&mut self, summary: &str, span: Span, detail: impl FnOnce() -> String) -> Value {
        self.errors.push(
            (!self.context.quiet).then(|| Box::new(Diagnostic::error(summary, detail()).at(span))),
        );
        Value::dynamic()
    }

    fn fail_with(&mut self, errors: Diagnostics) -> Value {
        self.errors.extend(errors.into_iter().map(|error| Some(Box::new(error))));
        Value::dynamic()
    }

    /// Records an error that nothing catches.
    fn abort(&mut self, error: Diagnostic) -> Value {
        if !self.fatal.contains(&error) {
            self.fatal.push(error);
        }
        Value::dynamic()
    }

    /// The result of `evaluate`, unless that recorded an error.
    fn checked<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let before = self.errors.len();
        let result = evaluate(self);
        (self.errors.len() == before).then_some(result)
    }

    fn within<T>(&mut self, context: Context, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.context, context);
        let result = evaluate(self);
        self.context = outer;
        result
    }

    /// Evaluates and drops any errors.
    fn quietly<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.errors.len();
        let result = self.within(Context { quiet: true, ..self.context }, evaluate);
        self.errors.truncate(before);
        result
    }

    /// Evaluates one side of a choice. The side not `taken` can fail without harm.
    fn branch<T>(&mut self, taken: bool, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        if taken {
            return evaluate(self);
        }
        self.within(Context { discarded: true, ..self.context }, |evaluator| {
            evaluator.quietly(evaluate)
        })
    }

    /// Evaluates something that handles the unmarked contents of a value with these marks.
    fn inside<T>(&mut self, marks: Marks, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        self.within(
            Context { secret: self.context.secret || marks.is_hidden(), ..self.context },
            evaluate,
        )
    }

    fn is_secret(&self, value: &Value) -> bool {
        self.context.secret || value.marks().is_hidden()
    }

    /// Converts a value that may not be null to a primitive type. `role` starts the error's sentence.
    fn require(
        &mut self,
        value: &Value,
        ty: &Type,
        summary: &str,
        role: &str,
        span: Span,
    ) -> Option<Value> {
        match convert(value, ty) {
            Ok(converted) if !converted.is_null() => return Some(converted),
            Ok(_) => self.fail(summary, span, || format!("{role} is null, but must be a {ty}.")),
            Err(error) => self.fail(summary, span, || format!("{role} is unsuitable: {error}.")),
        };
        None
    }
}

/// "Did you mean" among the keys of a map or object.
fn suggest_key(name: &str, value: &Value) -> String {
    let keys = value
        .fields()
        .map(|fields| fields.keys())
        .or_else(|| Some(value.type_ref().attributes()?.keys()));
    keys.map_or_else(String::new, |keys| suggest(name, keys.iter().map(Str::as_str)))
}
