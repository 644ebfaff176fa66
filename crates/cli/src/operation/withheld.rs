//! Keeps the secrets of the backend and of module sources out of a saved plan. Its apply fetches no
//! module, and takes the backend's secrets from the working directory.

mod text;

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value as Json;
use wardian_backends::is_secret;
use wardian_lang::{Config, Module, Snapshot};
use wardian_plan::Plan;
use wardian_report::credentials;
use wardian_syntax::Sources;
use wardian_value::{Str, Value};

use self::text::{Place, Text};
use crate::failure::Failure;
use crate::project::Project;
use crate::storage::{self, Storage, to_json};

/// Stands in a plan for such a variable's value.
const WITHHELD: &str = "(withheld from the saved plan)";

pub fn is_withheld(value: &Value) -> bool {
    value.as_str() == Some(WITHHELD)
}

/// The configuration as the plan is to hold it. The secrets leave the plan's variables too.
pub fn withhold(config: &Config, storage: &Storage, plan: &mut Plan) -> Snapshot {
    let mut config = config.clone();
    config.children.values_mut().for_each(clean_called);
    if !may_have_secrets(&config) {
        return config.snapshot();
    }
    let (mut text, secrets) = (Text::of(&config.files), storage.secrets());
    let settings = text.replace(|place, written| match place {
        Place::Backend(name) => {
            let is_secret =
                secrets.contains_key(name.as_str()) || is_secret(name, &written.constant_or_text());
            is_secret.then(|| "null".into())
        }
        _ => None,
    });
    let for_backend = text.variables_behind(&settings);
    let sources = clean_sources(&mut config, &mut text);
    let for_sources = text.variables_behind(&sources);
    text.drop_locals_of([settings, sources].concat());

    let secrets = Vec::from_iter(secrets.into_values());
    let mut withheld = BTreeSet::new();
    for name in for_backend.union(&for_sources) {
        let Some(variable) = config.module.variables.get(name) else { continue };
        let planned = plan.variables.get_mut(name);
        let is_backend_secret = for_backend.contains(name)
            && planned.as_deref().is_some_and(|it| variable.sensitive || is_among(it, &secrets));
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
    let (value, secrets) = (to_json(value).unwrap_or_default(), secrets.iter().flat_map(strings));
    let parts = secrets.flat_map(|secret| {
        let within = credentials::find(secret).into_iter().map(move |range| &secret[range]);
        within.flat_map(|it| it.splitn(2, ':').last()).chain([secret])
    });
    !BTreeSet::from_iter(parts).is_disjoint(&BTreeSet::from_iter(strings(&value)))
}

/// Takes the variables that were withheld, and that the apply needs, as a plan would take them.
pub fn restore(plan: &mut Plan, project: &Project<'_>) -> Result<(), Failure> {
    let Config { module, files, .. } = &project.config;
    if !plan.variables.values().any(is_withheld) {
        return Ok(());
    }
    let text = Text::of(files);
    let is_needed = |name: &Str, value: &Value| {
        let fits = module.variables.get(name).is_none_or(|it| it.constraint.apply(value).is_ok());
        is_withheld(value) && (text.uses_variable(name) || !fits)
    };
    for (name, value) in plan.variables.iter_mut().filter(|(name, it)| is_needed(name, it)) {
        let given = match project.given_inputs()?.remove(name) {
            Some(input) => Some(input.value),
            None => {
                let (mut here, _) = Module::parse(&Sources::default(), &storage::root_files()?);
                here.variables.remove(name).and_then(|variable| variable.default)
            }
        };
        let missing = || {
            let detail = format!(
                "var.{name} is a secret of the backend or of a module's source, which no plan \
                 holds. Set it again, with -var or TF_VAR_{name}."
            );
            Failure::new("No value for a withheld variable", detail)
        };
        *value = given.ok_or_else(missing)?.marked(value.marks());
    }
    Ok(())
}
