//! Keeps the secrets of the backend and of module sources out of a saved plan. Its apply fetches no
//! module, and takes the backend's secrets from the working directory.

mod text;

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value as Json;
use wardian_lang::{Config, Inputs, Module, Snapshot};
use wardian_syntax::{Diagnostic, Diagnostics};
use wardian_value::{Str, Value};

use self::text::{Place, Text};
use crate::{Plan, credentials};

/// Stands in a plan for such a variable's value.
const WITHHELD: &str = "(withheld from the saved plan)";

/// What is secret among a backend's settings.
pub struct Secrets<'a> {
    pub values: Vec<Json>,
    /// Whether the setting of this name is one, or would be with this value.
    pub is_setting: &'a dyn Fn(&str, &Value) -> bool,
}

fn is_withheld(value: &Value) -> bool {
    value.as_str() == Some(WITHHELD)
}

/// The configuration as the plan is to hold it. The secrets leave the plan's variables too.
pub fn withhold(config: &Config, secrets: &Secrets, plan: &mut Plan) -> Snapshot {
    let mut config = config.clone();
    config.children.values_mut().for_each(clean_called);
    if !may_have_secrets(&config) {
        return config.snapshot();
    }
    let mut text = Text::of(&config.files);
    let settings = text.replace(|place, written| match place {
        Place::Backend(name) => {
            (secrets.is_setting)(name, &written.constant_or_text()).then(|| "null".into())
        }
        _ => None,
    });
    let for_backend = text.variables_behind(&settings);
    let sources = clean_sources(&mut config, &mut text);
    let for_sources = text.variables_behind(&sources);
    text.drop_locals_of([settings, sources].concat());

    let mut withheld = BTreeSet::new();
    for name in for_backend.union(&for_sources) {
        let Some(variable) = config.module.variables.get(name) else { continue };
        let planned = plan.variables.get_mut(name);
        let is_backend_secret = for_backend.contains(name)
            && planned
                .as_deref()
                .is_some_and(|it| variable.sensitive || is_among(it, &secrets.values));
        if is_backend_secret || !text.uses_variable(name) {
            planned.into_iter().for_each(|it| *it = Value::string(WITHHELD).marked(it.marks()));
            withheld.insert(name);
        }
    }
    text.replace(|place, _| {
        let Place::Default(name) = place else { return None };
        let variable = config.module.variables.get(name).filter(|_| withheld.contains(name))?;
        match variable.constraint.apply(&Value::string(WITHHELD)) {
            Ok(_) => Some(Json::from(WITHHELD).to_string()),
            Err(_) => variable.nullable.then(|| "null".into()),
        }
    });
    config.files = text.into_files();
    config.snapshot()
}

fn has_credentials(module: &Module) -> bool {
    module.calls.values().any(|call| !credentials::find(&call.source).is_empty())
}

/// An override file can hide a block that has some.
fn may_have_secrets(config: &Config) -> bool {
    let Config { module, files, .. } = config;
    module.backend.is_some()
        || has_credentials(module)
        || files.files.iter().any(|(name, _)| name.contains("override."))
}

fn clean_called(config: &mut Config) {
    config.children.values_mut().for_each(clean_called);
    if may_have_secrets(config) {
        let mut text = Text::of(&config.files);
        let sources = clean_sources(config, &mut text);
        text.drop_locals_of(sources);
        config.files = text.into_files();
    }
}

/// Returns the expressions that it took out.
fn clean_sources(config: &mut Config, text: &mut Text) -> Vec<String> {
    let removed = text.replace(|place, written| {
        let Place::Source(call) = place else { return None };
        let source = &config.module.calls.get(call)?.source;
        let has_some = |text| !credentials::find(text).is_empty();
        (has_some(source) || has_some(written.text)).then(|| {
            let quoted = Json::from(credentials::hidden(source)).to_string();
            quoted.replace("${", "$${").replace("%{", "%%{")
        })
    });
    if has_credentials(&config.module) {
        let calls = Arc::make_mut(&mut config.module).calls.values_mut();
        calls.for_each(|call| call.source = credentials::hidden(&call.source));
    }
    removed
}

/// Whether a string in `value` is one of these secrets, or the password in one that is a URL.
fn is_among(value: &Value, secrets: &[Json]) -> bool {
    fn strings(value: &Json) -> Vec<&str> {
        match value {
            Json::Array(items) => items.iter().flat_map(strings).collect(),
            Json::Object(fields) => fields.values().flat_map(strings).collect(),
            other => other.as_str().into_iter().collect(),
        }
    }
    fn has_any(value: &Value, parts: &BTreeSet<&str>) -> bool {
        value.as_str().is_some_and(|text| parts.contains(text))
            || value.children().iter().any(|child| has_any(child, parts))
    }
    let parts = secrets.iter().flat_map(strings).flat_map(|secret| {
        let within = credentials::find(secret).into_iter().map(move |range| &secret[range]);
        within.flat_map(|it| it.splitn(2, ':').last()).chain([secret])
    });
    has_any(value, &parts.collect())
}

/// Options may repeat the variables that a plan holds, but not change them.
pub fn check_unchanged(plan: &Plan, root: &Module, flagged: &Inputs) -> Result<(), Diagnostic> {
    for (name, input) in flagged {
        let planned = plan.variables.get(name).filter(|value| !is_withheld(value));
        let Some((planned, variable)) = planned.zip(root.variables.get(name)) else { continue };
        if variable.constraint.apply(planned).ok() != variable.constraint.apply(&input.value).ok() {
            let summary = "Cannot change a variable when applying a saved plan";
            let detail = format!(
                "The plan was made with another value of var.{name}. Leave the option out, or plan again."
            );
            return Err(Diagnostic::error(summary, detail));
        }
    }
    Ok(())
}

/// Puts back the variables that were withheld, and that the apply needs. `given` finds one's value
/// as a new plan would.
pub fn restore(
    plan: &mut Plan,
    Config { module, files, .. }: &Config,
    given: impl Fn(&Str) -> Result<Option<Value>, Diagnostics>,
) -> Result<(), Diagnostics> {
    if !plan.variables.values().any(is_withheld) {
        return Ok(());
    }
    let text = Text::of(files);
    let is_needed = |name: &Str, value: &Value| {
        let fits = module.variables.get(name).is_none_or(|it| it.constraint.apply(value).is_ok());
        is_withheld(value) && (text.uses_variable(name) || !fits)
    };
    for (name, value) in plan.variables.iter_mut().filter(|(name, it)| is_needed(name, it)) {
        let missing = || {
            let detail = format!(
                "var.{name} is a secret of the backend or of a module's source, which no plan \
                 holds. Set it again, with -var or TF_VAR_{name}."
            );
            Diagnostic::error("No value for a withheld variable", detail)
        };
        *value = given(name)?.ok_or_else(missing)?.marked(value.marks());
    }
    Ok(())
}
