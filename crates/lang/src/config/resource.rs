//! `resource`, `data`, `ephemeral` and `check` blocks.

use wardian_addr::{Mode, Resource};
use wardian_syntax::{Expr, Span};
use wardian_value::{Path, Step, Str};

use super::address::{segments, without_json_quotes};
use super::decoder::{Declaration, Decoder, ESCAPE, Parts, Shape};
use super::{CheckBlock, IgnoreChanges, Lifecycle, ProviderRef, ResourceBlock};
use crate::{Reference, path_step, traversals};

const META_ARGUMENTS: &[&str] = &["count", "for_each", "provider", "depends_on"];

const MANAGED: Shape = Shape {
    attributes: META_ARGUMENTS,
    blocks: &[("lifecycle", 0), ("provisioner", 1), ("connection", 0), ("locals", 0), ESCAPE],
};

const UNMANAGED: Shape =
    Shape { attributes: META_ARGUMENTS, blocks: &[("lifecycle", 0), ("locals", 0), ESCAPE] };

const MANAGED_LIFECYCLE: Shape = Shape {
    attributes: &[
        "enabled",
        "create_before_destroy",
        "prevent_destroy",
        "ignore_changes",
        "replace_triggered_by",
    ],
    blocks: &[("precondition", 0), ("postcondition", 0), ("action_trigger", 0)],
};

const UNMANAGED_LIFECYCLE: Shape =
    Shape { attributes: &["enabled"], blocks: &[("precondition", 0), ("postcondition", 0)] };

const CHECK: Shape = Shape { attributes: &[], blocks: &[("assert", 0), ("data", 2)] };

impl Decoder<'_> {
    pub(super) fn resource(
        &mut self,
        resource: &Resource,
        declaration: &Declaration,
    ) -> ResourceBlock {
        let (shape, lifecycle_shape) = match resource.mode() {
            Mode::Managed => (&MANAGED, &MANAGED_LIFECYCLE),
            Mode::Data | Mode::Ephemeral => (&UNMANAGED, &UNMANAGED_LIFECYCLE),
        };
        let parts = self.open(declaration, shape);
        self.check_name(resource.type_name(), "resource type", parts.span);
        self.check_name(resource.name(), "resource", parts.span);
        self.refuse_reserved(&parts, &["locals"]);
        let lifecycle = self.single_block(&parts, "lifecycle");
        let lifecycle = lifecycle.map(|block| self.closed(&block, lifecycle_shape));
        let provider = parts.expr("provider").and_then(|expr| self.provider_ref(expr));
        ResourceBlock {
            resource: resource.clone(),
            repetition: self.repetition(&parts, lifecycle.as_ref()),
            provider: provider.unwrap_or_else(|| self.implied_provider(resource, parts.span)),
            depends_on: self.depends_on(&parts),
            lifecycle: lifecycle.map(|parts| self.lifecycle(&parts)).unwrap_or_default(),
            provisioners: self.provisioners(&parts),
            check: None,
            span: parts.span,
            body: parts.rest,
        }
    }

    fn implied_provider(&mut self, resource: &Resource, span: Span) -> ProviderRef {
        let name = resource.implied_provider();
        if name.is_empty() {
            let detail = "A type starts with the name of its provider, as in random_id.";
            self.error(span, "Invalid resource type name", detail);
        }
        ProviderRef { name: name.into(), alias: None, span }
    }

    fn lifecycle(&mut self, parts: &Parts) -> Lifecycle {
        for trigger in parts.blocks("action_trigger") {
            self.unsupported(trigger.span, "actions", "Use a local-exec provisioner.");
        }
        let triggers = self.list(parts, "replace_triggered_by");
        Lifecycle {
            create_before_destroy: self.flag(parts, "create_before_destroy"),
            prevent_destroy: self.flag(parts, "prevent_destroy").unwrap_or(false),
            ignore_changes: self.ignore_changes(parts),
            replace_triggered_by: triggers.iter().filter_map(|expr| self.trigger(expr)).collect(),
            preconditions: self.conditions(parts, "precondition"),
            postconditions: self.conditions(parts, "postcondition"),
        }
    }

    fn ignore_changes(&mut self, parts: &Parts) -> IgnoreChanges {
        let keyword = parts.expr("ignore_changes").and_then(Expr::as_keyword);
        if keyword.as_deref() == Some("all") {
            return IgnoreChanges::All;
        }
        let items = self.list(parts, "ignore_changes");
        let paths: Vec<_> =
            items.iter().filter_map(|expr| Some((self.ignored_path(expr)?, expr.span()))).collect();
        if paths.is_empty() { IgnoreChanges::None } else { IgnoreChanges::Paths(paths) }
    }

    fn ignored_path(&mut self, expr: &Expr) -> Option<Path> {
        const EXPECTED: &str = "Name an attribute of this resource, as in tags or tags[\"Name\"]. \
                                To ignore every attribute, write ignore_changes = all.";
        let traversal = self.traversal(expr, EXPECTED)?;
        let steps = traversal.steps.iter().map(|step| path_step(&step.access));
        let root = Some(Step::Attr(traversal.root.clone()));
        let path = [root].into_iter().chain(steps).collect::<Option<Path>>();
        if path.is_none() {
            self.error(expr.span(), "Invalid key", "A key is a string or a whole number.");
        }
        path
    }

    /// One item of `replace_triggered_by`.
    fn trigger(&mut self, expr: &Expr) -> Option<Expr> {
        const EXPECTED: &str = "Name a managed resource, one of its instances or an attribute, \
                                as in random_id.a[count.index].hex. To follow any other value, \
                                make it the input of a terraform_data resource and name that.";
        let expr = without_json_quotes(expr);
        if segments(&expr).is_none() {
            self.error(expr.span(), "Invalid replace_triggered_by expression", EXPECTED);
            return None;
        }
        let mut resources = 0;
        let mut faults = Vec::new();
        traversals(&expr, &mut |traversal| match Reference::parse(traversal) {
            Ok((Reference::Resource { resource, .. }, _))
                if resource.mode() == Mode::Managed && resources == 0 =>
            {
                resources += 1;
            }
            Ok((Reference::CountIndex | Reference::EachKey | Reference::EachValue, _)) => {}
            _ => faults.push(traversal.span),
        });
        if faults.is_empty() && resources == 0 {
            faults.push(expr.span());
        }
        for span in &faults {
            let detail = format!("{EXPECTED} A key can use only count.index and each.");
            self.error(*span, "Invalid reference in replace_triggered_by", detail);
        }
        faults.is_empty().then_some(expr)
    }

    /// A check block, and the data source that is scoped to it.
    pub(super) fn check(
        &mut self,
        name: &Str,
        declaration: &Declaration,
    ) -> (CheckBlock, Option<ResourceBlock>) {
        let parts = self.closed(declaration, &CHECK);
        if parts.blocks("assert").next().is_none() {
            self.error(parts.span, "Empty check block", "Add at least one assert block.");
        }
        let data = self.single_block(&parts, "data").and_then(|declaration| {
            let [type_name, data_name] = &declaration.block.labels[..] else { return None };
            let resource = Resource::new(Mode::Data, type_name.clone(), data_name.clone());
            Some(ResourceBlock {
                check: Some(name.clone()),
                ..self.resource(&resource, &declaration)
            })
        });
        if let Some(expr) = data.as_ref().and_then(|data| data.repetition.expr()) {
            let detail = "A data block inside a check block has exactly one instance. Move it \
                          out of the check block to repeat it.";
            self.error(expr.span(), "Invalid repetition in a check block", detail);
        }
        let asserts = self.conditions(&parts, "assert");
        (CheckBlock { name: name.clone(), asserts, span: parts.span }, data)
    }
}
