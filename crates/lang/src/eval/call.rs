//! Function calls, and the functions that take expressions rather than values.

use wardian_functions::{CallError, Function};
use wardian_syntax::{Call, Expr, Span, suggest};
use wardian_value::{Marks, Type, Value};

use super::access::Shape;
use super::render::Origin;
use super::{Evaluator, Reads, Scope, terraform};
use crate::type_constraint;

const BAD_ARGUMENT: &str = "Invalid function argument";

/// Who answers a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Callee<'a> {
    Try,
    Can,
    Convert,
    Template(Origin),
    Terraform(&'a str),
    Provider { provider: &'a str, function: &'a str },
    Library(&'a str),
}

const OWN: [(&str, Callee<'static>); 5] = [
    ("try", Callee::Try),
    ("can", Callee::Can),
    ("convert", Callee::Convert),
    ("templatefile", Callee::Template(Origin::File)),
    ("templatestring", Callee::Template(Origin::String)),
];

impl<'a> Callee<'a> {
    pub fn named(name: &'a str) -> Self {
        match name.strip_prefix("provider::").and_then(|rest| rest.rsplit_once("::")) {
            Some(("terraform", function)) => Self::Terraform(function),
            Some((provider, function)) => Self::Provider { provider, function },
            None => {
                let name = name.strip_prefix("core::").unwrap_or(name);
                OWN.iter()
                    .find(|(own, _)| *own == name)
                    .map_or(Self::Library(name), |(_, callee)| *callee)
            }
        }
    }
}

impl Evaluator<'_> {
    pub(super) fn call(&mut self, call: &Call, span: Span) -> Value {
        let Some(scope) = self.scope else {
            return self.fail("Function calls not allowed", span, || {
                "Only a constant value can be written here.".into()
            });
        };
        match Callee::named(&call.name) {
            Callee::Try => self.first_success(call, span),
            Callee::Can => self.succeeds(call, span),
            Callee::Convert => self.converted(call, span),
            Callee::Template(origin) => match self.arguments(call) {
                Some(arguments) => self.render(scope, origin, &arguments, call, span),
                None => Value::dynamic(),
            },
            Callee::Terraform(name) => match terraform::lookup(name) {
                Some(function) => {
                    self.apply(call, span, &|arguments| terraform::call(function, arguments))
                }
                None => self.unknown_function(call, || suggest(name, terraform::names())),
            },
            Callee::Provider { provider, function } => self
                .apply(call, span, &|arguments| scope.call_provider(provider, function, arguments)),
            Callee::Library(name) => match wardian_functions::lookup(name) {
                Some(function) => self.library(scope, function, call, span),
                None => self.unknown_function(call, || library_hint(name)),
            },
        }
    }

    fn library(
        &mut self,
        scope: &dyn Scope,
        function: &Function,
        call: &Call,
        span: Span,
    ) -> Value {
        if !function.is_pure() {
            self.reads.add(Reads::UNREPEATABLE);
        }
        self.apply(call, span, &|arguments| function.call(arguments, scope.host()))
    }

    fn unknown_function(&mut self, call: &Call, hint: impl FnOnce() -> String) -> Value {
        let detail = || format!("There is no function named {:?}.{}", call.name, hint());
        self.fail("Call to unknown function", call.name_span, detail)
    }

    fn apply(
        &mut self,
        call: &Call,
        span: Span,
        function: &dyn Fn(&[Value]) -> Result<Value, CallError>,
    ) -> Value {
        let Some(arguments) = self.arguments(call) else { return Value::dynamic() };
        let result = function(&arguments).inspect(|it| self.count_growth(&arguments, it, span));
        result.unwrap_or_else(|mut error| {
            if self.context.secret && !self.context.quiet {
                // The function could not know that it must not quote these. Have it word the error again.
                let concealed: Vec<_> =
                    arguments.into_iter().map(|it| it.marked(Marks::CONCEALED)).collect();
                error.message = function(&concealed)
                    .err()
                    .map_or_else(|| "unsuitable value".into(), |it| it.message);
            }
            self.call_failed(call, span, &error)
        })
    }

    pub(super) fn call_failed(&mut self, call: &Call, span: Span, error: &CallError) -> Value {
        let (name, message) = (&call.name, error.message.trim_end_matches('.'));
        match error.argument {
            Some(position) => {
                let culprit =
                    call.arguments.get(position).or(call.arguments.last()).map_or(span, Expr::span);
                self.fail(BAD_ARGUMENT, culprit, || {
                    format!("Argument {} of {name}() is unsuitable: {message}.", position + 1)
                })
            }
            None => self.fail("Error in function call", span, || {
                format!("The call to {name}() failed: {message}.")
            }),
        }
    }

    /// The values to pass, unless one failed or their number is unknown.
    fn arguments(&mut self, call: &Call) -> Option<Vec<Value>> {
        let (written, expanded) = self.expand(call)?;
        self.checked(|evaluator| {
            written.iter().map(|argument| evaluator.value(argument)).chain(expanded).collect()
        })
    }

    /// The arguments that are written out, and the values that `...` adds to them.
    fn expand<'c>(&mut self, call: &'c Call) -> Option<(&'c [Expr], Vec<Value>)> {
        let Some((last, written)) = call.arguments.split_last().filter(|_| call.expands) else {
            return Some((&call.arguments, Vec::new()));
        };
        let list = self.checked(|evaluator| evaluator.value(last))?;
        if list.is_null()
            || matches!(Shape::of(&list), Shape::Primitive | Shape::Map | Shape::Object)
        {
            let detail =
                "What stands before \"...\" must be a list, a set or a tuple, and not null.";
            self.fail("Invalid expanding argument value", last.span(), || detail.into());
        }
        Some((
            written,
            list.elements()?.iter().map(|element| element.clone().marked(list.marks())).collect(),
        ))
    }

    fn attempt(&mut self, expr: &Expr) -> Option<Value> {
        self.quietly(|evaluator| evaluator.checked(|evaluator| evaluator.value(expr)))
    }

    /// `try`. A value with unknown parts may yet fail, so it settles nothing.
    fn first_success(&mut self, call: &Call, span: Span) -> Value {
        let Some((written, expanded)) = self.expand(call) else { return Value::dynamic() };
        match written
            .iter()
            .find_map(|argument| self.attempt(argument))
            .or_else(|| expanded.into_iter().next())
        {
            Some(value) if value.is_wholly_known() => value,
            Some(_) => Value::dynamic(),
            None if written.is_empty() => self.wrong_arity(call, span, "at least one argument"),
            None => {
                let reasons =
                    if self.context.quiet { String::new() } else { self.reasons(written) };
                self.fail("Error in function call", span, || {
                    format!("Every argument of try() failed:{reasons}")
                })
            }
        }
    }

    /// Evaluates failed expressions again, this time for the words of their errors.
    fn reasons(&mut self, failed: &[Expr]) -> String {
        let before = self.errors.len();
        failed.iter().for_each(|expr| _ = self.value(expr));
        self.errors.drain(before..).flatten().map(|error| format!("\n- {error}")).collect()
    }

    /// `can`.
    fn succeeds(&mut self, call: &Call, span: Span) -> Value {
        let Some((written, expanded)) = self.expand(call) else { return Value::dynamic() };
        let outcome = match (written, &expanded[..]) {
            ([argument], []) => self.attempt(argument),
            ([], [value]) => Some(value.clone()),
            _ => return self.wrong_arity(call, span, "one argument"),
        };
        match outcome {
            Some(value) if !value.is_wholly_known() => Value::unknown(Type::Bool),
            outcome => Value::bool(outcome.is_some()),
        }
    }

    /// `convert`.
    fn converted(&mut self, call: &Call, span: Span) -> Value {
        let ([value, ty], false) = (&call.arguments[..], call.expands) else {
            return self.wrong_arity(call, span, "a value and a type");
        };
        let constraint = match type_constraint(ty) {
            Ok(constraint) => constraint,
            Err(errors) => return self.fail_with(errors),
        };
        let Some(value) = self.checked(|evaluator| evaluator.value(value)) else {
            return Value::dynamic();
        };
        constraint.apply(&value).unwrap_or_else(|error| {
            let message = if self.is_secret(&value) { error.message } else { error.to_string() };
            self.call_failed(call, span, &CallError { argument: Some(0), message })
        })
    }

    pub(super) fn wrong_arity(&mut self, call: &Call, span: Span, wanted: &str) -> Value {
        self.fail("Wrong number of function arguments", span, || {
            format!("{}() takes {wanted}.", call.name)
        })
    }
}

fn library_hint(name: &str) -> String {
    if name.contains("::") {
        return " Call a provider's function as provider::NAME::FUNCTION().".into();
    }
    let own = OWN.iter().map(|(name, _)| *name);
    suggest(name, wardian_functions::names().map(|name| -> &str { name }).chain(own))
}
