//! Expressions that name something and are never evaluated as a whole.

use wardian_addr::{InstanceKey, Mode, ModuleStep, Resource, ResourceInstance, Target};
use wardian_syntax::{Access, Expr, ExprKind, PostfixKind, Traversal};
use wardian_value::Str;

use super::ProviderRef;
use super::call::PROVIDER_FOR_EACH;
use super::decoder::{Decoder, Parts};
use crate::reference::instance_key;
use crate::{Reference, eval_constant};

/// A name, and the key in brackets after it.
type Keyed = (Str, Option<Expr>);

pub(super) enum Segment {
    Name(Str),
    Key(Expr),
}

/// A module or a resource, whose keys may be any expression.
pub(super) struct ObjectAddress {
    pub module: Vec<Keyed>,
    pub resource: Option<(Resource, Option<Expr>)>,
}

/// The names and keys of `a.b[c].d`, if the expression has only those.
pub(super) fn segments(expr: &Expr) -> Option<Vec<Segment>> {
    let (start, postfixes) = match expr.kind() {
        ExprKind::Postfix(start, postfixes) => (start.as_traversal()?, &postfixes[..]),
        _ => (expr.as_traversal()?, &[][..]),
    };
    let mut segments = vec![Segment::Name(start.root)];
    segments.extend(start.steps.into_iter().map(|step| match step.access {
        Access::Attr(name) => Segment::Name(name),
        Access::Index(key) => Segment::Key(Expr::new(ExprKind::Literal(key), step.span)),
    }));
    for postfix in postfixes {
        segments.push(match &postfix.kind {
            PostfixKind::Attr(name) => Segment::Name(name.clone()),
            PostfixKind::Index(key) => Segment::Key(key.clone()),
            PostfixKind::Splat(_) => return None,
        });
    }
    Some(segments)
}

/// As [`segments`], where no name has more than one key.
fn keyed_names(expr: &Expr) -> Option<Vec<Keyed>> {
    let mut names: Vec<Keyed> = Vec::new();
    for segment in segments(expr)? {
        match (segment, names.last_mut()) {
            (Segment::Name(name), _) => names.push((name, None)),
            (Segment::Key(key), Some((_, slot @ None))) => *slot = Some(key),
            _ => return None,
        }
    }
    Some(names)
}

fn object_address(expr: &Expr) -> Option<ObjectAddress> {
    let names = keyed_names(expr)?;
    let mut rest = &names[..];
    let mut module = Vec::new();
    while let [(keyword, None), call, tail @ ..] = rest
        && keyword == "module"
    {
        module.push(call.clone());
        rest = tail;
    }
    let (keyword, type_name, (name, key)) = match rest {
        [] => return Some(ObjectAddress { module, resource: None }),
        [(keyword, None), (type_name, None), name] => (keyword.as_str(), type_name, name),
        [(type_name, None), name] if type_name != "data" => ("resource", type_name, name),
        _ => return None,
    };
    let modes = [Mode::Managed, Mode::Data, Mode::Ephemeral];
    let mode = modes.into_iter().find(|mode| mode.keyword() == keyword)?;
    let resource = Resource::new(mode, type_name.clone(), name.clone());
    Some(ObjectAddress { module, resource: Some((resource, key.clone())) })
}

/// JSON has only strings to write an address in.
pub(super) fn without_json_quotes(expr: &Expr) -> Expr {
    let is_json = matches!(expr.kind(), ExprKind::JsonString(_));
    is_json.then(|| expr.unquoted()).flatten().unwrap_or_else(|| expr.clone())
}

impl Decoder<'_> {
    /// Accepts the quotes of Terraform 0.11, with a warning.
    fn without_quotes(&mut self, expr: &Expr) -> Expr {
        let Some(inner) = expr.unquoted().filter(|inner| segments(inner).is_some()) else {
            return expr.clone();
        };
        if matches!(expr.kind(), ExprKind::Literal(_)) {
            let detail = "A reference or keyword is written without quotes here. Remove them.";
            self.warn(expr.span(), "Quoted references are deprecated", detail);
        }
        inner
    }

    /// `expected` tells what to write instead.
    pub(super) fn traversal(&mut self, expr: &Expr, expected: &str) -> Option<Traversal> {
        let traversal = self.without_quotes(expr).as_traversal();
        if traversal.is_none() {
            self.error(expr.span(), "Invalid expression", expected);
        }
        traversal
    }

    pub(super) fn depends_on(&mut self, parts: &Parts) -> Vec<Traversal> {
        const EXPECTED: &str = "Name a resource or a module, as in random_id.a or module.b. \
                                depends_on is read before anything is evaluated.";
        self.refuse_override(parts, "depends_on");
        let items = self.list(parts, "depends_on");
        let traversals: Vec<_> =
            items.iter().filter_map(|expr| self.traversal(expr, EXPECTED)).collect();
        for traversal in &traversals {
            if Reference::parse(traversal).is_ok_and(|(_, used)| used < traversal.steps.len()) {
                let detail = "Name the whole object, and leave out the attribute.";
                self.error(traversal.span, "Invalid depends_on reference", detail);
            }
        }
        traversals
    }

    pub fn provider_ref(&mut self, expr: &Expr) -> Option<ProviderRef> {
        let span = expr.span();
        let (name, alias) = match keyed_names(&self.without_quotes(expr)).as_deref() {
            Some([(name, None)]) => (name.clone(), None),
            Some([(name, None), (alias, key)]) => {
                if key.is_some() {
                    self.unsupported(span, PROVIDER_FOR_EACH.0, PROVIDER_FOR_EACH.1);
                }
                (name.clone(), Some(alias.clone()))
            }
            _ => {
                let detail = "Give a provider's name and an optional alias, as in aws or aws.east.";
                self.error(span, "Invalid provider configuration reference", detail);
                return None;
            }
        };
        self.check_provider_name(&name, span);
        Some(ProviderRef { name, alias, span })
    }

    pub(super) fn object_address(&mut self, expr: &Expr) -> Option<ObjectAddress> {
        let address = object_address(&without_json_quotes(expr));
        if address.is_none() {
            let detail = "Give the address of a resource or a module, without quotes, as in \
                          random_id.a[0] or module.b.";
            self.error(expr.span(), "Invalid address", detail);
        }
        address
    }

    /// An address whose keys are constants.
    pub fn target(&mut self, expr: &Expr) -> Option<Target> {
        let address = self.object_address(expr)?;
        let steps = address.module.into_iter();
        let steps = steps.map(|(call, key)| Some(ModuleStep { call, key: self.key(key)? }));
        let module = steps.collect::<Option<_>>()?;
        Some(match address.resource {
            None => Target::Module(module),
            Some((resource, key)) => {
                Target::Resource(ResourceInstance { module, resource, key: self.key(key)? })
            }
        })
    }

    fn key(&mut self, expr: Option<Expr>) -> Option<InstanceKey> {
        let Some(expr) = expr else { return Some(InstanceKey::None) };
        let key = eval_constant(&expr).ok().as_ref().and_then(instance_key);
        if key.is_none() {
            let detail = "A key here is a quoted string or a whole number, written out.";
            self.error(expr.span(), "Invalid address", detail);
        }
        key
    }
}
