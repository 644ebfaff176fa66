//! One set, parsed and ready to be asked.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use anyhow::{Context, Result, ensure};
use regorus::unstable::{Module, Rule, RuleHead};
use regorus::utils::limits::ExecutionTimerConfig;
use regorus::utils::{get_path_string, get_root_var};
use regorus::{Engine, Value};

use crate::limits::Limits;
use crate::{Error, Place, PolicySet, builtins, dialect};

/// Under `data`, this holds what Wardian tells the policies.
pub(crate) const FACTS: &str = "wardian";

/// A rule that is not a function.
#[derive(Clone, Debug)]
pub(crate) struct Declared {
    /// As a query writes it, such as `data.main`.
    pub package: String,
    pub name: String,
    /// One for each time that the rule is written.
    pub places: Vec<Place>,
}

impl Declared {
    pub fn query(&self) -> String {
        format!("{}.{}", self.package, self.name)
    }

    /// How findings, levels and exceptions name it.
    pub fn id(&self) -> String {
        self.query().trim_start_matches("data").trim_start_matches('.').to_owned()
    }
}

pub(crate) struct Program<'s> {
    set: &'s PolicySet,
    engine: Engine,
    pub rules: Vec<Declared>,
}

impl<'s> Program<'s> {
    /// With facts it is to judge a plan, and without them to run its tests.
    pub fn compile(set: &'s PolicySet, facts: Option<&Value>) -> Result<Self, Error> {
        let invalid = |error| Error::Invalid { set: set.name.clone(), reason: explain(&error) };
        let mut engine = load(set, facts).map_err(invalid)?;
        let rules =
            declared(engine.get_modules().iter().map(|module| &**module)).map_err(invalid)?;
        Ok(Self { set, engine, rules })
    }

    /// The value of each rule, or `None` where it is undefined. One query asks for them all, so
    /// that what they share is worked out once.
    pub fn values(
        &self,
        rules: &[&Declared],
        input: Option<&Value>,
    ) -> Result<Vec<Option<Value>>, Error> {
        let items = rules.iter().map(|rule| format!("[value | value := {}]", rule.query()));
        let query = format!("[\n{}\n]", items.collect::<Vec<_>>().join(",\n"));
        let (mut engine, count) = (self.engine.clone(), rules.len());
        input.into_iter().for_each(|input| engine.set_input(input.clone()));
        Limits::of(self.set).watch(&self.set.name, move |limit| {
            let check_interval = NonZeroU32::new(1024).unwrap_or(NonZeroU32::MIN);
            engine.set_execution_timer_config(ExecutionTimerConfig { limit, check_interval });
            let results = engine.eval_query(query, false)?;
            let answer = results.result.first().and_then(|result| result.expressions.first());
            let values = answer.context("the rules gave no answer")?.value.as_array()?;
            ensure!(values.len() == count, "some rules gave no answer");
            values.iter().map(|value| Ok(value.as_array()?.iter().next().cloned())).collect()
        })
    }
}

fn load(set: &PolicySet, facts: Option<&Value>) -> Result<Engine> {
    let mut engine = Engine::new();
    // As in OPA, where `count(null)` is undefined. Policies for plans, full of nulls, rely on it.
    engine.set_strict_builtin_errors(false);
    builtins::add_to(&mut engine)?;
    let is_test = |name: &str| name.ends_with("_test.rego") || name.ends_with(".test.rego");
    let files = set.files.0.iter().filter(|(name, _)| facts.is_none() || !is_test(name));
    let (policies, data): (Vec<_>, Vec<_>) = files.partition(|(name, _)| name.ends_with(".rego"));
    let path = |name: &str| format!("{}/{name}", set.name.trim_end_matches('/'));
    let is_called = |name: &str| {
        let call = format!("{name}(");
        policies.iter().any(|(_, text)| text.contains(&call))
    };
    for (name, text) in &policies {
        dialect::add_policy(&mut engine, &path(name), text, &is_called)?;
    }
    let is_used = |key: &str| {
        let mention = format!("data.{key}");
        policies.iter().any(|(_, text)| text.contains(&mention) || text.contains("data["))
    };
    for (name, text) in data {
        add_data(&mut engine, name, text, &is_used).with_context(|| path(name))?;
    }
    engine.add_data_json(&serde_json::to_string(&set.terms.data)?)?;
    if let Some(facts) = facts {
        ensure!(engine.get_data()[FACTS] == Value::Undefined, "data.{FACTS} is Wardian's to fill");
        engine.add_data(under(FACTS, facts.clone()))?;
    }
    Ok(engine)
}

/// As in OPA, the contents of `a/b/c.json` are found under `data.a.b`. Conftest ignores such files,
/// so sample plans often lie beside policies. Their clashes matter only if a policy reads them.
fn add_data(
    engine: &mut Engine,
    name: &str,
    text: &str,
    is_used: &dyn Fn(&str) -> bool,
) -> Result<()> {
    let value =
        if name.ends_with(".json") { Value::from_json_str(text) } else { builtins::yaml(text) };
    let value = name.rsplit('/').skip(1).fold(value?, |inner, dir| under(dir, inner));
    let keys = value.as_object().into_iter().flat_map(|object| object.iter());
    let matters = keys.filter_map(|(key, _)| builtins::text(key)).any(is_used);
    if matters { engine.add_data(value) } else { Ok(()) }
}

fn under(key: &str, value: Value) -> Value {
    BTreeMap::from([(Value::from(key), value)]).into()
}

fn declared<'m>(modules: impl Iterator<Item = &'m Module>) -> Result<Vec<Declared>> {
    let mut found = BTreeMap::<_, Vec<Place>>::new();
    for module in modules {
        let written = module.package.refr.span().text();
        let first = get_path_string(&module.package.refr, None)?;
        ensure!(
            first.split('.').next() != Some(FACTS),
            "the package {written} is reserved for Wardian"
        );
        for rule in &module.policy {
            let (Rule::Default { refr, .. }
            | Rule::Spec {
                head: RuleHead::Compr { refr, .. } | RuleHead::Set { refr, .. },
                ..
            }) = &**rule
            else {
                continue;
            };
            if !matches!(&**rule, Rule::Default { args, .. } if !args.is_empty()) {
                let span = rule.span();
                let place = Place { file: span.source.file().clone(), line: span.line };
                let key = (format!("data.{written}"), get_root_var(refr)?.text().to_owned());
                found.entry(key).or_default().push(place);
            }
        }
    }
    Ok(found
        .into_iter()
        .map(|((package, name), places)| Declared { package, name, places })
        .collect())
}

pub(crate) fn explain(error: &anyhow::Error) -> String {
    format!("{error:#}").trim_matches('\n').to_owned()
}
