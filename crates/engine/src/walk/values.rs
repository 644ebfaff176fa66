//! Variables, outputs and provider configurations.

use std::sync::OnceLock;

use wardian_lang::{Memo, Output, Variable};
use wardian_syntax::{Diagnostic, Expr, Span};
use wardian_value::{Marks, Value};

use super::{Attempt, Failed, Phase, Place, Rule, Walk};
use crate::Setup;
use crate::graph::NodeId;
use crate::program::{ProviderNode, ROOT};
use crate::resource::diagnose;
use crate::schedule::Batch;
use crate::size::check_written;

pub fn declared_marks(variable: &Variable) -> Marks {
    let mark = |is_set, mark| if is_set { mark } else { Marks::NONE };
    mark(variable.sensitive, Marks::SENSITIVE) | mark(variable.ephemeral, Marks::EPHEMERAL)
}

impl Walk<'_> {
    pub(super) fn variable<'r>(
        &'r self,
        node: NodeId,
        variable: &'r Variable,
        argument: Option<&'r Expr>,
    ) -> Option<Batch<'r>> {
        let module = self.program.nodes[node].module;
        let Some((caller, _)) = self.program.modules[module].caller else {
            return self.each_frame(node, |place| place.root_variable(variable));
        };
        if let (Some(reason), Some(argument)) = (&variable.deprecated, argument)
            && self.phase == Phase::Validate
        {
            self.report(
                Diagnostic::warning("Deprecated variable", reason.clone()).at(argument.span()),
            );
        }
        let memos: Vec<_> = self.frames(caller).iter().map(|_| Memo::default()).collect();
        // One large value is often passed to every instance, and is then converted only once.
        let first = OnceLock::<(Value, Value)>::new();
        self.each_frame(node, move |place| {
            let Some(argument) = argument else { return place.accept_input(variable, None, None) };
            let frame = &self.frames(module)[place.frame];
            let (member, memo) = (Some(&frame.member), Some(&memos[frame.parent]));
            let given =
                Place { member, memo, ..place.in_module(caller, frame.parent) }.eval(argument)?;
            let is_plain = given.deep_marks().is_empty() && given.is_wholly_known();
            if let Some((_, converted)) = first.get().filter(|(seen, _)| is_plain && *seen == given)
            {
                return Ok(converted.clone());
            }
            let converted = place.accept_input(variable, Some(&given), Some(argument.span()))?;
            if is_plain {
                first.get_or_init(|| (given, converted.clone()));
            }
            Ok(converted)
        })
    }

    pub(super) fn configure(&self, node: NodeId, provider: &ProviderNode) {
        let is_used = self.graph.dependants(node).iter().any(|&user| {
            self.includes(user)
                && self
                    .program
                    .nodes
                    .get(user)
                    .is_none_or(|_| self.program.resource(user).is_some())
        });
        let is_wanted = match self.phase {
            Phase::Validate => provider.template.span.is_some(),
            _ => is_used && !self.frames(self.program.nodes[node].module).is_empty(),
        };
        if is_wanted && self.place(node, 0).configure(provider).is_err() {
            self.fail(node);
        }
    }
}

impl Place<'_> {
    fn root_variable(&self, variable: &Variable) -> Attempt<Value> {
        match self.walk.inputs.get(&variable.name) {
            Some(input) => self.accept_input(variable, Some(&input.value), input.span),
            None if self.walk.phase == Phase::Validate => {
                Ok(Value::unknown(variable.constraint.ty()).marked(declared_marks(variable)))
            }
            None => self.accept_input(variable, None, None),
        }
    }

    fn accept_input(
        &self,
        variable: &Variable,
        given: Option<&Value>,
        span: Option<Span>,
    ) -> Attempt<Value> {
        let name = &variable.name;
        // An excerpt of where a secret was given would show it.
        let span = span.filter(|_| !variable.is_secret()).unwrap_or(variable.span);
        let refuse = |summary, detail| self.report(Diagnostic::error(summary, detail).at(span));
        const INVALID: &str = "Invalid value for input variable";
        let marks = declared_marks(variable);
        let Some(given) = given.filter(|value| variable.nullable || !value.is_null()) else {
            return match (&variable.default, given) {
                (Some(default), _) => Ok(default.clone().marked(marks)),
                (None, Some(_)) => {
                    Err(refuse(INVALID, format!("var.{name} is not nullable and has no default.")))
                }
                (None, None) => Err(refuse(
                    "No value for required variable",
                    format!(
                        "var.{name} has no default. Set it with -var, -var-file or TF_VAR_{name}."
                    ),
                )),
            };
        };
        if given.deep_marks().contains(Marks::EPHEMERAL) && !variable.ephemeral {
            let detail = format!("The value is ephemeral, so var.{name} needs `ephemeral = true`.");
            return Err(refuse("Ephemeral value not allowed", detail));
        }
        variable
            .constraint
            .apply(&given.clone().marked(marks))
            .map(|value| value.marked(marks))
            .map_err(|error| {
                refuse(INVALID, format!("The value is not suitable for var.{name}: {error}."))
            })
    }

    pub(super) fn output(&self, output: &Output) -> Attempt<Value> {
        self.check(&output.preconditions, Rule::OutputPrecondition)?;
        let refuse = |summary, detail: String| {
            self.report(Diagnostic::error(summary, detail).at(output.span))
        };
        let mut value = self.eval(&output.value)?;
        if self.module == ROOT {
            check_written(&value, output.value.span()).map_err(|it| self.report(it))?;
        }
        if let Some(constraint) = &output.constraint {
            let unsuitable = |error| format!("The value does not have the declared type: {error}.");
            value = constraint
                .apply(&value)
                .map_err(|it| refuse("Invalid output value", unsuitable(it)))?;
        }
        let marks = value.deep_marks();
        if marks.contains(Marks::EPHEMERAL) && !output.ephemeral {
            let detail =
                "Only a child module's output with `ephemeral = true` can hold an ephemeral value.";
            return Err(refuse("Ephemeral value not allowed", detail.into()));
        }
        if self.module == ROOT && marks.contains(Marks::SENSITIVE) && !output.sensitive {
            let detail = "Add `sensitive = true` to confirm that this output exports a secret.";
            return Err(refuse("Output refers to sensitive values", detail.into()));
        }
        if output.sensitive {
            value = if self.module == ROOT { value.without_marks(Marks::HIDDEN) } else { value }
                .marked(Marks::SENSITIVE);
        }
        Ok(if output.ephemeral { value.marked(Marks::EPHEMERAL) } else { value })
    }

    fn configure(&self, provider: &ProviderNode) -> Attempt<()> {
        let (template, plugin) = (&provider.template, &provider.loaded.plugin);
        let setup = self.walk.context.plugins.doubles().and_then(|it| it.setup(&provider.addr));
        let config = match setup {
            None => self.eval_body(template, false)?,
            Some(Setup::Given(config)) => config.clone(),
            Some(Setup::Unconfigured) => return Ok(()),
        };
        let plain = config.plain();
        let is_validating = self.walk.phase == Phase::Validate;
        if let Some(name) = template.missing.first().filter(|_| setup.is_none()) {
            // An empty block in a reusable module stands for one that its caller will write.
            if is_validating && plain.children().iter().all(Value::is_null) {
                return Ok(());
            }
            let detail = format!("The provider needs {name:?}. Set it in a provider block.");
            return Err(self.report(
                Diagnostic::error("Missing required argument", detail).at_opt(template.span),
            ));
        }
        let (configured, problems) = if is_validating {
            (None, plugin.validate_provider(&plain))
        } else {
            let answer = plugin.clone().configure(&plain);
            (answer.value, answer.problems)
        };
        let secrets = [provider.loaded.schema.provider.mark_sensitive(&config)];
        problems.into_iter().for_each(|it| _ = self.report(diagnose(it, Some(template), &secrets)));
        let configured = configured.ok_or(Failed)?;
        self.walk.outcomes[self.node].provider.get_or_init(|| configured);
        Ok(())
    }
}
