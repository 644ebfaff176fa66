//! Evaluation before the tree of modules exists: for the `source` and `version` of a call, and for
//! the settings that say how to read the state.
//!
//! Only variables, locals and `path.module` or `path.root` have values by then. They are worked
//! out on demand, so a variable that nothing here needs may be unset or depend on a resource.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap};

use wardian_functions::{CallError, Clock, FileKind, Host};
use wardian_syntax::{Diagnostic, Diagnostics, Expr, Sources, Span, Traversal, suggest};
use wardian_value::{Marks, Str, Value};

use super::{Module, ModuleCall, ModuleFiles, Variable};
use crate::{Inputs, Reference, Scope, eval};

/// How many variables and locals may wait on each other, which bounds the stack.
const MAX_CHAIN: usize = 32;

pub(super) struct RootInputs<'a> {
    pub collect: Option<&'a dyn Fn(&Module) -> Inputs>,
    pub collected: OnceCell<Inputs>,
}

impl RootValues for RootInputs<'_> {
    fn purpose(&self) -> &str {
        "A module's source or version"
    }

    fn given(&self, root: &Module, variable: &Variable) -> Result<Option<Value>, Diagnostic> {
        let collect = || self.collect.map(|collect| collect(root)).unwrap_or_default();
        let inputs = self.collected.get_or_init(collect);
        Ok(inputs.get(&variable.name).map(|input| input.value.clone()))
    }
}

/// What an early evaluation is for, and what it takes from outside the configuration.
pub trait RootValues {
    /// The subject of a sentence, such as "The encryption block".
    fn purpose(&self) -> &str;

    /// Asked at most once for each root variable, and only if it is needed.
    fn given(&self, root: &Module, variable: &Variable) -> Result<Option<Value>, Diagnostic>;

    fn host(&self) -> &dyn Host {
        &NoFiles
    }

    /// Answers for references such as `terraform.workspace`, where they have a meaning.
    fn other(&self, _: &Reference) -> Option<Value> {
        None
    }
}

/// One module of the chain of calls that is being loaded.
pub struct EarlyScope<'a> {
    pub(super) files: &'a ModuleFiles,
    sources: &'a Sources,
    module: &'a Module,
    inputs: &'a dyn RootValues,
    caller: Option<(&'a EarlyScope<'a>, &'a ModuleCall)>,
    /// Keyed by whether the name is a variable's or a local's.
    known: RefCell<HashMap<(bool, Str), Result<Value, Diagnostic>>>,
    waiting: Cell<usize>,
}

impl<'a> EarlyScope<'a> {
    pub fn root(
        sources: &'a Sources,
        module: &'a Module,
        files: &'a ModuleFiles,
        inputs: &'a dyn RootValues,
    ) -> Self {
        Self::new(sources, module, files, inputs, None)
    }

    pub(super) fn new(
        sources: &'a Sources,
        module: &'a Module,
        files: &'a ModuleFiles,
        inputs: &'a dyn RootValues,
        caller: Option<(&'a EarlyScope<'a>, &'a ModuleCall)>,
    ) -> Self {
        let (known, waiting) = Default::default();
        Self { files, sources, module, inputs, caller, known, waiting }
    }

    pub fn eval(&self, expr: &Expr) -> Result<Value, Diagnostics> {
        eval(expr, self)
    }

    /// This module, then each caller up to the root.
    pub(super) fn chain(&self) -> impl Iterator<Item = &EarlyScope<'a>> {
        std::iter::successors(Some(self), |scope| scope.caller.map(|(caller, _)| caller))
    }

    fn named(&self, is_variable: bool, name: Str, span: Span) -> Result<Value, Diagnostic> {
        let key = (is_variable, name);
        if let Some(known) = self.known.borrow().get(&key) {
            return known.clone();
        }
        if self.chain().map(|scope| scope.waiting.get()).sum::<usize>() >= MAX_CHAIN {
            let detail = format!(
                "{} depends on values that refer to each other in a cycle, or in a chain of more \
                 than {MAX_CHAIN}. Work it out more directly.",
                self.inputs.purpose()
            );
            return Err(Diagnostic::error("Value cannot be worked out", detail).at(span));
        }
        self.waiting.update(|waiting| waiting + 1);
        let result = if is_variable {
            declared(&self.module.variables, "variable", &key.1, span)
                .and_then(|variable| self.variable(variable, span))
        } else {
            declared(&self.module.locals, "local value", &key.1, span)
                .and_then(|local| self.eval_nested(&local.expr))
        };
        self.waiting.update(|waiting| waiting - 1);
        self.known.borrow_mut().insert(key, result.clone());
        result
    }

    fn variable(&self, variable: &Variable, span: Span) -> Result<Value, Diagnostic> {
        let name = &variable.name;
        let given = match self.caller {
            Some((caller, call)) => {
                let argument = call.arguments.iter().find(|argument| argument.name == *name);
                argument.map(|argument| caller.eval_nested(&argument.expr)).transpose()?
            }
            None => self.inputs.given(self.module, variable)?,
        };
        let given = given.filter(|value| variable.nullable || !value.is_null());
        let Some(value) = given.or_else(|| variable.default.clone()) else {
            let detail = format!(
                "{} needs var.{name}, which has no value. Give it a default, or set it with \
                 -var, a variables file or TF_VAR_{name}.",
                self.inputs.purpose()
            );
            return Err(Diagnostic::error("No value for required variable", detail).at(span));
        };
        let value = if variable.is_secret() { value.marked(Marks::SENSITIVE) } else { value };
        variable.constraint.apply(&value).map_err(|error| {
            let detail = format!("The value of var.{name} does not fit its type: {error}.");
            Diagnostic::error("Invalid value for variable", detail).at(variable.span)
        })
    }

    /// A reference fails with one error, so this keeps the first.
    fn eval_nested(&self, expr: &Expr) -> Result<Value, Diagnostic> {
        self.eval(expr).map_err(|errors| {
            errors.into_iter().next().unwrap_or_else(|| self.too_early(expr.span()))
        })
    }

    fn too_early(&self, span: Span) -> Diagnostic {
        let detail = format!(
            "{} depends on this. That is worked out before anything is planned, so only variables \
             and locals can be used there.",
            self.inputs.purpose()
        );
        Diagnostic::error("Value not available yet", detail).at(span)
    }
}

fn declared<'m, T>(
    declarations: &'m BTreeMap<Str, T>,
    kind: &str,
    name: &str,
    span: Span,
) -> Result<&'m T, Diagnostic> {
    declarations.get(name).ok_or_else(|| {
        let hint = suggest(name, declarations.keys().map(Str::as_str));
        let detail = format!("This module declares no {kind} named {name:?}.{hint}");
        Diagnostic::error(format!("Reference to undeclared {kind}"), detail).at(span)
    })
}

impl Scope for EarlyScope<'_> {
    fn resolve(&self, traversal: &Traversal) -> Result<(Value, usize), Diagnostic> {
        let (reference, used) = Reference::parse(traversal)?;
        let value = match reference {
            Reference::Variable(name) => self.named(true, name, traversal.span)?,
            Reference::Local(name) => self.named(false, name, traversal.span)?,
            Reference::PathModule => Value::string(&*self.files.dir.to_string_lossy()),
            Reference::PathRoot => Value::string("."),
            other => self.inputs.other(&other).ok_or_else(|| self.too_early(traversal.span))?,
        };
        Ok((value, used))
    }

    fn host(&self) -> &dyn Host {
        self.inputs.host()
    }

    fn sources(&self) -> &Sources {
        self.sources
    }

    fn call_provider(&self, _: &str, _: &str, _: &[Value]) -> Result<Value, CallError> {
        let message = "no provider is running this early".to_owned();
        Err(CallError { argument: None, message })
    }
}

/// Grants are not known until the modules are, so nothing may be read yet.
struct NoFiles;

const NO_FILES: &str = "no file can be read this early";

impl Host for NoFiles {
    fn read_file(&self, _: &str) -> Result<Vec<u8>, String> {
        Err(NO_FILES.to_owned())
    }

    fn file_kind(&self, _: &str) -> Result<Option<FileKind>, String> {
        Err(NO_FILES.to_owned())
    }

    fn list_files(&self, _: &str) -> Result<Vec<String>, String> {
        Err(NO_FILES.to_owned())
    }

    fn clock(&self) -> Clock {
        Clock::Validating
    }
}
