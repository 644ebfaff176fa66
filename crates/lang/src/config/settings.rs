//! `terraform` blocks.

use std::collections::BTreeMap;

use wardian_addr::ProviderAddr;
use wardian_addr::version::{Constraint, Version};
use wardian_syntax::{Attribute, Block, Diagnostics, Expr, Sources, Span, suggest};
use wardian_value::Str;

use super::decoder::{Decoder, Parts, Shape};
use super::model::implied_source;
use super::{Backend, Module, RequiredProvider};
use crate::eval_constant;

/// Wardian stands in for the releases 1.0 to this one.
const NEWEST_MINOR: u64 = 15;
/// No series has had more patch releases.
const HIGHEST_PATCH: u64 = 20;

pub(super) const OTHER_RELEASE: &str = "Unsupported language version";

const TERRAFORM: Shape = Shape {
    attributes: &["required_version", "experiments", "language"],
    blocks: &[
        ("required_providers", 0),
        ("backend", 1),
        ("cloud", 0),
        ("provider_meta", 1),
        ("encryption", 0),
        ("state_store", 1),
    ],
};

/// A module's `terraform` blocks, merged.
#[derive(Default)]
pub(super) struct Settings {
    versions: Vec<Expr>,
    providers: BTreeMap<Str, RequiredProvider>,
    backend: Option<Backend>,
    encryption: Vec<Block>,
    metas: BTreeMap<Str, Block>,
    layer: Layer,
}

/// What the ordinary files together, or one override file, have set so far.
#[derive(Default)]
struct Layer {
    has_version: bool,
    providers: Option<Span>,
    backend: Option<Span>,
    encryption: Option<Span>,
    metas: BTreeMap<Str, Span>,
}

impl Settings {
    pub fn start_override(&mut self) {
        self.layer = Layer::default();
    }

    pub fn add(&mut self, decoder: &mut Decoder, block: &Block) {
        let parts = decoder.closed_body(&block.body, block.span, &TERRAFORM);
        decoder.check_language(&parts);
        if let Some(version) = parts.expr("required_version") {
            if !std::mem::replace(&mut self.layer.has_version, true) {
                self.versions.clear();
            }
            self.versions.push(version.clone());
        }
        for block in parts.into_blocks() {
            match block.kind.as_str() {
                "required_providers" => self.add_providers(decoder, &block),
                "backend" | "cloud" => self.add_backend(decoder, block),
                "encryption" => self.add_encryption(decoder, block),
                "provider_meta" => self.add_meta(decoder, block),
                "state_store" => {
                    decoder.unsupported(block.span, "state stores", "Use a backend block.");
                }
                _ => {}
            }
        }
    }

    fn add_providers(&mut self, decoder: &mut Decoder, block: &Block) {
        if let Some(first) = self.layer.providers.replace(block.span) {
            let name = "The module's required_providers block";
            return decoder.duplicate("required_providers block", name, block.span, first);
        }
        for entry in block.body.attributes(&mut decoder.diagnostics) {
            self.providers.insert(entry.name.clone(), decoder.required_provider(&entry));
        }
    }

    fn add_backend(&mut self, decoder: &mut Decoder, block: Block) {
        if let Some(first) = self.layer.backend.replace(block.span) {
            return decoder.duplicate("backend", "A backend or cloud block", block.span, first);
        }
        let kind = block.labels.first().unwrap_or(&block.kind).clone();
        self.backend = Some(Backend { kind, span: block.span, body: block.body });
    }

    fn add_encryption(&mut self, decoder: &mut Decoder, block: Block) {
        if let Some(first) = self.layer.encryption.replace(block.span) {
            return decoder.duplicate("encryption block", "An encryption block", block.span, first);
        }
        self.encryption.push(block);
    }

    fn add_meta(&mut self, decoder: &mut Decoder, block: Block) {
        let Some(name) = block.labels.first().cloned() else { return };
        decoder.check_provider_name(&name, block.span);
        if let Some(first) = self.layer.metas.insert(name.clone(), block.span) {
            let header = format!("provider_meta {name:?}");
            return decoder.duplicate("provider_meta block", &header, block.span, first);
        }
        self.metas.insert(name, block);
    }

    /// An error for each `required_version` that is malformed or that no release meets.
    pub fn unmet_versions(&self, sources: &Sources) -> Diagnostics {
        let mut decoder = Decoder::new(sources);
        let is_null = |expr: &Expr| eval_constant(expr).is_ok_and(|value| value.is_null());
        for expr in self.versions.iter().filter(|expr| !is_null(expr)) {
            let Some(text) = decoder.string(expr, "required_version") else { continue };
            let mut releases = (0..=NEWEST_MINOR).rev().flat_map(|minor| {
                (0..=HIGHEST_PATCH).map(move |patch| Version::new(1, minor, patch))
            });
            let (summary, detail) = match Constraint::module(&text) {
                Err(error) => ("Invalid version constraint", format!("{error}.")),
                Ok(_) if text.contains('-') => (
                    "Invalid version constraint",
                    "required_version cannot name a pre-release. Remove the suffix.".to_owned(),
                ),
                Ok(constraint) if releases.any(|release| constraint.allows(&release)) => continue,
                Ok(_) => (
                    OTHER_RELEASE,
                    format!(
                        "Wardian runs configurations for Terraform and OpenTofu 1.0 to \
                         1.{NEWEST_MINOR}, and none of those meets {text:?}. Change the \
                         constraint, or use another version of this module."
                    ),
                ),
            };
            decoder.error(expr.span(), summary, detail);
        }
        decoder.diagnostics
    }

    pub fn finish(self, decoder: &mut Decoder, module: &mut Module) {
        module.provider_metas = self.metas;
        let mut names = BTreeMap::new();
        for required in self.providers.values() {
            if let Some(other) = names.insert(&required.source, &required.name) {
                let detail = format!(
                    "{} is also required as {other:?}. Keep one name, and use aliases for several \
                     configurations.",
                    required.source
                );
                decoder.warn(required.span, "Duplicate required provider", detail);
            }
        }
        module.required_providers = self.providers;
        module.backend = self.backend;
        module.encryption = self.encryption;
    }
}

impl Decoder<'_> {
    fn check_language(&mut self, parts: &Parts) {
        if let Some(experiments) = parts.expr("experiments") {
            self.unsupported(experiments.span(), "language experiments", "Remove this argument.");
        }
        if let Some(edition) = parts.expr("language")
            && edition.as_keyword().as_deref() != Some("TF2021")
        {
            let detail = "The only edition is TF2021, which is also the default.";
            self.error(edition.span(), "Unsupported language edition", detail);
        }
    }

    fn required_provider(&mut self, entry: &Attribute) -> RequiredProvider {
        const ARGUMENTS: [&str; 3] = ["source", "version", "configuration_aliases"];
        self.check_provider_name(&entry.name, entry.name_span);
        let mut required = RequiredProvider {
            name: entry.name.clone(),
            source: implied_source(&entry.name),
            version: None,
            configuration_aliases: Vec::new(),
            span: entry.name_span,
        };
        let Some(arguments) = entry.expr.as_map() else {
            // Before Terraform 0.13, an entry was only the constraint.
            required.version = self.provider_version(&entry.expr);
            return required;
        };
        for (key, expr) in arguments {
            let name = key.as_keyword().map(|name| name.to_string());
            let name = name.or_else(|| Some(eval_constant(&key).ok()?.as_str()?.to_owned()));
            match name.as_deref().unwrap_or_default() {
                "source" => required.source = self.source(&expr).unwrap_or(required.source),
                "version" => required.version = self.provider_version(&expr),
                "configuration_aliases" => {
                    required.configuration_aliases = self.aliases(&entry.name, &expr);
                }
                other => {
                    let detail = format!(
                        "An entry can set source, version and configuration_aliases.{}",
                        suggest(other, ARGUMENTS)
                    );
                    self.error(key.span(), "Invalid required_providers entry", detail);
                }
            }
        }
        required
    }

    fn source(&mut self, expr: &Expr) -> Option<ProviderAddr> {
        let detail = match self.string(expr, "source")?.parse::<ProviderAddr>() {
            Ok(source) => match source.type_name().strip_prefix("terraform-provider-") {
                None => return Some(source),
                Some(name) => format!("This is a repository's name. The provider is {name:?}."),
            },
            Err(error) => format!("{error}."),
        };
        self.error(expr.span(), "Invalid provider source", detail);
        None
    }

    fn aliases(&mut self, name: &Str, expr: &Expr) -> Vec<Str> {
        const SUMMARY: &str = "Invalid configuration_aliases";
        let expected = format!("List aliases of this provider, as in [{name}.east].");
        let Some(items) = expr.as_list() else {
            self.error(expr.span(), SUMMARY, expected);
            return Vec::new();
        };
        let mut aliases = Vec::new();
        for item in items {
            match self.provider_ref(&item) {
                Some(alias) if alias.name == *name => aliases.extend(alias.alias),
                Some(other) => self.error(other.span, SUMMARY, &expected),
                None => {}
            }
        }
        aliases
    }

    pub(super) fn provider_version(&mut self, expr: &Expr) -> Option<String> {
        let text = self.string(expr, "A version constraint")?;
        if let Err(error) = Constraint::provider(&text) {
            self.error(expr.span(), "Invalid version constraint", format!("{error}."));
            return None;
        }
        Some(text)
    }

    pub(super) fn check_provider_name(&mut self, name: &str, span: Span) {
        if !name.parse().is_ok_and(|source: ProviderAddr| source.type_name() == name) {
            let detail = format!(
                "{name:?} is not a provider's name, which has lower-case letters and digits, \
                 with single dashes between them."
            );
            self.error(span, "Invalid provider local name", detail);
        }
    }
}
