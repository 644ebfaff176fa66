//! What `var` and `run` mean in a test file.

use std::cell::RefCell;
use std::collections::BTreeMap;

use wardian_lang::{InputValue, Inputs, Module, Scope, Variable, eval};
use wardian_syntax::{Access, Diagnostic, Diagnostics, Expr, Traversal, suggest};
use wardian_value::{Marks, Str, Value};

use super::overlay::{Resolved, overlay};
use crate::file::{Run, TestFile};

/// The longest chain of variables that are defined by each other.
const MAX_CHAIN: usize = 64;

/// Each variable is evaluated once, so that `uuid()` gives one value.
pub type Cache = RefCell<BTreeMap<Str, Value>>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Run,
    File,
    Outside,
}

#[derive(Clone, Copy)]
pub struct Names<'a> {
    /// For functions and `path`.
    pub base: &'a dyn Scope,
    pub file: &'a TestFile,
    pub run: &'a Run,
    pub module: &'a Module,
    pub outside: &'a Inputs,
    pub outputs: &'a BTreeMap<Str, Value>,
    pub file_values: &'a Cache,
    pub run_values: &'a Cache,
    /// The variables that are being evaluated, innermost last.
    pub chain: &'a [(Source, Str)],
}

impl Names<'_> {
    /// A value for each of the module's variables that the test sets.
    pub fn inputs(&self, found: &mut Diagnostics) -> Inputs {
        let mut inputs = Inputs::new();
        for name in self.run.variables.keys() {
            // One that nothing uses must still be valid.
            if !self.module.variables.contains_key(name) {
                found.extend(self.variable(name).and_then(Result::err).into_iter().flatten());
            }
        }
        for name in self.module.variables.keys() {
            match self.variable(name) {
                None => {}
                Some(Ok(input)) if self.run.applies && !input.value.is_wholly_known() => {
                    let detail = format!(
                        "var.{name} uses an output that a plan left unknown. Use `command = apply` \
                         in the run that gives it."
                    );
                    found.push(
                        Diagnostic::error("Unknown variable value", detail).at(self.run.span),
                    );
                }
                Some(Ok(input)) => _ = inputs.insert(name.clone(), input),
                Some(Err(errors)) => found.extend(errors),
            }
        }
        inputs
    }

    fn variable(&self, name: &Str) -> Option<Result<InputValue, Diagnostics>> {
        let order: &[Source] = match self.chain.last() {
            None => &[Source::Run, Source::File, Source::Outside],
            Some((Source::Run, _)) => &[Source::File, Source::Outside, Source::Run],
            Some(_) => &[Source::File, Source::Outside],
        };
        let mut open = order.iter().filter(|&&it| !self.chain.contains(&(it, name.clone())));
        let input = open.find_map(|&source| match source {
            Source::Run => Some(self.evaluate(source, name, self.run.variables.get(name)?)),
            Source::File => Some(self.evaluate(source, name, self.file.variables.get(name)?)),
            Source::Outside => self.outside(name),
        })?;
        let conceal = |input: InputValue| match self.is_secret(name) {
            true => InputValue { value: input.value.marked(Marks::CONCEALED), span: None },
            false => input,
        };
        Some(input.map(conceal))
    }

    fn is_secret(&self, name: &str) -> bool {
        let declared = [&self.module.variables, &self.file.declared];
        declared.iter().any(|all| all.get(name).is_some_and(Variable::is_secret))
    }

    fn outside(&self, name: &Str) -> Option<Result<InputValue, Diagnostics>> {
        let given = self.outside.get(name);
        let Some(declared) = self.file.declared.get(name) else { return given.cloned().map(Ok) };
        let value = given.map(|input| &input.value).or(declared.default.as_ref())?;
        let marks = if declared.is_secret() { Marks::CONCEALED } else { Marks::NONE };
        Some(match declared.constraint.apply(&value.clone().marked(marks)) {
            Ok(value) => Ok(InputValue { value, span: None }),
            Err(error) => {
                let detail = format!("The value is not suitable for var.{name}: {error}.");
                let error = Diagnostic::error("Invalid value for input variable", detail);
                Err(error.at(declared.span).into())
            }
        })
    }

    fn evaluate(&self, source: Source, name: &Str, expr: &Expr) -> Result<InputValue, Diagnostics> {
        let cache = if source == Source::Run { self.run_values } else { self.file_values };
        let input = |value| InputValue { value, span: Some(expr.span()) };
        if let Some(value) = cache.borrow().get(name) {
            return Ok(input(value.clone()));
        }
        if self.chain.len() >= MAX_CHAIN {
            let detail = format!("At most {MAX_CHAIN} variables can be defined by one another.");
            return Err(Diagnostic::error("Variables nested too deeply", detail)
                .at(self.run.span)
                .into());
        }
        let chain = [self.chain, &[(source, name.clone())]].concat();
        let value =
            eval(expr, &Names { chain: &chain, ..*self }.scope()).map_err(|mut errors| {
                // An excerpt would show the secret.
                for error in errors.iter_mut().filter(|_| self.is_secret(name)) {
                    (error.span, error.address) =
                        (Some(self.run.span), Some(format!("var.{name}")));
                }
                errors
            })?;
        cache.borrow_mut().insert(name.clone(), value.clone());
        Ok(input(value))
    }

    /// The value of `var.NAME` or `run.NAME`, if the traversal starts with either.
    pub fn own(&self, traversal: &Traversal) -> Option<Result<Value, Diagnostic>> {
        let missing = |summary, detail| Diagnostic::error(summary, detail).at(traversal.span);
        Some(match (traversal.root.as_str(), first_name(traversal)?) {
            ("run", name) => self.outputs.get(name).cloned().ok_or_else(|| {
                let hint = suggest(name, self.outputs.keys().map(Str::as_str));
                let detail = format!("No earlier run in this file is named {name:?}.{hint}");
                missing("Reference to unavailable run block", detail)
            }),
            ("var", name) => match self.variable(name) {
                Some(Ok(input)) => Ok(input.value),
                Some(Err(errors)) => Err(errors.into_iter().find(Diagnostic::is_error)?),
                None => self.default(name).ok_or_else(|| {
                    let hint = suggest(name, self.file.variables.keys().map(Str::as_str));
                    let detail = format!(
                        "var.{name} has no value here. Set it in the file's variables block or \
                         with -var, and not in terms of itself.{hint}"
                    );
                    missing("Reference to unavailable variable", detail)
                }),
            },
            _ => return None,
        })
    }

    fn default(&self, name: &Str) -> Option<Value> {
        let marks = if self.is_secret(name) { Marks::CONCEALED } else { Marks::NONE };
        Some(self.module.variables.get(name)?.default.clone()?.marked(marks))
    }

    /// For the expressions outside `assert` blocks.
    pub fn scope(self) -> impl Scope {
        overlay(self.base, move |traversal| self.resolve(traversal))
    }

    fn resolve(&self, traversal: &Traversal) -> Resolved {
        match self.own(traversal) {
            // A secret output stays hidden in the next module, which need not be ready for one.
            Some(Ok(value)) if traversal.root == "run" => {
                let secrets = value.marked_paths(Marks::SENSITIVE);
                Ok((
                    value.without_marks(Marks::SENSITIVE).mark_paths(&secrets, Marks::CONCEALED),
                    1,
                ))
            }
            Some(value) => Ok((value?, 1)),
            None if matches!(traversal.root.as_str(), "path" | "terraform") => {
                self.base.resolve(traversal)
            }
            None => {
                let detail = "Outside assert blocks, a test file can refer to var.NAME and \
                              run.NAME.OUTPUT, but not to what the module declares.";
                Err(Diagnostic::error("Invalid reference", detail).at(traversal.span))
            }
        }
    }
}

pub fn first_name(traversal: &Traversal) -> Option<&Str> {
    match &traversal.steps.first()?.access {
        Access::Attr(name) => Some(name),
        Access::Index(_) => None,
    }
}
