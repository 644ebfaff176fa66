//! What an expression depends on, found without evaluating it.

use wardian_syntax::{Expr, ExprKind, Loop, Part, Postfix, PostfixKind, Span, Traversal};
use wardian_value::Str;

use crate::eval::Callee;

/// Visits, in the order written, each traversal whose root no enclosing `for` binds.
pub fn traversals(expr: &Expr, visit: &mut dyn FnMut(&Traversal)) {
    walk(expr, &mut |expr| {
        if let ExprKind::Traversal(traversal) = expr.kind() {
            visit(traversal);
        }
    });
}

/// Visits the provider's local name and the function of each `provider::a::b()`.
pub fn provider_calls(expr: &Expr, visit: &mut dyn FnMut(&str, &str, Span)) {
    walk(expr, &mut |expr| {
        if let ExprKind::Call(call) = expr.kind()
            && let Callee::Provider { provider, function } = Callee::named(&call.name)
        {
            visit(provider, function, call.name_span);
        }
    });
}

fn walk(expr: &Expr, visit: &mut dyn FnMut(&Expr)) {
    Walker { bound: Vec::new(), visit }.expr(expr);
}

struct Walker<'a> {
    bound: Vec<&'a Str>,
    /// Sees calls and free traversals.
    visit: &'a mut dyn FnMut(&Expr),
}

impl<'a> Walker<'a> {
    fn expr(&mut self, expr: &'a Expr) {
        match expr.kind() {
            ExprKind::Literal(_) | ExprKind::Name(_) => {}
            ExprKind::Traversal(traversal) if self.bound.contains(&&traversal.root) => {}
            ExprKind::Traversal(_) => (self.visit)(expr),
            ExprKind::Postfix(source, steps) => {
                self.expr(source);
                self.steps(steps);
            }
            ExprKind::Group(inner) | ExprKind::Unary(_, inner) => self.expr(inner),
            ExprKind::Binary(first, rest) => {
                self.all([first].into_iter().chain(rest.iter().map(|(_, operand)| operand)))
            }
            ExprKind::Conditional(branches, otherwise) => {
                self.all(
                    branches
                        .iter()
                        .flat_map(|branch| [&branch.condition, &branch.result])
                        .chain([otherwise]),
                );
            }
            ExprKind::Tuple(elements) => self.all(elements),
            ExprKind::Object(items) => self.all(items.iter().flat_map(|(key, value)| [key, value])),
            ExprKind::Call(call) => {
                (self.visit)(expr);
                // The second argument of `convert` is a type, whose keywords only look like references.
                let values =
                    if Callee::named(&call.name) == Callee::Convert { 1 } else { usize::MAX };
                self.all(call.arguments.iter().take(values));
            }
            ExprKind::For(each) => {
                self.in_loop(&each.head, |walker| {
                    walker.all(each.key.iter().chain([&each.value]).chain(&each.filter))
                });
            }
            ExprKind::Template(parts) => self.parts(parts),
            // Evaluation reports a malformed template.
            ExprKind::JsonString(string) => self.all(string.template().ok()),
        }
    }

    fn all(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) {
        exprs.into_iter().for_each(|expr| self.expr(expr));
    }

    fn steps(&mut self, steps: &'a [Postfix]) {
        for step in steps {
            match &step.kind {
                PostfixKind::Attr(_) => {}
                PostfixKind::Index(key) => self.expr(key),
                PostfixKind::Splat(each) => self.steps(each),
            }
        }
    }

    fn parts(&mut self, parts: &'a [Part]) {
        for part in parts {
            match part {
                Part::Text(_) => {}
                Part::Interpolation(expr) => self.expr(expr),
                Part::If { condition, then, otherwise } => {
                    self.expr(condition);
                    self.parts(then);
                    self.parts(otherwise);
                }
                Part::For(head, body) => self.in_loop(head, |walker| walker.parts(body)),
            }
        }
    }

    fn in_loop(&mut self, head: &'a Loop, body: impl FnOnce(&mut Self)) {
        self.expr(&head.collection);
        let outer = self.bound.len();
        self.bound.extend(head.key.iter().chain([&head.value]));
        body(self);
        self.bound.truncate(outer);
    }
}
