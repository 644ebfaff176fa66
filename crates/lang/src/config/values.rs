//! Variables, outputs and the conditions on them.

use wardian_syntax::{Expr, Traversal};
use wardian_value::{Constraint, Str, Type, Value};

use super::decoder::{Declaration, Decoder, Parts, Shape};
use super::{Condition, Output, Variable};
use crate::eval::fit_default;
use crate::{Reference, eval_constant, traversals, type_constraint};

const VARIABLE: Shape = Shape {
    attributes: &[
        "type",
        "default",
        "description",
        "sensitive",
        "ephemeral",
        "nullable",
        "deprecated",
        "const",
    ],
    blocks: &[("validation", 0)],
};

const OUTPUT: Shape = Shape {
    attributes: &[
        "value",
        "type",
        "description",
        "sensitive",
        "ephemeral",
        "deprecated",
        "depends_on",
    ],
    blocks: &[("precondition", 0)],
};

const CONDITION: Shape = Shape { attributes: &["condition", "error_message"], blocks: &[] };

/// A caller could not set these, since they mean something else in a `module` block.
const RESERVED_VARIABLES: [&str; 10] = [
    "source",
    "version",
    "providers",
    "count",
    "for_each",
    "depends_on",
    "lifecycle",
    "locals",
    "provider",
    "_",
];

impl Decoder<'_> {
    pub fn variable(&mut self, name: &Str, declaration: &Declaration) -> Variable {
        let parts = self.closed(declaration, &VARIABLE);
        if RESERVED_VARIABLES.contains(&name.as_str()) {
            let detail = format!("{name:?} has its own meaning in a module block. Choose another.");
            self.error(parts.span, "Invalid variable name", detail);
        }
        let constraint = self.constraint(&parts);
        let mut variable = Variable {
            name: name.clone(),
            description: self.text(&parts, "description"),
            typed: constraint.is_some(),
            constraint: constraint.unwrap_or_else(|| Type::Dynamic.into()),
            default: None,
            sensitive: self.flag(&parts, "sensitive").unwrap_or(false),
            ephemeral: self.flag(&parts, "ephemeral").unwrap_or(false),
            nullable: self.flag(&parts, "nullable").unwrap_or(true),
            deprecated: self.text(&parts, "deprecated"),
            validations: self.conditions(&parts, "validation"),
            span: parts.span,
        };
        variable.default = parts.expr("default").map(|expr| self.default(&variable, expr));
        // Any variable may be used in a module's source, so `const` has nothing else to switch on.
        if self.flag(&parts, "const") == Some(true) && variable.is_secret() {
            let detail = "A const variable cannot be sensitive or ephemeral. Remove one of them.";
            self.error(parts.span, "Invalid const variable", detail);
        }
        for Condition { condition, .. } in &variable.validations {
            let is_own = |traversal: &Traversal| matches!(Reference::parse(traversal), Ok((Reference::Variable(own), _)) if own == *name);
            if !refers_to(condition, is_own) {
                let detail = format!("The condition must refer to var.{name}, which it checks.");
                self.error(condition.span(), "Invalid variable validation condition", detail);
            }
        }
        variable
    }

    /// Unknown after an error, so that callers are not also told that the variable is required.
    fn default(&mut self, variable: &Variable, expr: &Expr) -> Value {
        let Some(value) = self.report(eval_constant(expr)) else { return Value::dynamic() };
        let detail = match fit_default(&variable.constraint, &value) {
            Ok(value) if variable.nullable || !value.is_null() => return value,
            Ok(_) => "The default cannot be null when nullable is false.".to_owned(),
            Err(error) => format!("The default does not fit the variable's type: {error}."),
        };
        // The excerpt of a secret default would show it.
        let span = if variable.is_secret() { variable.span } else { expr.span() };
        self.error(span, "Invalid default value for variable", detail);
        Value::dynamic()
    }

    fn constraint(&mut self, parts: &Parts) -> Option<Constraint> {
        let expr = parts.expr("type")?;
        match expr.as_keyword().as_deref() {
            Some("list") => Some(Type::list(Type::Dynamic).into()),
            Some("map") => Some(Type::map(Type::Dynamic).into()),
            _ => self.report(type_constraint(expr)),
        }
    }

    pub(super) fn output(&mut self, name: &Str, declaration: &Declaration) -> Option<Output> {
        let parts = self.closed(declaration, &OUTPUT);
        Some(Output {
            name: name.clone(),
            description: self.text(&parts, "description"),
            constraint: self.constraint(&parts),
            sensitive: self.flag(&parts, "sensitive").unwrap_or(false),
            ephemeral: self.flag(&parts, "ephemeral").unwrap_or(false),
            deprecated: self.text(&parts, "deprecated"),
            depends_on: self.depends_on(&parts),
            preconditions: self.conditions(&parts, "precondition"),
            span: parts.span,
            value: self.required(&parts, "value")?.clone(),
        })
    }

    pub fn conditions(&mut self, parts: &Parts, kind: &str) -> Vec<Condition> {
        self.refuse_override(parts, kind);
        let mut conditions = Vec::new();
        for block in parts.blocks(kind) {
            let parts = self.closed_body(&block.body, block.span, &CONDITION);
            let condition = self.required(&parts, "condition").cloned();
            let message = self.required(&parts, "error_message").cloned();
            let Some((condition, message)) = condition.zip(message) else { continue };
            if !refers_to(&condition, |_| true) {
                let detail = "This condition refers to nothing, so its result can never change.";
                self.error(condition.span(), format!("Invalid {kind} expression"), detail);
            }
            conditions.push(Condition { condition, message, span: block.span });
        }
        conditions
    }
}

pub(super) fn refers_to(expr: &Expr, wanted: impl Fn(&Traversal) -> bool) -> bool {
    let mut found = false;
    traversals(expr, &mut |traversal| found |= wanted(traversal));
    found
}
