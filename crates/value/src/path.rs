//! Places inside a value.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Str;

/// `Attr` and `Key` both step into maps and objects; they differ in how they are written.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Attr(Str),
    Key(Str),
    Index(u64),
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Serialize, Deserialize)]
pub struct Path(pub Vec<Step>);

impl Step {
    /// The attribute name or map key.
    pub fn name(&self) -> Option<&Str> {
        match self {
            Step::Attr(name) | Step::Key(name) => Some(name),
            Step::Index(_) => None,
        }
    }
}

impl Path {
    /// This path, one step longer.
    pub fn join(&self, step: Step) -> Path {
        self.iter().cloned().chain([step]).collect()
    }
}

impl std::ops::Deref for Path {
    type Target = [Step];

    fn deref(&self) -> &[Step] {
        &self.0
    }
}

impl FromIterator<Step> for Path {
    fn from_iter<I: IntoIterator<Item = Step>>(steps: I) -> Self {
        Path(steps.into_iter().collect())
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.iter().enumerate() {
            match step {
                Step::Attr(name) if position == 0 => f.write_str(name)?,
                Step::Attr(name) => write!(f, ".{name}")?,
                Step::Key(key) => write!(f, "[{key:?}]")?,
                Step::Index(index) => write!(f, "[{index}]")?,
            }
        }
        Ok(())
    }
}

/// What is wrong with a value, and where inside it. Neither part reveals a hidden value.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct PathError {
    pub path: Path,
    pub message: String,
}

impl PathError {
    pub fn new(message: impl Into<String>) -> Self {
        Self { path: Path::default(), message: message.into() }
    }

    /// The same error, as seen from one step further out.
    pub fn within(mut self, step: Step) -> Self {
        self.path.0.insert(0, step);
        self
    }
}

impl fmt::Display for PathError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for step in self.path.iter() {
            match step {
                Step::Attr(name) => write!(f, "attribute {name:?}: ")?,
                Step::Key(key) => write!(f, "element {key:?}: ")?,
                Step::Index(index) => write!(f, "element {index}: ")?,
            }
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for PathError {}
