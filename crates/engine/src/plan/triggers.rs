//! `replace_triggered_by`.

use wardian_addr::ResourceInstance;
use wardian_lang::{instance_key, path_step};
use wardian_plan::{Action, Change};
use wardian_syntax::{Access, Diagnostic, Expr, ExprKind, PostfixKind, Traversal};
use wardian_value::Value;

use super::Planner;
use crate::program::Located;
use crate::resource::Site;
use crate::walk::{Attempt, Failed};

impl Planner<'_> {
    pub(super) fn is_triggered(&self, site: &Site<'_>) -> Attempt<bool> {
        let triggers = site.block().map_or(&[][..], |block| &block.lifecycle.replace_triggered_by);
        triggers.iter().try_fold(false, |fired, trigger| Ok(fired | self.fires(site, trigger)?))
    }

    /// A whole block or instance fires on an update or a replacement; an attribute, when it differs.
    fn fires(&self, site: &Site<'_>, trigger: &Expr) -> Attempt<bool> {
        let invalid = |detail: String| {
            site.report(
                Diagnostic::error("Invalid replace_triggered_by", detail).at(trigger.span()),
            )
        };
        let (program, place) = (self.walk.program, site.place(None));
        let mut accesses = Vec::new();
        let traversal = flatten(site, trigger, &mut accesses)?;
        let Some(Ok(Located::Node(node, used))) =
            traversal.map(|it| program.locate(place.module, &it))
        else {
            return Err(invalid(
                "Only a managed resource, or an attribute of one, can be a trigger.".into(),
            ));
        };
        let resource = program.resource(node).ok_or(Failed)?.addr.resource.clone();
        let (key, path) = match &accesses[used..] {
            [Access::Index(key), path @ ..] => (instance_key(key), path),
            path => (None, path),
        };
        let is_whole_block = key.is_none() && path.is_empty();
        let first = ResourceInstance {
            module: site.addr.instance.module.clone(),
            resource,
            key: key.unwrap_or_default(),
        };

        let changes = self.changes[node].get().map_or(&[][..], Vec::as_slice);
        let from_first = &changes[changes.partition_point(|change| change.addr.instance < first)..];
        let is_named = |change: &&Change| {
            change.addr.instance.module == first.module
                && (is_whole_block || change.addr.instance.key == first.key)
        };
        let mut named = from_first
            .iter()
            .take_while(is_named)
            .filter(|it| it.addr.deposed.is_none())
            .peekable();
        if named.peek().is_none() && !is_whole_block && !self.selection.is_partial() {
            return Err(invalid(format!("There is no instance {first}.")));
        }
        let path: Vec<_> = path.iter().filter_map(path_step).collect();
        let part = |value: &Value| value.at(&path).filter(|part| !part.is_null()).cloned();
        let fires = |change: &Change| {
            let is_modified = change.action == Action::Update || change.action.is_replace();
            let is_unknown = (0..=path.len())
                .any(|n| change.after.at(&path[..n]).is_some_and(|it| !it.is_known()));
            is_modified
                && (path.is_empty() || is_unknown || part(&change.before) != part(&change.after))
        };
        if !is_whole_block {
            return Ok(named.any(fires));
        }
        let mut known = self.triggers.lock();
        Ok(*known.entry((node, site.instance.frame)).or_insert_with(|| named.any(fires)))
    }
}

/// The reference that a trigger starts with. All of its steps, with keys evaluated, go to `accesses`.
fn flatten(site: &Site<'_>, expr: &Expr, accesses: &mut Vec<Access>) -> Attempt<Option<Traversal>> {
    if let Some(traversal) = expr.as_traversal() {
        accesses.extend(traversal.steps.iter().map(|step| step.access.clone()));
        return Ok(Some(traversal));
    }
    let expr = expr.unquoted().unwrap_or_else(|| expr.clone());
    let ExprKind::Postfix(base, operators) = expr.kind() else { return Ok(None) };
    let traversal = flatten(site, base, accesses)?;
    for operator in operators {
        accesses.push(match &operator.kind {
            PostfixKind::Attr(name) => Access::Attr(name.clone()),
            PostfixKind::Index(key) => Access::Index(site.place(None).eval(key)?),
            _ => return Ok(None),
        });
    }
    Ok(traversal)
}
