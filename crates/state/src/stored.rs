//! Between stored JSON and values.

use std::borrow::Cow;

use wardian_value::{Marks, PathError, Type, Value, json};

use crate::compare::same_stored;
use crate::{Object, Stored};

impl Object {
    /// The attributes as a value of the schema's type, with the marks that were stored.
    pub fn decode(&self, ty: &Type) -> Result<Value, PathError> {
        let value = self.attributes.decode(ty)?;
        Ok(value
            .mark_paths(&self.sensitive, Marks::SENSITIVE)
            .mark_paths(&self.concealed, Marks::CONCEALED))
    }

    /// The `id` attribute, which needs no schema to read.
    pub fn id(&self) -> Option<String> {
        Some(json::read_plain(&self.attributes.json()).ok()?.get("id")?.as_str()?.to_owned())
    }

    /// Whether both describe one real object, perhaps at different times.
    pub(crate) fn is_same_real_object(&self, other: &Self) -> bool {
        match (self.id(), &self.identity, &other.identity) {
            (Some(id), ..) => other.id() == Some(id),
            (None, Some((_, own)), Some((_, other))) => same_stored(own, other),
            _ => same_stored(&self.attributes, &other.attributes),
        }
    }
}

impl Stored {
    pub fn decode(&self, ty: &Type) -> Result<Value, PathError> {
        match self {
            Self::Typed(value, own) if own == ty => Ok(value.clone()),
            other => json::read(&other.json(), ty),
        }
    }

    /// Without whitespace.
    pub fn json(&self) -> Cow<'_, str> {
        match self {
            Self::Json(text) => Cow::Borrowed(text),
            Self::Typed(..) => {
                let mut bytes = Vec::new();
                self.write(&mut bytes);
                Cow::Owned(String::from_utf8_lossy(&bytes).into_owned())
            }
        }
    }

    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::Json(text) => out.extend_from_slice(text.as_bytes()),
            Self::Typed(value, ty) => write_value(value, ty, out),
        }
    }
}

/// A value that does not fit its type is still written: losing track of an object is worse.
pub(crate) fn write_value(value: &Value, ty: &Type, out: &mut Vec<u8>) {
    let start = out.len();
    if json::write(value, ty, out).is_err() {
        out.truncate(start);
        json::write_plain(value, out);
    }
}
