//! The expression tree, and the views of it that need no evaluation.

use std::fmt;
use std::sync::{Arc, OnceLock};

use wardian_value::{Str, Value};

use crate::parser::{Location, Parser};
use crate::{Diagnostic, Span};

/// An expression. Clones share one tree.
#[derive(Clone, Debug)]
pub struct Expr(Arc<(Span, ExprKind)>);

#[derive(Debug)]
pub enum ExprKind {
    /// A number, `true`, `false`, `null`, or a string with nothing interpolated.
    Literal(Value),
    /// A bare name as the key of an object, where it stands for a string.
    Name(Str),
    Traversal(Traversal),
    /// Accesses that are not part of a traversal: `a[b].c` is the traversal `a` and two of these.
    Postfix(Expr, Box<[Postfix]>),
    /// `(a)`, or `"${a}"`, which keeps the type of `a`.
    Group(Expr),
    Unary(UnaryOp, Expr),
    /// Operations applied from left to right. Tighter ones are nested in the right operands.
    Binary(Expr, Box<[(BinaryOp, Expr)]>),
    /// `a ? b : c ? d : e` is two branches and `e`.
    Conditional(Box<[Branch]>, Expr),
    Tuple(Box<[Expr]>),
    Object(Box<[(Expr, Expr)]>),
    Call(Call),
    For(Box<For>),
    Template(Box<[Part]>),
    JsonString(JsonString),
}

/// A name followed by accesses that are all written out, such as `a.b[0]["c"]`.
#[derive(Clone, Debug)]
pub struct Traversal {
    pub root: Str,
    pub steps: Vec<TraversalStep>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct TraversalStep {
    pub access: Access,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Access {
    Attr(Str),
    Index(Value),
}

#[derive(Debug)]
pub struct Postfix {
    pub kind: PostfixKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum PostfixKind {
    Attr(Str),
    Index(Expr),
    /// `[*]` or `.*`, with the accesses that it applies to each element.
    Splat(Box<[Postfix]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Negate,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

#[derive(Debug)]
pub struct Branch {
    pub condition: Expr,
    pub result: Expr,
}

#[derive(Clone, Debug)]
pub struct Call {
    /// With its namespaces, as in `provider::time::rfc3339_parse`.
    pub name: Str,
    pub name_span: Span,
    pub arguments: Box<[Expr]>,
    /// Whether `...` follows the last argument.
    pub expands: bool,
}

/// `for key, value in collection`, in an expression or a template.
#[derive(Debug)]
pub struct Loop {
    pub key: Option<Str>,
    pub value: Str,
    pub collection: Expr,
}

#[derive(Debug)]
pub struct For {
    pub head: Loop,
    /// Present when the result is an object.
    pub key: Option<Expr>,
    pub value: Expr,
    /// Whether `...` gathers the values that share a key.
    pub groups: bool,
    pub filter: Option<Expr>,
}

/// A piece of a template, after whitespace has been stripped.
#[derive(Debug)]
pub enum Part {
    Text(Str),
    Interpolation(Expr),
    If { condition: Expr, then: Box<[Part]>, otherwise: Box<[Part]> },
    For(Loop, Box<[Part]>),
}

/// A string in a JSON file. Where it is used decides whether it is text, a template or a reference.
#[derive(Debug)]
pub struct JsonString {
    text: Str,
    location: Location,
    template: OnceLock<Result<Expr, Box<Diagnostic>>>,
}

impl JsonString {
    pub(crate) fn new(text: Str, location: Location) -> Self {
        Self { text, location, template: OnceLock::new() }
    }

    pub fn text(&self) -> &Str {
        &self.text
    }

    pub fn template(&self) -> Result<&Expr, &Diagnostic> {
        let parse =
            || Parser::template(&self.text, self.location).whole_template().map_err(Box::new);
        self.template.get_or_init(parse).as_ref().map_err(Box::as_ref)
    }

    fn expression(&self) -> Option<Expr> {
        Parser::code(&self.text, self.location).whole_expression().ok()
    }
}

impl Expr {
    pub fn new(kind: ExprKind, span: Span) -> Self {
        Self(Arc::new((span, kind)))
    }

    pub fn span(&self) -> Span {
        self.0.0
    }

    pub fn kind(&self) -> &ExprKind {
        &self.0.1
    }

    /// The same for all clones, and different from that of any other expression still alive.
    pub fn identity(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub fn as_traversal(&self) -> Option<Traversal> {
        let bare = |root| Some(Traversal { root, steps: Vec::new(), span: self.span() });
        match self.kind() {
            ExprKind::Traversal(traversal) => Some(traversal.clone()),
            ExprKind::Name(name) => bare(name.clone()),
            ExprKind::Literal(value) if value.is_null() => bare(Str::new_static("null")),
            ExprKind::Literal(value) => {
                bare(Str::new_static(if value.as_bool()? { "true" } else { "false" }))
            }
            ExprKind::JsonString(string) => string.expression()?.as_traversal(),
            _ => None,
        }
    }

    /// A lone name, such as `string` or `all`.
    pub fn as_keyword(&self) -> Option<Str> {
        self.as_traversal()
            .filter(|traversal| traversal.steps.is_empty())
            .map(|traversal| traversal.root)
    }

    pub fn as_list(&self) -> Option<Vec<Expr>> {
        match self.kind() {
            ExprKind::Tuple(elements) => Some(elements.to_vec()),
            _ => None,
        }
    }

    /// Keys and values, in the order written.
    pub fn as_map(&self) -> Option<Vec<(Expr, Expr)>> {
        match self.kind() {
            ExprKind::Object(items) => Some(items.to_vec()),
            _ => None,
        }
    }

    pub fn as_call(&self) -> Option<Call> {
        match self.kind() {
            ExprKind::Call(call) => Some(call.clone()),
            ExprKind::JsonString(string) => string.expression()?.as_call(),
            _ => None,
        }
    }

    /// The expression written inside a string: how JSON files, and native ones in the style of
    /// Terraform 0.11, spell references and types.
    pub fn unquoted(&self) -> Option<Expr> {
        match self.kind() {
            ExprKind::JsonString(string) => string.expression(),
            ExprKind::Literal(value) => {
                Parser::code(value.as_str()?, Location::Pinned(self.span())).whole_expression().ok()
            }
            _ => None,
        }
    }
}

impl fmt::Display for Traversal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.root)?;
        self.steps.iter().try_for_each(|step| step.access.fmt(f))
    }
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Attr(name) => write!(f, ".{name}"),
            Self::Index(key) => {
                let mut json = Vec::new();
                wardian_value::json::write_plain(key, &mut json);
                write!(f, "[{}]", String::from_utf8_lossy(&json))
            }
        }
    }
}
