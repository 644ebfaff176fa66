//! Objects on their way out of the state and back in.

use std::sync::Arc;

use wardian_addr::{ConfigResource, Mode, ResourceInstance};
use wardian_plan::Activity;
use wardian_provider::{ImportId, MoveRequest, RemoteObject, UpgradeRequest};
use wardian_state::{Object, Stored};
use wardian_syntax::Diagnostic;
use wardian_value::{Marks, Value, json};

use super::{HasValue, Site};
use crate::walk::Attempt;

/// An object as its provider sees it, and the same value with marks.
#[derive(Clone)]
pub struct Known {
    pub remote: RemoteObject,
    pub value: Value,
}

impl HasValue for Known {
    fn value(&self) -> &Value {
        &self.value
    }
}

impl Known {
    /// For a value that no provider has attached anything to.
    pub fn bare(value: Value) -> Self {
        Self { remote: value.plain().into(), value }
    }
}

impl Site<'_> {
    /// Reads a stored object that has this block's type and schema version.
    pub fn decode(&self, object: &Object) -> Option<Known> {
        let schema = &self.resource.schema;
        if object.schema_version != schema.version {
            return None;
        }
        let value = object.decode(self.schema().ty()).ok()?;
        let identity = self.identity(object);
        if identity.is_none() && object.identity.is_some() && schema.identity.is_some() {
            return None;
        }
        let remote =
            RemoteObject { value: value.plain(), private: object.private.clone(), identity };
        Some(Known { remote, value: self.marked(value) })
    }

    pub fn identity(&self, object: &Object) -> Option<Value> {
        let ((version, stored), own) =
            object.identity.as_ref().zip(self.resource.schema.identity.as_ref())?;
        json::read(&stored.json(), &own.ty()).ok().filter(|_| *version == own.version)
    }

    /// The value of an instance that this walk leaves alone.
    pub fn stored_value(&self, object: Option<&Arc<Object>>) -> Attempt<Value> {
        let Some(object) = object else { return Ok(self.unknown()) };
        match self.decode(object) {
            Some(known) => Ok(known.value),
            None if self.resource.mode() == Mode::Managed => Ok(self.upgrade(object, None)?.value),
            None => Ok(self.unknown()),
        }
    }

    /// Has the provider convert an object of an older schema, or of the type at `previous`.
    pub fn upgrade(&self, object: &Object, previous: Option<&ResourceInstance>) -> Attempt<Known> {
        let (attributes, identity) =
            (object.attributes.json(), object.identity.as_ref().map(|(v, it)| (*v, it.json())));
        let source = UpgradeRequest {
            schema_version: object.schema_version,
            attributes_json: &attributes,
            private: &object.private,
            identity: identity.as_ref().map(|(version, json)| (*version, &**json)),
        };
        let answer = match previous {
            Some(previous) => {
                let (source_provider, source_type) =
                    (&object.provider.provider, previous.resource.type_name());
                self.provider()?
                    .adopt(self.subject(), MoveRequest { source_provider, source_type, source })
            }
            None if object.schema_version > self.resource.schema.version => {
                let detail = format!(
                    "The state has schema version {} of this object, but {} knows only {}. Use a newer version of the provider.",
                    object.schema_version,
                    self.provider_addr().provider,
                    self.resource.schema.version
                );
                return Err(self.report(Diagnostic::error("Object from a newer provider", detail)));
            }
            None => self.provider()?.upgrade(self.subject(), source),
        };
        let remote = self.accept(answer, &[])?;
        self.check_complete(&remote.value)?;
        let value = remote.value.clone().mark_paths(&object.sensitive, Marks::SENSITIVE);
        Ok(Known {
            remote,
            value: self.marked(value.mark_paths(&object.concealed, Marks::CONCEALED)),
        })
    }

    /// The object as it is now. Its value is null if it has gone.
    pub fn refresh(&self, known: &Known) -> Attempt<Known> {
        let provider = self.provider()?;
        self.during(Activity::Refresh, &known.value, || {
            if self.resource.schema.state_only {
                return Ok(known.clone());
            }
            let mut remote =
                self.accept(provider.read(self.subject(), &known.remote), &[&known.value])?;
            if remote.value == known.remote.value {
                return Ok(Known {
                    remote: RemoteObject { value: known.remote.value.clone(), ..remote },
                    value: known.value.clone(),
                });
            }
            if !remote.value.is_null() {
                self.check_complete(&remote.value)?;
                remote.value = self.schema().without_write_only(&remote.value);
            }
            Ok(Known { value: self.marked_like(remote.value.clone(), &known.value), remote })
        })
    }

    pub fn import(&self, id: &ImportId) -> Attempt<Known> {
        let provider = self.provider()?;
        let found = self.during(Activity::Import, &self.null(), || {
            let remote = self.accept(provider.import(self.subject(), id), &[])?;
            self.check_complete(&remote.value)?;
            Ok(Known { value: self.marked(remote.value.clone()), remote })
        })?;
        let known = self.refresh(&found)?;
        if known.value.is_null() {
            let detail = "The provider found no object with that id. Check the id and the provider's settings.";
            return Err(
                self.report(Diagnostic::error("Cannot import non-existent remote object", detail))
            );
        }
        Ok(known)
    }

    pub fn to_object(
        &self,
        known: &Known,
        dependencies: Arc<[ConfigResource]>,
        create_before_destroy: bool,
    ) -> Object {
        let schema = &self.resource.schema;
        let identity = schema.identity.as_ref().zip(known.remote.identity.clone());
        Object {
            provider: self.provider_addr().clone(),
            schema_version: schema.version,
            attributes: Stored::Typed(known.remote.value.clone(), self.schema().ty().clone()),
            sensitive: known.value.marked_paths(Marks::SENSITIVE),
            concealed: known.value.marked_paths(Marks::CONCEALED),
            private: known.remote.private.clone(),
            identity: identity.map(|(own, value)| (own.version, Stored::Typed(value, own.ty()))),
            tainted: false,
            dependencies,
            create_before_destroy,
        }
    }
}
