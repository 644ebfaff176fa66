//! A configured component as a [`Provider`].

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use wardian_provider::{
    Answer, Applied, ApplyRequest, ImportId, Lease, MoveRequest, Opened, PlanRequest, Planned,
    Problem, Provider, ProviderSchema, RemoteObject, ResourceSchema, Subject, UpgradeRequest,
};
use wardian_value::{PathError, Type, Value, json};

use crate::plugin::schema_of;
use crate::pool::{Outcome, Pool, Store};
use crate::session::Phase;
use crate::wit::lifecycle::{self as wire, Guest};
use crate::{decode, encode};

pub struct ComponentProvider {
    pub pool: Pool,
    pub schema: Arc<ProviderSchema>,
}

impl ComponentProvider {
    /// Makes a call that changes nothing.
    fn ask<W, T>(
        &self,
        subject: Subject<'_>,
        call: impl FnOnce(&Guest, &mut Store, &ResourceSchema) -> wasmtime::Result<Result<W, ()>>,
        convert: impl FnOnce(W, &ResourceSchema) -> Result<T, PathError>,
    ) -> Answer<T> {
        match schema_of(&self.schema, subject) {
            Ok(schema) => self.pool.ask(
                Phase::Plan,
                Some(subject.origin),
                |guest, store| call(guest, store, schema),
                |answer| convert(answer, schema),
            ),
            Err(problem) => Err(problem).into(),
        }
    }

    /// Makes a call that is given a stored object.
    fn restore(
        &self,
        subject: Subject<'_>,
        request: UpgradeRequest<'_>,
        call: impl FnOnce(
            &Guest,
            &mut Store,
            &wire::Stored,
        ) -> wasmtime::Result<Result<wire::Object, ()>>,
    ) -> Answer<RemoteObject> {
        match stored(request) {
            Ok(stored) => {
                self.ask(subject, |guest, store, _| call(guest, store, &stored), decode::object)
            }
            Err(error) => {
                let detail = format!("The stored object is not valid JSON: {error}.");
                Err(Problem::error("Invalid state", detail)).into()
            }
        }
    }
}

fn stored(request: UpgradeRequest<'_>) -> Result<wire::Stored, PathError> {
    let read = |text| json::read_plain(text).map(|value| encode::untyped(&value));
    let identity = request.identity.map(|(version, text)| read(text).map(|value| (version, value)));
    Ok(wire::Stored {
        schema_version: request.schema_version,
        attributes: read(request.attributes_json)?,
        private: request.private.to_vec(),
        identity: identity.transpose()?,
    })
}

/// A stored object that needs no upgrade.
fn already_current(request: UpgradeRequest<'_>, schema: &ResourceSchema) -> Option<RemoteObject> {
    if request.schema_version != schema.version {
        return None;
    }
    let identity = match (request.identity, &schema.identity) {
        (Some((version, _)), Some(schema)) if version != schema.version => return None,
        (Some((_, text)), Some(schema)) => Some(json::read(text, &schema.ty()).ok()?),
        _ => None,
    };
    let value = json::read(request.attributes_json, schema.block.ty()).ok()?;
    Some(RemoteObject { value, private: request.private.to_vec(), identity })
}

fn lease(lease: wire::Lease) -> Lease {
    let at = |seconds| SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(seconds));
    Lease { private: lease.private, renew_at: lease.renew_at.and_then(at) }
}

/// What is left after a change, with `None` for nothing, or after a failure for nothing new.
type Changed = Result<Option<wire::Object>, Option<wire::Object>>;

fn change(
    guest: &Guest,
    store: &mut Store,
    name: &str,
    schema: &ResourceSchema,
    ApplyRequest { prior, config, planned }: ApplyRequest<'_>,
) -> wasmtime::Result<Changed> {
    if planned.value.is_null() {
        let deleted = guest.call_delete(store, name, &encode::object(prior, schema))?;
        return Ok(deleted.map(|()| None).map_err(|()| None));
    }
    let (config, planned) =
        (encode::value(config, schema.block.ty()), encode::object(planned, schema));
    let changed = match prior.value.is_null() {
        true => guest.call_create(store, name, &config, &planned)?,
        false => {
            guest.call_update(store, name, &encode::object(prior, schema), &config, &planned)?
        }
    };
    Ok(changed.map(Some))
}

impl Provider for ComponentProvider {
    fn upgrade(&self, subject: Subject<'_>, request: UpgradeRequest<'_>) -> Answer<RemoteObject> {
        let schema = schema_of(&self.schema, subject).ok();
        match schema.and_then(|schema| already_current(request, schema)) {
            Some(object) => Answer::ok(object),
            None => self.restore(subject, request, |guest, store, stored| {
                guest.call_upgrade(store, subject.type_name, stored)
            }),
        }
    }

    fn read(&self, subject: Subject<'_>, object: &RemoteObject) -> Answer<RemoteObject> {
        if schema_of(&self.schema, subject).is_ok_and(|schema| schema.state_only) {
            return Answer::ok(object.clone());
        }
        self.ask(
            subject,
            |guest, store, schema| {
                guest.call_read(store, subject.type_name, &encode::object(object, schema))
            },
            decode::object,
        )
    }

    fn plan(&self, subject: Subject<'_>, request: PlanRequest<'_>) -> Answer<Planned> {
        self.ask(
            subject,
            |guest, store, schema| {
                let prior = encode::object(request.prior, schema);
                let [config, proposed] = [request.config, request.proposed]
                    .map(|it| encode::value(it, schema.block.ty()));
                guest.call_plan(store, subject.type_name, &prior, &config, &proposed)
            },
            |planned, schema| {
                let paths = planned.requires_replace.iter();
                let requires_replace =
                    paths.map(|path| decode::path(path, str::to_owned)).collect();
                let object = decode::object(planned.object, schema)?;
                Ok(Planned { object, requires_replace, is_inexact: false })
            },
        )
    }

    fn apply(&self, subject: Subject<'_>, request: ApplyRequest<'_>) -> Applied {
        let schema = match schema_of(&self.schema, subject) {
            Ok(schema) => schema,
            Err(problem) => {
                return Applied { object: None, problems: vec![problem], unresolved: false };
            }
        };
        let Outcome { returned, mut problems, trapped: mut unresolved, in_doubt } = self.pool.call(
            Phase::Apply,
            Some(subject.origin),
            |guest, store| change(guest, store, subject.type_name, schema, request),
            Result::is_err,
        );
        let object = match returned {
            Some(Ok(Some(object)) | Err(Some(object))) => {
                let object = decode::object(object, schema);
                // Something was made, and there is no telling what.
                unresolved = object.is_err();
                object.map_err(|error| problems.push(self.pool.malformed(&error))).ok()
            }
            Some(Ok(None)) if !problems.iter().any(Problem::is_error) => {
                Some(Value::null(schema.block.ty().clone()).into())
            }
            _ => None,
        };
        unresolved |= in_doubt && object.is_none();
        Applied { object, problems, unresolved }
    }

    fn import(&self, subject: Subject<'_>, id: &ImportId) -> Answer<RemoteObject> {
        let call = |guest: &Guest, store: &mut Store, schema: &ResourceSchema| {
            let id = match id {
                ImportId::Id(id) => wire::ImportId::Id(id.clone()),
                ImportId::Identity(identity) => {
                    let ty = schema.identity.as_ref().map_or(Type::Dynamic, |schema| schema.ty());
                    wire::ImportId::Identity(encode::value(identity, &ty))
                }
            };
            guest.call_import(store, subject.type_name, &id)
        };
        self.ask(subject, call, decode::object)
    }

    fn adopt(&self, subject: Subject<'_>, request: MoveRequest<'_>) -> Answer<RemoteObject> {
        let provider = request.source_provider.to_string();
        self.restore(subject, request.source, |guest, store, stored| {
            guest.call_adopt(store, subject.type_name, &provider, request.source_type, stored)
        })
    }

    fn read_data(&self, subject: Subject<'_>, config: &Value) -> Answer<Value> {
        self.ask(
            subject,
            |guest, store, schema| {
                guest.call_read_data(
                    store,
                    subject.type_name,
                    &encode::value(config, schema.block.ty()),
                )
            },
            |value, schema| decode::value(&value, schema.block.ty()),
        )
    }

    fn open(&self, subject: Subject<'_>, config: &Value) -> Answer<Opened> {
        self.ask(
            subject,
            |guest, store, schema| {
                guest.call_open(store, subject.type_name, &encode::value(config, schema.block.ty()))
            },
            |(value, held), schema| {
                Ok(Opened { value: decode::value(&value, schema.block.ty())?, lease: lease(held) })
            },
        )
    }

    fn renew(&self, subject: Subject<'_>, private: &[u8]) -> Answer<Lease> {
        self.ask(
            subject,
            |guest, store, _| guest.call_renew(store, subject.type_name, private),
            |held, _| Ok(lease(held)),
        )
    }

    fn close(&self, subject: Subject<'_>, private: &[u8]) -> Vec<Problem> {
        self.pool.check(Phase::Plan, Some(subject.origin), |guest, store| {
            guest.call_close(store, subject.type_name, private)
        })
    }

    fn stop(&self) {
        self.pool.stop.set();
    }
}
