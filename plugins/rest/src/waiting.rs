//! Telling when the server has finished.

use wardian_sdk::{Result, Schema, Value};

use crate::api::{Answer, Client};
use crate::document;

/// A field of the object that says whether it is ready.
#[derive(Schema)]
pub struct Status {
    /// Such as `status.phase`.
    field: String,
    /// Values that end the wait after a create or an update.
    ready: Vec<String>,
    /// Values that end it with an error.
    failed: Option<Vec<String>>,
    /// Values that mean the same as a 404.
    gone: Option<Vec<String>>,
}

impl Status {
    pub fn of(&self, object: &Value) -> Option<String> {
        document::text_at(object, &self.field)
    }

    pub fn is_ready(&self, object: &Value) -> bool {
        is_among(self.of(object), Some(&self.ready))
    }

    pub fn has_failed(&self, object: &Value) -> bool {
        is_among(self.of(object), self.failed.as_ref())
    }

    pub fn is_gone(&self, object: &Value) -> bool {
        is_among(self.of(object), self.gone.as_ref())
    }

    pub fn goal(&self) -> String {
        format!("{:?} to be {}", self.field, self.ready.join(" or "))
    }
}

/// How to read the document that the `Location` of a 202 leads to.
#[derive(Schema)]
pub struct Operation {
    /// The field that says how the operation is going.
    field: String,
    /// Values that mean success.
    ready: Vec<String>,
    /// Values that mean failure.
    failed: Option<Vec<String>>,
    /// The field with the new object's id, if the 202 itself does not have it.
    pub id_field: Option<String>,
}

fn is_among(value: Option<String>, values: Option<&Vec<String>>) -> bool {
    value.zip(values).is_some_and(|(value, values)| values.contains(&value))
}

/// Where to follow the work that an answer has begun.
pub fn monitor(answer: &Answer) -> Option<String> {
    let link = || answer.link("operation-location").or_else(|| answer.link("location"));
    answer.is_accepted().then(link)?
}

/// The last answer about an operation.
pub enum Outcome {
    Done(Answer),
    Failed(Answer),
    /// The server has forgotten it.
    Gone(Answer),
}

impl Outcome {
    /// Asks once. Nothing means that the operation is still running.
    pub fn of(client: &Client, url: &str, rules: Option<&Operation>) -> Result<Option<Self>> {
        let answer = client.send("GET", url.into(), None)?;
        if answer.is_gone() {
            return Ok(Some(Self::Gone(answer)));
        }
        if matches!(answer.response.status, 302 | 303) {
            return Ok(Some(Self::Done(answer)));
        }
        let answer = answer.succeeded()?;
        if answer.is_accepted() {
            return Ok(None);
        }
        let Some(rules) = rules.filter(|_| !answer.response.body.is_empty()) else {
            return Ok(Some(Self::Done(answer)));
        };
        let status = document::text_at(&answer.json(None)?, &rules.field);
        if is_among(status.clone(), rules.failed.as_ref()) {
            return Ok(Some(Self::Failed(answer)));
        }
        Ok(is_among(status, Some(&rules.ready)).then_some(Self::Done(answer)))
    }

    pub fn succeeded(self) -> Result<Answer> {
        match self {
            Self::Done(answer) => Ok(answer),
            Self::Failed(answer) => Err(answer.quoted("The operation failed", "")),
            Self::Gone(answer) => Err(answer.unexpected("The operation cannot be followed.")),
        }
    }
}
