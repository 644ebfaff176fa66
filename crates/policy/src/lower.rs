//! Writes a module again in the plain form that OPA's compiler would give it.
//!
//! Regorus evaluates what is written, and the two then differ, mostly where something is undefined:
//!
//! | Written | Becomes | Or else regorus would |
//! |---|---|---|
//! | `p contains a.b if q` | `p contains v if { q; v := a.b }` | drop every result if one is undefined |
//! | `p := a.b if q else := c` | the same, in each branch | never reach the `else` |
//! | `p = 1 { q } { r }` | two rules | give `true` for the second body |
//! | `not f(a.b)` | `v := a.b; not f(v)` | hold where `a.b` is undefined |
//! | `not a[b.c]` | `v := b.c; not a[[v][0]]` | look in `a` for values of `v` |
//! | `not x = 1` | `not [x][0] = 1` | give `x` that value, if its own `=` comes later |
//! | `every x in c { q }` | `c` also names what `q` uses | run `q` before its variables have values |
//! | `f(x, x)` | `f(x, v) if x == v` | hold for any two arguments |
//! | `[k \| some k; a[k]]` | `[v \| some v; a[v]]` | use any `k` from outside |
//! | `with limit as 1` | `with data.main.limit as 1` | not find the rule |
//! | `a + b`, `some x in c` | calls of our own | stop at a `null` |
//! | `[k, v] := walk(x)` | `[k, v] := walk_pairs(x)[_]` | hold for no pair |

mod expression;

use std::collections::{BTreeSet, HashMap, HashSet};

use regorus::unstable::{
    AssignOp, Expr, Literal, LiteralStmt, Module, Query, Rule, RuleBody, RuleHead, Span,
};

use self::expression::is_always_defined;

/// Encloses the number of the line that the text after it is from. No string is written with one.
const LINE: char = '\0';

/// `module` is parsed from `text`. Each rule and statement stays on its line, for messages.
pub(crate) fn lowered(
    text: &str,
    module: &Module,
    is_old: bool,
    is_function: &dyn Fn(&str) -> bool,
) -> String {
    let start = module.policy.first().map_or(text.len(), |rule| rule.span().start as usize);
    let imported = module.imports.iter().filter_map(|import| {
        let last = || import.refr.span().text().rsplit('.').next();
        import.r#as.as_ref().map(Span::text).or_else(last)
    });
    let (is_old, imported) = (is_old && !module.rego_v1, imported.collect());
    let (package, made, mentioned, scope) = Default::default();
    let mut writer = Writer { is_old, package, imported, is_function, made, mentioned, scope };
    writer.package = writer.term(&module.package.refr);
    let rules: String = module.policy.iter().map(|rule| writer.rule(rule)).collect();
    let mut lowered = text[..start].to_owned();
    let mut line = lowered.matches('\n').count() + 1;
    for (at, piece) in rules.split(LINE).enumerate() {
        if at % 2 == 0 {
            lowered += piece;
        } else {
            let breaks = piece.parse().unwrap_or(line).saturating_sub(line);
            lowered += &if breaks == 0 { " ".into() } else { "\n".repeat(breaks) };
            line += breaks;
        }
    }
    lowered
}

struct Writer<'a> {
    is_old: bool,
    package: String,
    imported: HashSet<&'a str>,
    is_function: &'a dyn Fn(&str) -> bool,
    /// How many variables it has made up.
    made: usize,
    /// Each name that has been written inside a comprehension or an `every`.
    mentioned: Vec<String>,
    scope: Scope,
}

#[derive(Clone, Default)]
struct Scope {
    /// The variables that have been given a value. Any other name may be that of an undefined rule,
    /// or of a variable that a reference is to find values for.
    bound: HashSet<String>,
    /// Inside a comprehension or an `every`: the new name of each variable that it declares.
    renamed: Option<HashMap<String, String>>,
}

impl Writer<'_> {
    fn rule(&mut self, rule: &Rule) -> String {
        self.scope = Scope::default();
        match rule {
            Rule::Default { span, refr, args, value, .. } => {
                let args =
                    if args.is_empty() { "".into() } else { format!("({})", self.list(args)) };
                format!("{}default {}{args} = {}", at(span), self.term(refr), self.term(value))
            }
            Rule::Spec { span, head, bodies } if bodies.is_empty() => {
                at(span) + &self.definition(head, &[])
            }
            Rule::Spec { span, head, bodies } => (bodies.chunk_by(|_, next| next.is_else))
                .map(|chain| at(span) + &self.definition(head, chain))
                .collect(),
        }
    }

    /// `chain` is a body and each `else` after it.
    fn definition(&mut self, head: &RuleHead, chain: &[RuleBody]) -> String {
        let (mut conditions, mut results) = (Vec::new(), Vec::new());
        self.scope = Scope::default();
        let (mut text, assign) = match head {
            RuleHead::Compr { refr, assign, .. } => (self.path(refr, &mut results), Some(assign)),
            RuleHead::Func { refr, args, assign, .. } => {
                let args =
                    Vec::from_iter(args.iter().map(|it| self.parameter(it, &mut conditions)));
                (format!("{}({})", self.term(refr), args.join(", ")), Some(assign))
            }
            RuleHead::Set { refr, key, .. } => {
                let path = self.path(refr, &mut results);
                let text = match key.as_ref().map(|key| self.result(key, &mut results)) {
                    Some(key) if self.is_old && name_of(refr).is_some() => format!("{path}[{key}]"),
                    Some(key) => format!("{path} contains {key}"),
                    None => path,
                };
                (text, None)
            }
        };
        let first = (assign, chain.first().map(|body| &*body.query));
        let others = chain.iter().skip(1).map(|body| (Some(&body.assign), Some(&*body.query)));
        let parameters = self.scope.clone();
        for (place, (assign, query)) in [first].into_iter().chain(others).enumerate() {
            let (mut body, mut results) = (conditions.clone(), results.clone());
            self.scope.clone_from(&parameters);
            body.extend(query.into_iter().flat_map(|query| self.statements(query)));
            if place > 0 {
                text += " else";
            }
            text += &match assign {
                Some(Some(assign)) => format!(" = {}", self.named(&assign.value, &mut results)),
                Some(None) => " = true".into(),
                None => String::new(),
            };
            body.append(&mut results);
            let body = if body.is_empty() { "true".into() } else { body.join("; ") };
            text += &format!("{} {{ {body} }}", if self.is_old { "" } else { " if" });
        }
        text
    }

    /// A rule's name, with any keys.
    fn path(&mut self, path: &Expr, moved: &mut Vec<String>) -> String {
        match path {
            Expr::RefBrack { refr, index, .. } => {
                format!("{}[{}]", self.path(refr, moved), self.result(index, moved))
            }
            _ => self.compose(path, &mut |writer, part| writer.path(part, moved)),
        }
    }

    fn parameter(&mut self, parameter: &Expr, conditions: &mut Vec<String>) -> String {
        match name_of(parameter) {
            Some(name) if name != "_" && !self.scope.bound.insert(name.into()) => {
                let other = self.fresh();
                conditions.push(format!("{name} == {other}"));
                other
            }
            _ => self.term(parameter),
        }
    }

    fn statements(&mut self, query: &Query) -> Vec<String> {
        query.stmts.iter().map(|statement| self.statement(statement)).collect()
    }

    fn statement(&mut self, LiteralStmt { span, literal, with_mods, .. }: &LiteralStmt) -> String {
        let mut steps = Vec::new();
        let last = match literal {
            Literal::SomeVars { vars, .. } => {
                let names = Vec::from_iter(vars.iter().map(|name| self.introduce(name.text())));
                format!("some {}", names.join(", "))
            }
            Literal::SomeIn { key, value, collection, .. } => {
                let collection = self.term(collection);
                let names = Vec::from_iter(key.iter().chain([value]).map(|it| self.declare(it)));
                format!("some {} in wardian_members({collection})", names.join(", "))
            }
            Literal::Expr { expr, .. } => match &**expr {
                Expr::AssignExpr { op: AssignOp::ColEq, lhs, rhs, .. } => {
                    let value = self.term(rhs);
                    format!("{} := {value}", self.declare(lhs))
                }
                _ => self.compose(expr, &mut Self::term),
            },
            Literal::NotExpr { expr, .. } => format!("not {}", self.negated(expr, &mut steps)),
            Literal::Every { key, value, domain, query, .. } => {
                self.every(key.iter().chain([value]), domain, query)
            }
        };
        let mut with = String::new();
        for modifier in with_mods {
            with += &format!(
                " with {} as {}",
                self.replaced(&modifier.refr),
                self.term(&modifier.r#as)
            );
        }
        steps.push(last);
        at(span) + &steps.join(&format!("{with}; ")) + &with
    }

    /// Regorus orders an `every` by its domain alone. So the domain gets a comprehension that stops
    /// at once, and that names whatever the body does.
    fn every<'s>(
        &mut self,
        names: impl Iterator<Item = &'s Span>,
        domain: &Expr,
        query: &Query,
    ) -> String {
        let domain = self.term(domain);
        self.nested(|writer| {
            let names = Vec::from_iter(names.map(|name| writer.bind(name.text()))).join(", ");
            let start = writer.mentioned.len();
            let body = writer.statements(query).join("; ");
            let used = BTreeSet::from_iter(&writer.mentioned[start..]);
            let used = String::from_iter(used.iter().map(|name| format!("; {name} = 0")));
            format!(
                "every {names} in [wardian_members({domain}), [0 | false{used}]][0] {{ {body} }}"
            )
        })
    }

    fn nested(&mut self, write: impl FnOnce(&mut Self) -> String) -> String {
        let outer = self.scope.clone();
        self.scope.renamed.get_or_insert_default();
        let text = write(self);
        self.scope = outer;
        text
    }

    /// The name for a variable that has no value yet.
    fn introduce(&mut self, name: &str) -> String {
        self.scope.bound.remove(name);
        let new = self.fresh();
        let Some(renamed) = &mut self.scope.renamed else { return name.into() };
        renamed.insert(name.into(), new.clone());
        new
    }

    /// The name for a variable that is being given its value.
    fn bind(&mut self, name: &str) -> String {
        let name = if name == "_" { name.into() } else { self.introduce(name) };
        self.scope.bound.insert(name.clone());
        name
    }

    fn declare(&mut self, pattern: &Expr) -> String {
        match pattern {
            Expr::Var { span, .. } => self.bind(span.text()),
            Expr::Array { .. } | Expr::Object { .. } => self.compose(pattern, &mut Self::declare),
            _ => self.term(pattern),
        }
    }

    /// What a `with` stands in for.
    fn replaced(&mut self, target: &Expr) -> String {
        let is_own = name_of(target).is_some_and(|name| {
            !matches!(name, "input" | "data")
                && !self.imported.contains(name)
                && !(self.is_function)(name)
        });
        let target = self.term(target);
        if is_own { format!("data.{}.{target}", self.package) } else { target }
    }

    /// A key or an element. A name alone is undefined for all solutions or for none, and so stays.
    fn result(&mut self, expr: &Expr, moved: &mut Vec<String>) -> String {
        if name_of(expr).is_some() { self.term(expr) } else { self.named(expr, moved) }
    }

    /// A variable that a new statement gives the value of `expr`, if that may be undefined.
    fn named(&mut self, expr: &Expr, moved: &mut Vec<String>) -> String {
        let text = self.term(expr);
        if is_always_defined(expr) || text == "_" || self.scope.bound.contains(&text) {
            return text;
        }
        let name = self.fresh();
        moved.push(format!("{name} := {text}"));
        name
    }

    fn fresh(&mut self) -> String {
        self.made += 1;
        format!("wardian_{}", self.made)
    }
}

fn at(span: &Span) -> String {
    format!("{LINE}{}{LINE}", span.line)
}

fn name_of(expr: &Expr) -> Option<&str> {
    if let Expr::Var { span, .. } = expr { Some(span.text()) } else { None }
}
