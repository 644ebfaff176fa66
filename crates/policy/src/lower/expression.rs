use regorus::unstable::{ArithOp, AssignOp, BinOp, BoolOp, Expr, Query, Ref};

use super::{Writer, name_of};

/// Writes each direct part of an expression.
type Part<'p, 'a> = &'p mut dyn FnMut(&mut Writer<'a>, &Expr) -> String;

impl<'a> Writer<'a> {
    /// Fit to be a part of any other expression.
    pub(super) fn term(&mut self, expr: &Expr) -> String {
        let text = self.compose(expr, &mut Self::term);
        match expr {
            Expr::UnaryExpr { .. } | Expr::BoolExpr { .. } | Expr::Membership { .. } => {
                format!("({text})")
            }
            _ => text,
        }
    }

    pub(super) fn list(&mut self, items: &[Ref<Expr>]) -> String {
        self.each(items, &mut Self::term)
    }

    fn each(&mut self, items: &[Ref<Expr>], part: Part<'_, 'a>) -> String {
        Vec::from_iter(items.iter().map(|item| part(self, item))).join(", ")
    }

    /// Only the outermost step is negated. The two sides of an equality count as part of that step.
    pub(super) fn negated(&mut self, expr: &Expr, before: &mut Vec<String>) -> String {
        match expr {
            Expr::AssignExpr { .. } => self.compose(expr, &mut |writer, side| {
                let text = writer.looked_up(side, before);
                if name_of(side).is_some_and(|name| name != "_") {
                    format!("[{text}][0]")
                } else {
                    text
                }
            }),
            Expr::BoolExpr { op: BoolOp::Eq, .. } => {
                self.compose(expr, &mut |writer, side| writer.looked_up(side, before))
            }
            Expr::RefDot { .. } | Expr::RefBrack { .. } => self.looked_up(expr, before),
            _ => self.compose(expr, &mut |writer, part| writer.operand(part, before)),
        }
    }

    /// A reference stays where it is, and its keys are worked out first.
    fn looked_up(&mut self, expr: &Expr, before: &mut Vec<String>) -> String {
        match expr {
            Expr::Var { .. } => self.term(expr),
            Expr::RefDot { .. } => {
                self.compose(expr, &mut |writer, it| writer.looked_up(it, before))
            }
            Expr::RefBrack { refr, index, .. } => {
                let (collection, key) = (self.looked_up(refr, before), self.operand(index, before));
                // A name alone could be taken for a variable to find values for.
                let is_settled = self.scope.renamed.is_none() && self.scope.bound.contains(&key);
                let stays = is_settled || key == "_" || is_always_defined(index);
                format!("{collection}[{}]", if stays { key } else { format!("[{key}][0]") })
            }
            _ => self.operand(expr, before),
        }
    }

    /// A collection that is written out may be a pattern, with `_` in it.
    fn operand(&mut self, expr: &Expr, before: &mut Vec<String>) -> String {
        match expr {
            Expr::Array { .. } | Expr::Set { .. } | Expr::Object { .. } => {
                self.compose(expr, &mut |writer, part| writer.operand(part, before))
            }
            _ => self.named(expr, before),
        }
    }

    pub(super) fn compose(&mut self, expr: &Expr, part: Part<'_, 'a>) -> String {
        match expr {
            Expr::String { value, .. } | Expr::RawString { value, .. } => value.to_string(),
            Expr::Number { span, .. } | Expr::Bool { span, .. } | Expr::Null { span, .. } => {
                span.text().into()
            }
            Expr::Var { span, .. } => {
                let Some(renamed) = &self.scope.renamed else { return span.text().into() };
                let name = renamed.get(span.text()).map_or(span.text(), String::as_str);
                if !matches!(name, "_" | "input" | "data") {
                    self.mentioned.push(name.into());
                }
                name.into()
            }
            Expr::Array { items, .. } => format!("[{}]", self.each(items, part)),
            Expr::Set { items, .. } if items.is_empty() => "set()".into(),
            Expr::Set { items, .. } => format!("{{{}}}", self.each(items, part)),
            Expr::Object { fields, .. } => {
                let field = |(_, key, value): &(_, Ref<Expr>, Ref<Expr>)| {
                    format!("{}: {}", part(self, key), part(self, value))
                };
                format!("{{{}}}", Vec::from_iter(fields.iter().map(field)).join(", "))
            }
            Expr::ArrayCompr { term, query, .. } => format!("[{}]", self.gather(&[term], query)),
            Expr::SetCompr { term, query, .. } => format!("{{{}}}", self.gather(&[term], query)),
            Expr::ObjectCompr { key, value, query, .. } => {
                format!("{{{}}}", self.gather(&[key, value], query))
            }
            Expr::Call { fcn, params, .. } if name_of(fcn) == Some("walk") && params.len() == 1 => {
                format!("walk_pairs({})[_]", self.each(params, part))
            }
            Expr::Call { fcn, params, .. } => {
                format!("{}({})", self.term(fcn), self.each(params, part))
            }
            Expr::UnaryExpr { expr, .. } => format!("-{}", part(self, expr)),
            Expr::RefDot { refr, field, .. } => format!("{}.{}", part(self, refr), field.0.text()),
            Expr::RefBrack { refr, index, .. } => {
                format!("{}[{}]", part(self, refr), part(self, index))
            }
            Expr::BinExpr { op, lhs, rhs, .. } => {
                let name = if *op == BinOp::Union { "or" } else { "and" };
                format!("wardian_{name}({}, {})", part(self, lhs), part(self, rhs))
            }
            Expr::ArithExpr { op, lhs, rhs, .. } => {
                format!("wardian_{}({}, {})", function(op), part(self, lhs), part(self, rhs))
            }
            Expr::BoolExpr { op, lhs, rhs, .. } => {
                format!("{} {} {}", part(self, lhs), sign(op), part(self, rhs))
            }
            Expr::AssignExpr { op, lhs, rhs, .. } => {
                let sign = if *op == AssignOp::ColEq { ":=" } else { "=" };
                format!("{} {sign} {}", part(self, lhs), part(self, rhs))
            }
            Expr::Membership { key, value, collection, .. } => {
                let key = key.as_ref().map(|key| part(self, key) + ", ").unwrap_or_default();
                format!("{key}{} in {}", part(self, value), part(self, collection))
            }
        }
    }

    /// The inside of a comprehension.
    fn gather(&mut self, results: &[&Ref<Expr>], query: &Query) -> String {
        self.nested(|writer| {
            let mut body = writer.statements(query);
            let results = Vec::from_iter(results.iter().map(|it| writer.result(it, &mut body)));
            format!("{} | {}", results.join(": "), body.join("; "))
        })
    }
}

pub(super) fn is_always_defined(expr: &Expr) -> bool {
    match expr {
        Expr::Array { items, .. } | Expr::Set { items, .. } => {
            items.iter().all(|item| is_always_defined(item))
        }
        Expr::Object { fields, .. } => {
            fields.iter().all(|(_, key, value)| is_always_defined(key) && is_always_defined(value))
        }
        Expr::String { .. }
        | Expr::RawString { .. }
        | Expr::Number { .. }
        | Expr::Bool { .. }
        | Expr::Null { .. }
        | Expr::ArrayCompr { .. }
        | Expr::SetCompr { .. }
        | Expr::ObjectCompr { .. } => true,
        _ => false,
    }
}

fn function(operator: &ArithOp) -> &'static str {
    match operator {
        ArithOp::Add => "plus",
        ArithOp::Sub => "minus",
        ArithOp::Mul => "mul",
        ArithOp::Div => "div",
        ArithOp::Mod => "rem",
    }
}

fn sign(operator: &BoolOp) -> &'static str {
    match operator {
        BoolOp::Lt => "<",
        BoolOp::Le => "<=",
        BoolOp::Eq => "==",
        BoolOp::Ge => ">=",
        BoolOp::Gt => ">",
        BoolOp::Ne => "!=",
    }
}
