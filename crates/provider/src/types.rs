//! The schemas of a provider's types, of which a command uses few.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, LazyLock};

use wardian_value::Str;

use crate::ResourceSchema;

type Decode = Box<dyn FnOnce() -> Option<Arc<ResourceSchema>> + Send>;
type LazySchema = LazyLock<Option<Arc<ResourceSchema>>, Decode>;

/// Schemas by type name. Each may be decoded only when it is first asked for.
#[derive(Clone, Default)]
pub struct Types(BTreeMap<Str, Arc<LazySchema>>);

impl Types {
    /// Returns whether the name is new.
    pub fn insert(&mut self, name: Str, schema: Arc<ResourceSchema>) -> bool {
        self.insert_lazily(name, || Some(schema))
    }

    /// A type for which `decode` gives nothing is treated as absent.
    pub fn insert_lazily(
        &mut self,
        name: Str,
        decode: impl FnOnce() -> Option<Arc<ResourceSchema>> + Send + 'static,
    ) -> bool {
        self.0.insert(name, Arc::new(LazyLock::new(Box::new(decode)))).is_none()
    }

    pub fn get(&self, name: &str) -> Option<&Arc<ResourceSchema>> {
        self.0.get(name)?.as_ref().as_ref()
    }

    /// The names, which costs no decoding.
    pub fn keys(&self) -> impl Iterator<Item = &Str> + Clone {
        self.0.keys()
    }

    /// Decodes every schema.
    pub fn iter(&self) -> impl Iterator<Item = (&Str, &Arc<ResourceSchema>)> + Clone {
        self.keys().filter_map(|name| Some((name, self.get(name)?)))
    }
}

impl<const N: usize> From<[(Str, Arc<ResourceSchema>); N]> for Types {
    fn from(schemas: [(Str, Arc<ResourceSchema>); N]) -> Self {
        let mut types = Self::default();
        schemas.into_iter().for_each(|(name, schema)| _ = types.insert(name, schema));
        types
    }
}

impl PartialEq for Types {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl fmt::Debug for Types {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
