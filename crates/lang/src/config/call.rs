//! `module` and `provider` blocks.

use wardian_addr::version::Constraint;
use wardian_syntax::{Block, Diagnostic, Diagnostics, Expr, Item};
use wardian_value::{Str, Type, Value, convert};

use super::decoder::{Declaration, Decoder, ESCAPE, Shape};
use super::values::refers_to;
use super::{ComputedSource, ModuleCall, ProviderBlock, ProviderRef};
use crate::eval_constant;

const CALL: Shape = Shape {
    attributes: &[
        "source",
        "version",
        "count",
        "for_each",
        "depends_on",
        "providers",
        "ignore_nested_deprecations",
    ],
    blocks: &[("lifecycle", 0), ESCAPE],
};

const CALL_LIFECYCLE: Shape = Shape { attributes: &["enabled"], blocks: &[] };

const PROVIDER: Shape = Shape {
    attributes: &["alias", "version", "for_each", "count", "depends_on", "source"],
    blocks: &[("lifecycle", 0), ("locals", 0), ESCAPE],
};

pub(super) const PROVIDER_FOR_EACH: (&str, &str) =
    ("for_each on a provider", "Write one provider block, with its own alias, for each key.");

impl Decoder<'_> {
    pub fn call(&mut self, name: &Str, declaration: &Declaration) -> Option<ModuleCall> {
        let parts = self.open(declaration, &CALL);
        let lifecycle = self.single_block(&parts, "lifecycle");
        let lifecycle = lifecycle.map(|block| self.closed(&block, &CALL_LIFECYCLE));
        let source = self.required(&parts, "source")?;
        let version = parts.expr("version");
        let mut call = ModuleCall {
            name: name.clone(),
            source: String::new(),
            source_span: source.span(),
            version: None,
            version_span: version.map(Expr::span),
            computed: None,
            repetition: self.repetition(&parts, lifecycle.as_ref()),
            arguments: parts.rest.attributes(&mut self.diagnostics),
            providers: parts.expr("providers").map(|expr| self.passed_providers(expr)),
            depends_on: self.depends_on(&parts),
            ignore_nested_deprecations: self.flag(&parts, "ignore_nested_deprecations")
                == Some(true),
            span: parts.span,
        };
        let written = ComputedSource { source: source.clone(), version: version.cloned() };
        let is_literal = |expr: &Expr| !refers_to(expr, |_| true) && eval_constant(expr).is_ok();
        if is_literal(source) && version.is_none_or(is_literal) {
            self.report(call.set_source(&written, &eval_constant))?;
        } else {
            call.computed = Some(written);
        }
        Some(call)
    }

    pub fn passed_providers(&mut self, expr: &Expr) -> Vec<(ProviderRef, ProviderRef)> {
        let Some(entries) = expr.as_map() else {
            let detail = "providers must be written out in braces, as in { aws = aws.east }.";
            self.error(expr.span(), "Invalid expression", detail);
            return Vec::new();
        };
        let mut passed: Vec<(ProviderRef, ProviderRef)> = Vec::new();
        for (inner, outer) in entries {
            let pair = self.provider_ref(&inner).zip(self.provider_ref(&outer));
            let Some((inner, outer)) = pair else { continue };
            match passed.iter().find(|(first, _)| first.is(&inner.name, inner.alias.as_deref())) {
                Some((first, _)) => {
                    self.duplicate("provider address", &inner.to_string(), inner.span, first.span);
                }
                None => passed.push((inner, outer)),
            }
        }
        passed
    }

    /// The alias is part of a provider block's identity, so it is read before the rest.
    pub fn provider_alias(&mut self, block: &Block) -> Option<Str> {
        let shape = |name: &str| (name == "alias").then_some(Item::Attribute);
        let content = block.body.split(&shape, &mut Diagnostics::default());
        let expr = &content.attributes.first()?.expr;
        let alias = self.string(expr, "alias")?.into();
        self.check_name(&alias, "provider alias", expr.span());
        Some(alias)
    }

    pub fn provider(
        &mut self,
        name: Str,
        alias: Option<Str>,
        declaration: &Declaration,
    ) -> ProviderBlock {
        let parts = self.open(declaration, &PROVIDER);
        self.check_provider_name(&name, parts.span);
        self.refuse_reserved(&parts, &["count", "depends_on", "source", "lifecycle", "locals"]);
        if let Some(for_each) = parts.attribute("for_each") {
            self.unsupported(for_each.name_span, PROVIDER_FOR_EACH.0, PROVIDER_FOR_EACH.1);
        }
        let version = parts.expr("version").and_then(|expr| {
            self.warn(
                expr.span(),
                "Version constraints inside provider blocks are deprecated",
                "Move the constraint to required_providers, in the terraform block.",
            );
            self.provider_version(expr)
        });
        let is_empty = parts.rest.is_empty();
        ProviderBlock { name, alias, version, is_empty, span: parts.span, body: parts.rest }
    }
}

impl ModuleCall {
    /// Works out `source` and `version`, and checks them.
    pub(super) fn set_source(
        &mut self,
        written: &ComputedSource,
        eval: &dyn Fn(&Expr) -> Result<Value, Diagnostics>,
    ) -> Result<(), Diagnostics> {
        let invalid = |name: &str, expr: &Expr, detail: &str| {
            Diagnostics::from(
                Diagnostic::error(format!("Invalid module {name}"), detail).at(expr.span()),
            )
        };
        let text = |name: &str, expr: &Expr| {
            let value = eval(expr)?;
            if !value.deep_marks().is_empty() {
                let detail =
                    "This value is sensitive or ephemeral, and the lock file would show it.";
                return Err(invalid(name, expr, detail));
            }
            match convert(&value, &Type::String) {
                Ok(text) if text.is_known() => Ok(text.as_str().map(str::to_owned)),
                Ok(_) => Err(invalid(name, expr, "This value is not known until apply.")),
                Err(_) => Err(invalid(name, expr, "This value must be a string.")),
            }
        };
        let source = text("source", &written.source)?.filter(|source| !source.is_empty());
        self.source = source.ok_or_else(|| {
            invalid(
                "source",
                &written.source,
                "Give a directory, such as \"./app\", or an address.",
            )
        })?;
        let Some(expr) = &written.version else { return Ok(()) };
        self.version = text("version", expr)?;
        match self.version.as_deref().map(Constraint::module) {
            Some(Err(error)) => Err(invalid("version", expr, &format!("{error}."))),
            Some(Ok(_)) if self.is_local() => {
                let detail = "Only a module from a registry has versions. Remove this argument.";
                Err(invalid("version", expr, detail))
            }
            _ => Ok(()),
        }
    }
}
