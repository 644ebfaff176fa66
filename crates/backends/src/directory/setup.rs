//! A backend's settings: those of the block, and those given with `-backend-config`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::Value as Json;
use wardian_lang::{EarlyScope, Module, ModuleFiles, RootValues, eval_constant, read_file};
use wardian_syntax::{Diagnostic, Diagnostics, Sources, Span, parse_expression, parse_file};
use wardian_value::{Value, json};

use super::{Result, cannot};
use crate::secrets::is_secret;
use crate::target::{LOCAL, Unusable, unsupported};
use crate::{Given, Kind, Target, is_supported};

pub struct Setup {
    pub kind: String,
    pub(super) settings: Given,
    /// The settings that came from `-backend-config`.
    pub(super) overridden: BTreeSet<String>,
    /// The settings that were made from sensitive or ephemeral values.
    sensitive: BTreeSet<String>,
    block: Option<Span>,
    spans: BTreeMap<String, Span>,
}

impl Setup {
    pub(super) fn new(kind: &str, settings: Given) -> Self {
        let (overridden, sensitive, spans) = Default::default();
        Self { kind: kind.into(), settings, overridden, sensitive, block: None, spans }
    }

    /// What the block says.
    pub fn declared(
        sources: &Sources,
        (root, files): (&Module, &ModuleFiles),
        values: &dyn RootValues,
    ) -> Result<Self> {
        let Some(block) = &root.backend else { return Ok(Self::new(LOCAL, Given::new())) };
        if !is_supported(&block.kind) {
            let detail = unsupported(&block.kind);
            return Err(Diagnostic::error("Unsupported backend", detail).at(block.span).into());
        }
        let mut setup = Self { block: Some(block.span), ..Self::new(&block.kind, Given::new()) };
        let scope = EarlyScope::root(sources, root, files, values);
        let mut diagnostics = Diagnostics::default();
        for attribute in block.body.attributes(&mut diagnostics) {
            let (name, value) = (attribute.name.to_string(), scope.eval(&attribute.expr)?);
            let invalid = |detail| {
                Diagnostic::error("Invalid backend setting", detail).at(attribute.name_span)
            };
            setup.settings.insert(name.clone(), to_json(&value).map_err(invalid)?);
            setup.sensitive.extend((!value.deep_marks().is_empty()).then(|| name.clone()));
            setup.spans.insert(name, attribute.name_span);
        }
        if diagnostics.has_errors() { Err(diagnostics) } else { Ok(setup) }
    }

    pub fn is_implied(&self) -> bool {
        self.block.is_none()
    }

    pub(super) fn override_with(&mut self, name: String, value: Json) {
        self.spans.remove(&name);
        self.overridden.insert(name.clone());
        self.settings.insert(name, value);
    }

    /// One `-backend-config`: `NAME=VALUE`, or a file. Neither is quoted in an error.
    pub(super) fn add_option(&mut self, sources: &Sources, option: &str) -> Result<(), Diagnostic> {
        const SUMMARY: &str = "Invalid -backend-config";
        let evaluate = |name: &str, expr: Option<_>| {
            let value = expr.and_then(|expr| eval_constant(&expr).ok());
            let value = value.and_then(|value| to_json(&value).ok());
            value.ok_or_else(|| {
                Diagnostic::error(SUMMARY, format!("The value of {name} must be a constant."))
            })
        };
        if let Some((name, text)) = option.split_once('=').map(|(name, text)| (name.trim(), text)) {
            let value = match Kind::named(&self.kind).is_some_and(|kind| kind.is_structured(name)) {
                true => evaluate(name, parse_expression(sources, "-backend-config", text).ok())?,
                false => text.into(),
            };
            self.override_with(name.into(), value);
            return Ok(());
        }
        let bytes = read_file(option)
            .map_err(cannot(format!("Cannot read the backend settings in {option}")))?;
        let (body, mut diagnostics) = parse_file(sources, option, &bytes);
        let attributes = body.attributes(&mut diagnostics);
        if let Some(error) = diagnostics.into_iter().find(Diagnostic::is_error) {
            let line = error.span.map(|at| sources.position(at.file, at.start).line);
            let line = line.map(|line| format!(":{line}")).unwrap_or_default();
            // The detail of any other error could quote a secret.
            let advice = match error.summary.starts_with("Invalid character") {
                true => &error.detail,
                false => "The file must hold lines such as bucket = \"name\".",
            };
            let detail = format!("{option}{line}: {}. {advice}", error.summary);
            return Err(Diagnostic::error(SUMMARY, detail));
        }
        for attribute in attributes {
            let value = evaluate(&attribute.name, Some(attribute.expr))?;
            self.override_with(attribute.name.to_string(), value);
        }
        Ok(())
    }

    /// The values that must not be written into a working directory or a plan.
    pub fn secrets(&self) -> Vec<Json> {
        self.split().1.into_values().collect()
    }

    /// Whether a setting is secret here, or would be with this value.
    pub fn is_secret(&self, name: &str, value: &Value) -> bool {
        self.split().1.contains_key(name) || is_secret(name, &to_json(value).unwrap_or_default())
    }

    /// The settings that may be written anywhere, and the others.
    pub(super) fn split(&self) -> (Given, Given) {
        let is_public = |(name, value): &(String, Json)| {
            !self.sensitive.contains(name) && !is_secret(name, value)
        };
        self.settings.clone().into_iter().partition(is_public)
    }

    pub(super) fn target(&self, data_dir: &Path) -> Result<Target, Diagnostic> {
        Target::new(&self.kind, &self.settings, data_dir).map_err(|Unusable { setting, mut detail }| {
            if setting.as_ref().is_some_and(|name| !self.settings.contains_key(name)) {
                detail.push_str(" Set it in the backend block, or with `wardian init -backend-config=NAME=VALUE`.");
            }
            let error = Diagnostic::error("Invalid backend setting", detail);
            // An excerpt of the block could show a secret.
            let span = setting.and_then(|name| self.spans.get(&name).copied()).or(self.block);
            span.filter(|_| self.split().1.is_empty()).into_iter().fold(error, Diagnostic::at)
        })
    }
}

/// Whether an error in these files could be why no `backend` block was found.
pub fn may_hide_backend(root: &Module, files: &ModuleFiles) -> bool {
    let mentions_backend = |(_, text): &(String, Vec<u8>)| {
        ["backend", "cloud"].iter().any(|word| String::from_utf8_lossy(text).contains(word))
    };
    root.backend.is_none() && files.files.iter().any(mentions_backend)
}

/// The backend that a `terraform_remote_state` names.
pub fn remote_state(kind: &str, settings: &Value, data_dir: &Path) -> Result<Target, String> {
    let settings = to_json(settings)?.as_object().cloned().unwrap_or_default();
    // Nothing keeps a journal there, so only what the backend holds is seen.
    Target::new(kind, &settings, &data_dir.join("remote")).map_err(|it| it.detail)
}

fn to_json(value: &Value) -> Result<Json, String> {
    let mut text = Vec::new();
    json::write_plain(&value.plain(), &mut text);
    let parsed = serde_json::from_slice(&text).ok().filter(|_| value.is_wholly_known());
    parsed.ok_or_else(|| "A backend's settings must be known before the plan.".into())
}
