//! Runs a set's own tests, as `opa test` does.

use regorus::Value;
use serde::Serialize;

use crate::program::{Declared, Program};
use crate::{Error, Place, PolicySet};

#[derive(Debug, Serialize)]
pub struct TestResult {
    pub name: String,
    pub at: Place,
    #[serde(flatten)]
    pub outcome: TestOutcome,
}

#[derive(Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase", tag = "outcome", content = "reason")]
pub enum TestOutcome {
    Passed,
    Skipped,
    Failed(String),
}

pub fn test(set: &PolicySet) -> Result<Vec<TestResult>, Error> {
    let program = Program::compile(set, None)?;
    let run = |rule: &Declared| {
        let outcome = match &rule.places[..] {
            _ if rule.name.starts_with("todo_test_") => TestOutcome::Skipped,
            _ if !rule.name.starts_with("test_") => return None,
            // Rego would pass the pair if either held.
            [_, again, ..] => TestOutcome::Failed(format!("Its name is used again at {again}.")),
            _ => match program
                .values(&[rule], None)
                .map(|values| values.into_iter().flatten().next())
            {
                Ok(Some(value)) if holds(&value) => TestOutcome::Passed,
                Ok(_) => TestOutcome::Failed("It does not hold.".into()),
                // It is still growing, so the command has to end.
                Err(error @ Error::TooMuchMemory { .. }) => return Some(Err(error)),
                Err(error) => TestOutcome::Failed(error.to_string()),
            },
        };
        Some(Ok(TestResult { name: rule.id(), at: rule.places[0].clone(), outcome }))
    };
    let results: Vec<_> = program.rules.iter().filter_map(run).collect::<Result<_, _>>()?;
    if results.is_empty() { Err(Error::NoTests(set.name.clone())) } else { Ok(results) }
}

/// A test with a key, `test_x[case]`, gives an object of its cases.
fn holds(value: &Value) -> bool {
    match value {
        Value::Object(cases) => !cases.is_empty() && cases.iter().all(|(_, case)| holds(case)),
        _ => *value == Value::Bool(true),
    }
}
