//! Between messages and values, problems, paths and times.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use wardian_provider::{Problem, Severity};
use wardian_value::{Path, PathError, Step, Type, Value, json};

use crate::msgpack;
use crate::proto::{self, AttributePath, DynamicValue, IdentityData, PathStep, Selector};

impl DynamicValue {
    pub fn new(value: &Value, ty: &Type) -> Result<Self, PathError> {
        Ok(Self { msgpack: msgpack::encode(value, ty)?, json: Vec::new() })
    }

    /// With neither encoding present, the value is null.
    pub fn value(&self, ty: &Type) -> Result<Value, PathError> {
        if !self.msgpack.is_empty() {
            return msgpack::decode(&self.msgpack, ty);
        }
        match &*String::from_utf8_lossy(&self.json) {
            "" => Ok(Value::null(ty.clone())),
            text => json::read(text, ty),
        }
    }
}

impl IdentityData {
    pub fn new(value: &Value, ty: &Type) -> Result<Self, PathError> {
        Ok(Self { data: Some(DynamicValue::new(value, ty)?) })
    }

    /// `None` for an identity that is absent or null.
    pub fn value(&self, ty: &Type) -> Result<Option<Value>, PathError> {
        let value = self.data.as_ref().map(|data| data.value(ty)).transpose()?;
        Ok(value.filter(|value| !value.is_null()))
    }
}

impl From<&Path> for AttributePath {
    fn from(path: &Path) -> Self {
        let selector = |step: &Step| match step {
            Step::Attr(name) => Selector::Attribute(name.to_string()),
            Step::Key(key) => Selector::Key(key.to_string()),
            Step::Index(index) => Selector::Index(i64::try_from(*index).unwrap_or(i64::MAX)),
        };
        Self {
            steps: path.iter().map(|step| PathStep { selector: Some(selector(step)) }).collect(),
        }
    }
}

/// The path ends before a step that names nothing, as one into a set does.
impl From<AttributePath> for Path {
    fn from(path: AttributePath) -> Self {
        let step = |step: PathStep| match step.selector? {
            Selector::Attribute(name) => Some(Step::Attr(name.into())),
            Selector::Key(key) => Some(Step::Key(key.into())),
            Selector::Index(index) => index.try_into().ok().map(Step::Index),
        };
        path.steps.into_iter().map_while(step).collect()
    }
}

impl From<Problem> for proto::Diagnostic {
    fn from(Problem { severity, summary, detail, path }: Problem) -> Self {
        let severity = match severity {
            Severity::Error => proto::Severity::Error,
            Severity::Warning => proto::Severity::Warning,
        };
        let attribute = (!path.is_empty()).then(|| (&path).into());
        Self { severity: severity.into(), summary, detail, attribute }
    }
}

/// Whatever is not a warning is an error.
impl From<proto::Diagnostic> for Problem {
    fn from(diagnostic: proto::Diagnostic) -> Self {
        let severity = match diagnostic.severity() {
            proto::Severity::Warning => Severity::Warning,
            proto::Severity::Error | proto::Severity::Invalid => Severity::Error,
        };
        let proto::Diagnostic { summary, detail, attribute, .. } = diagnostic;
        Self { severity, summary, detail, path: attribute.map(Path::from).unwrap_or_default() }
    }
}

impl From<Problem> for proto::FunctionError {
    fn from(Problem { summary, detail, path, .. }: Problem) -> Self {
        let argument = match path.first() {
            Some(&Step::Index(index)) => index.try_into().ok(),
            _ => None,
        };
        let text = if detail.is_empty() { summary } else { format!("{summary}: {detail}") };
        Self { text, argument }
    }
}

impl From<proto::FunctionError> for Problem {
    fn from(error: proto::FunctionError) -> Self {
        let argument = error.argument.and_then(|index| index.try_into().ok());
        Problem::error(error.text, "").at(argument.map(Step::Index).into_iter().collect())
    }
}

impl From<SystemTime> for proto::Timestamp {
    fn from(time: SystemTime) -> Self {
        let since = time.duration_since(UNIX_EPOCH).unwrap_or_default();
        let seconds = since.as_secs().try_into().unwrap_or(i64::MAX);
        Self { seconds, nanos: since.subsec_nanos().cast_signed() }
    }
}

impl proto::Timestamp {
    /// `None` before 1970, which is how Go's zero time says "never".
    pub fn time(&self) -> Option<SystemTime> {
        let seconds = Duration::from_secs(self.seconds.try_into().ok()?);
        let nanos = Duration::from_nanos(self.nanos.try_into().ok()?);
        UNIX_EPOCH.checked_add(seconds + nanos)
    }
}
