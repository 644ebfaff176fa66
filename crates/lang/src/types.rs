//! Type constraints, such as `list(object({ name = optional(string, "a") }))`.

use std::collections::BTreeMap;

use wardian_syntax::{Call, Diagnostic, Diagnostics, Expr, suggest};
use wardian_value::{AttributeConstraint, Constraint, Type};

use crate::eval::{eval_constant, fit_default};

const KEYWORDS: [&str; 4] = ["any", "bool", "number", "string"];
const CONSTRUCTORS: [&str; 5] = ["list", "map", "object", "set", "tuple"];

pub fn type_constraint(expr: &Expr) -> Result<Constraint, Diagnostics> {
    if let Some(call) = expr.as_call() {
        return constructed(expr, &call);
    }
    let ty = match expr.as_keyword().as_deref() {
        Some("any") => Type::Dynamic,
        Some("bool") => Type::Bool,
        Some("number") => Type::Number,
        Some("string") => Type::String,
        Some(name) if CONSTRUCTORS.contains(&name) => return Err(usage(expr, name)),
        Some(name) => {
            return Err(invalid(
                expr,
                format!("{name:?} is not a type.{}", suggest(name, KEYWORDS)),
            ));
        }
        None => {
            return Err(invalid(
                expr,
                "Write a type without quotes, such as string or list(number).",
            ));
        }
    };
    Ok(ty.into())
}

fn constructed(expr: &Expr, call: &Call) -> Result<Constraint, Diagnostics> {
    let name = call.name.as_str();
    match (name, &call.arguments[..]) {
        ("list", [element]) => type_constraint(element).map(Constraint::list),
        ("set", [element]) => type_constraint(element).map(Constraint::set),
        ("map", [element]) => type_constraint(element).map(Constraint::map),
        ("tuple", [elements]) => {
            let elements = elements.as_list().ok_or_else(|| usage(expr, name))?;
            elements
                .iter()
                .map(type_constraint)
                .collect::<Result<Vec<_>, _>>()
                .map(Constraint::tuple)
        }
        ("object", [attributes]) => object(&attributes.as_map().ok_or_else(|| usage(expr, name))?),
        ("optional", _) => {
            Err(invalid(expr, "Only the attributes of an object type can be optional."))
        }
        _ if CONSTRUCTORS.contains(&name) => Err(usage(expr, name)),
        _ if KEYWORDS.contains(&name) => {
            Err(invalid(expr, format!("Write {name} without parentheses.")))
        }
        _ => Err(invalid(
            expr,
            format!("{name:?} is not a kind of type.{}", suggest(name, CONSTRUCTORS)),
        )),
    }
}

fn object(items: &[(Expr, Expr)]) -> Result<Constraint, Diagnostics> {
    let mut attributes = BTreeMap::new();
    let mut errors = Diagnostics::default();
    for (key, value) in items {
        match (key.as_keyword(), attribute(value)) {
            (None, _) => {
                errors.extend(invalid(key, "Write the name of an attribute without quotes."))
            }
            (Some(name), _) if attributes.contains_key(&name) => {
                errors.extend(invalid(key, format!("The attribute {name:?} is declared twice.")));
            }
            (Some(name), Ok(attribute)) => _ = attributes.insert(name, attribute),
            (_, Err(more)) => errors.extend(more),
        }
    }
    if errors.is_empty() { Ok(Constraint::object(attributes)) } else { Err(errors) }
}

fn attribute(expr: &Expr) -> Result<AttributeConstraint, Diagnostics> {
    let Some(call) = expr.as_call().filter(|call| call.name == "optional") else {
        return Ok(AttributeConstraint {
            constraint: type_constraint(expr)?,
            optional: false,
            default: None,
        });
    };
    let ([ty] | [ty, _]) = &call.arguments[..] else {
        return Err(invalid(expr, "Write optional(TYPE), or optional(TYPE, DEFAULT)."));
    };
    let constraint = type_constraint(ty)?;
    let default = call.arguments.get(1).map(|default| {
        fit_default(&constraint, &eval_constant(default)?).map_err(|error| {
            let detail = format!("This default does not suit the type of its attribute: {error}.");
            Diagnostics::from(
                Diagnostic::error("Invalid default value for optional attribute", detail)
                    .at(default.span()),
            )
        })
    });
    Ok(AttributeConstraint { default: default.transpose()?, constraint, optional: true })
}

fn usage(expr: &Expr, constructor: &str) -> Diagnostics {
    let contents = match constructor {
        "object" => "{ name = string }",
        "tuple" => "[string, number]",
        _ => "string",
    };
    invalid(
        expr,
        format!(
            "{constructor} takes one argument that says what it holds, as in {constructor}({contents})."
        ),
    )
}

fn invalid(expr: &Expr, detail: impl Into<String>) -> Diagnostics {
    Diagnostic::error("Invalid type specification", detail).at(expr.span()).into()
}
