//! Validations, preconditions, postconditions and assertions.

use std::collections::BTreeMap;

use wardian_lang::{CheckBlock, Condition, Variable};
use wardian_state::{CheckInstance, CheckKind, CheckResult, CheckStatus};
use wardian_syntax::{Diagnostic, Diagnostics, Expr, Severity, Span};
use wardian_value::Value;

use super::{Attempt, Failed, Phase, Place, Walk};
use crate::condition::{error_message, holds};
use crate::graph::NodeId;
use crate::program::{Kind, ROOT};
use crate::schedule::Batch;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    Validation,
    Precondition,
    Postcondition,
    OutputPrecondition,
    Assertion,
}

impl Rule {
    fn summary(self) -> &'static str {
        match self {
            Self::Validation => "Invalid value for variable",
            Self::Precondition => "Resource precondition failed",
            Self::Postcondition => "Resource postcondition failed",
            Self::OutputPrecondition => "Module output value precondition failed",
            Self::Assertion => "Check block assertion failed",
        }
    }

    /// How a false condition is reported.
    fn severity(self, phase: Phase) -> Option<Severity> {
        match (self, phase) {
            (Self::Validation, _) => Some(Severity::Error),
            (_, Phase::Validate) => None,
            (Self::Assertion, _) | (_, Phase::Observe) => Some(Severity::Warning),
            (_, Phase::Change) => Some(Severity::Error),
        }
    }
}

pub struct Verdict {
    node: NodeId,
    instance: CheckInstance,
}

impl Walk<'_> {
    pub(super) fn validation<'r>(
        &'r self,
        node: NodeId,
        variable: &'r Variable,
    ) -> Option<Batch<'r>> {
        self.each_frame(node, |place| {
            place.check(&variable.validations, Rule::Validation).map(|()| Value::bool(true))
        })
    }

    pub(super) fn check_block<'r>(
        &'r self,
        node: NodeId,
        check: &'r CheckBlock,
    ) -> Option<Batch<'r>> {
        self.each_frame(node, |place| {
            place.check(&check.asserts, Rule::Assertion).map(|()| Value::bool(true))
        })
    }

    /// The status of everything that has conditions, whether or not this walk reached it.
    pub fn take_checks(&self) -> Vec<CheckResult> {
        let mut found: BTreeMap<NodeId, BTreeMap<String, CheckInstance>> = BTreeMap::new();
        for Verdict { node, instance } in std::mem::take(&mut *self.checks.lock()) {
            let own = found.entry(node).or_default();
            match own.get_mut(&instance.address) {
                Some(earlier) => {
                    earlier.status = earlier.status.max(instance.status);
                    earlier.failures.extend(instance.failures);
                }
                None => _ = own.insert(instance.address.clone(), instance),
            }
        }
        let result = |node: NodeId| {
            let kind = check_kind(&self.program.nodes[node].kind)?;
            let instances: Vec<_> = found.remove(&node).unwrap_or_default().into_values().collect();
            let is_complete = self.includes(node) && !self.has_failed(node);
            let least = if is_complete { CheckStatus::Pass } else { CheckStatus::Unknown };
            let status = instances.iter().map(|it| it.status).fold(least, Ord::max);
            Some(CheckResult { kind, config_address: self.program.name(node), status, instances })
        };
        let mut results: Vec<_> = (0..self.program.nodes.len()).filter_map(result).collect();
        results.sort_by(|a, b| (a.kind, &a.config_address).cmp(&(b.kind, &b.config_address)));
        results
    }
}

fn check_kind(kind: &Kind<'_>) -> Option<CheckKind> {
    match kind {
        Kind::Validation(_) => Some(CheckKind::Variable),
        Kind::Check(_) => Some(CheckKind::Check),
        Kind::Output(output) if !output.preconditions.is_empty() => Some(CheckKind::Output),
        Kind::Resource(resource) => {
            let lifecycle = &resource.block()?.lifecycle;
            let count = lifecycle.preconditions.len() + lifecycle.postconditions.len();
            (count > 0).then_some(CheckKind::Resource)
        }
        _ => None,
    }
}

impl Place<'_> {
    /// Evaluates every condition, and records the outcome. An unknown one passes for now.
    pub fn check(&self, conditions: &[Condition], rule: Rule) -> Attempt<()> {
        if conditions.is_empty() {
            return Ok(());
        }
        let mut instance = CheckInstance {
            address: self.address(),
            status: CheckStatus::Pass,
            failures: Vec::new(),
        };
        let mut found = Diagnostics::default();
        for condition in conditions {
            let status = match holds(condition, self) {
                Ok(Some(true)) => CheckStatus::Pass,
                Ok(None) => CheckStatus::Unknown,
                Ok(Some(false)) => {
                    let message = self.message(condition, &mut found);
                    let failure = self.failure(rule, condition, &message);
                    let severity = rule.severity(self.walk.phase);
                    found.extend(severity.map(|severity| Diagnostic { severity, ..failure }));
                    instance.failures.push(message);
                    CheckStatus::Fail
                }
                Err(errors) => {
                    found.extend(errors);
                    CheckStatus::Error
                }
            };
            instance.status = instance.status.max(status);
            if self.walk.phase == Phase::Validate && status != CheckStatus::Fail {
                self.message(condition, &mut found);
            }
        }
        self.walk.checks.lock().push(Verdict { node: self.node, instance });
        let has_errors = found.has_errors();
        if !found.is_empty() {
            self.report(found);
        }
        if has_errors { Err(Failed) } else { Ok(()) }
    }

    /// A variable's rule is not at fault, so the message points at the value that broke it.
    fn failure(&self, rule: Rule, condition: &Condition, message: &str) -> Diagnostic {
        let span = condition.condition.span();
        let Some(given) = self.given_at().filter(|_| rule == Rule::Validation) else {
            return Diagnostic::error(rule.summary(), message).at(span);
        };
        let sources = self.walk.context.sources;
        let (file, line) = (sources.name(span.file), sources.position(span.file, span.start).line);
        Diagnostic::error(rule.summary(), format!("{message}\n\nThe rule is at {file}:{line}."))
            .at(given)
    }

    /// Where the variable that is being validated got its value, unless an excerpt would leak it.
    fn given_at(&self) -> Option<Span> {
        let Kind::Variable(variable, argument) =
            self.walk.program.nodes.get(self.node.checked_sub(1)?)?.kind
        else {
            return None;
        };
        let input = || self.walk.inputs.get(&variable.name).filter(|_| self.module == ROOT)?.span;
        Some(
            argument
                .map(Expr::span)
                .or_else(input)
                .filter(|_| !variable.is_secret())
                .unwrap_or(variable.span),
        )
    }

    /// Fails the `check` block whose data source, at this place, could not be read.
    pub fn fail_enclosing_check(&self) {
        let is_check = |&node: &NodeId| {
            matches!(self.walk.program.nodes.get(node).map(|it| &it.kind), Some(Kind::Check(_)))
        };
        for node in self.walk.graph.dependants(self.node).iter().copied().filter(is_check) {
            let address = self.walk.place(node, self.frame).address();
            let failures = vec![format!("{} could not be read.", self.address())];
            let instance = CheckInstance { address, status: CheckStatus::Fail, failures };
            self.walk.checks.lock().push(Verdict { node, instance });
        }
    }

    fn message(&self, condition: &Condition, found: &mut Diagnostics) -> String {
        error_message(condition, self).map_err(|errors| found.extend(errors)).unwrap_or_default()
    }
}
