//! A configured process as a [`Provider`].

use std::collections::BTreeSet;
use std::sync::Arc;

use wardian_addr::Mode;
use wardian_provider::{
    Answer, Applied, ApplyRequest, ImportId, Lease, MoveRequest, Opened, PlanRequest, Planned,
    Problem, Provider, RemoteObject, ResourceSchema, Severity, Subject, UpgradeRequest,
};
use wardian_value::{Path, Value};
use wardian_wire::{call, proto};

use crate::exchange::{Attempt, CAPABILITIES, Exchange};
use crate::plugin::Described;
use crate::pool::Loan;

pub struct Configured {
    pub process: Loan,
    pub described: Arc<Described>,
}

impl Configured {
    fn about<T>(
        &self,
        subject: Subject<'_>,
        given: &[&Value],
        work: impl FnOnce(&mut Exchange<'_>, &ResourceSchema) -> Attempt<T>,
    ) -> Answer<T> {
        let _turn = self.process.confined.call(subject.origin, given);
        Exchange::run(&self.process, |exchange| {
            let schema = exchange.schema(&self.described.schema, subject)?;
            work(exchange, &schema)
        })
    }

    /// For calls that give an object to be stored as it is, with no plan to compare it with.
    fn finding(
        &self,
        subject: Subject<'_>,
        given: &[&Value],
        work: impl FnOnce(&mut Exchange<'_>, &ResourceSchema) -> Attempt<RemoteObject>,
    ) -> Answer<RemoteObject> {
        self.about(subject, given, |exchange, schema| {
            let found = work(exchange, schema)?;
            let value = schema.block.with_empty_blocks(&found.value);
            Ok(RemoteObject { value: schema.block.without_write_only(&value), ..found })
        })
    }
}

pub fn validate(
    exchange: &mut Exchange<'_>,
    subject: Subject<'_>,
    schema: &ResourceSchema,
    config: &Value,
) -> Attempt<()> {
    let request = exchange.send_config(subject, schema, config)?;
    let response = match subject.mode {
        Mode::Managed => exchange.call::<call::ValidateResourceConfig>(request),
        Mode::Data => exchange.call::<call::ValidateDataResourceConfig>(request),
        Mode::Ephemeral => exchange.call::<call::ValidateEphemeralResourceConfig>(request),
    };
    exchange.heed(response?.diagnostics)
}

impl Provider for Configured {
    fn validate_configured(&self, subject: Subject<'_>, config: &Value) -> Option<Vec<Problem>> {
        Some(
            self.about(subject, &[config], |it, schema| validate(it, subject, schema, config))
                .problems,
        )
    }

    fn upgrade(&self, subject: Subject<'_>, request: UpgradeRequest<'_>) -> Answer<RemoteObject> {
        let stored = |version: u64, json| proto::UpgradeRequest {
            type_name: subject.type_name.into(),
            version: version.cast_signed(),
            raw: raw(json),
        };
        self.finding(subject, &[], |exchange, schema| {
            let state = stored(request.schema_version, request.attributes_json);
            let response = exchange.call::<call::UpgradeResourceState>(state)?;
            exchange.heed(response.diagnostics)?;
            let value = exchange.receive(response.upgraded_state, schema.block.ty())?;
            let identity = match request.identity.zip(schema.identity.as_ref()) {
                None => None,
                Some(((version, json), own)) if version == own.version => {
                    Some(exchange.stored_identity(json, &own.ty())?)
                }
                Some(((version, json), _)) => {
                    let response =
                        exchange.call::<call::UpgradeResourceIdentity>(stored(version, json))?;
                    exchange.heed(response.diagnostics)?;
                    exchange.receive_identity(response.upgraded_identity, schema)?
                }
            };
            Ok(RemoteObject { value, private: request.private.to_vec(), identity })
        })
    }

    fn read(&self, subject: Subject<'_>, object: &RemoteObject) -> Answer<RemoteObject> {
        self.finding(subject, &[&object.value], |exchange, schema| {
            let request = proto::ReadRequest {
                type_name: subject.type_name.into(),
                current_state: exchange.send(&object.value, schema.block.ty())?,
                private: object.private.clone(),
                provider_meta: exchange.send_meta(&self.described.schema, subject)?,
                client_capabilities: CAPABILITIES,
                current_identity: exchange.send_identity(object.identity.as_ref(), schema)?,
            };
            let response = exchange.call::<call::ReadResource>(request)?;
            exchange.heed(response.diagnostics)?;
            exchange.refuse_deferral(response.deferred)?;
            let found = (response.new_state, response.private, response.new_identity);
            exchange.receive_object(found, schema)
        })
    }

    fn plan(&self, subject: Subject<'_>, request: PlanRequest<'_>) -> Answer<Planned> {
        self.about(subject, &[&request.prior.value, request.config], |exchange, schema| {
            let (prior, ty) = (request.prior, schema.block.ty());
            let request = proto::PlanRequest {
                type_name: subject.type_name.into(),
                prior_state: exchange.send(&prior.value, ty)?,
                proposed_new_state: exchange.send(request.proposed, ty)?,
                config: exchange.send(request.config, ty)?,
                prior_private: prior.private.clone(),
                provider_meta: exchange.send_meta(&self.described.schema, subject)?,
                client_capabilities: CAPABILITIES,
                prior_identity: exchange.send_identity(prior.identity.as_ref(), schema)?,
            };
            let response = exchange.call::<call::PlanResourceChange>(request)?;
            exchange.heed(response.diagnostics)?;
            exchange.refuse_deferral(response.deferred)?;
            let planned =
                (response.planned_state, response.planned_private, response.planned_identity);
            // Some SDKs list these in a random order.
            let paths: BTreeSet<_> =
                response.requires_replace.into_iter().map(Path::from).collect();
            Ok(Planned {
                object: exchange.receive_object(planned, schema)?,
                requires_replace: paths.into_iter().collect(),
                is_inexact: response.legacy_type_system,
            })
        })
    }

    fn apply(&self, subject: Subject<'_>, request: ApplyRequest<'_>) -> Applied {
        let ApplyRequest { prior, config, planned } = request;
        let mut unresolved = false;
        let Answer { value, problems } =
            self.about(subject, &[&prior.value, config], |exchange, schema| {
                let ty = schema.block.ty();
                let identity = planned.identity.as_ref().or(prior.identity.as_ref());
                let request = proto::ApplyRequest {
                    type_name: subject.type_name.into(),
                    prior_state: exchange.send(&prior.value, ty)?,
                    planned_state: exchange.send(&planned.value, ty)?,
                    config: exchange.send(config, ty)?,
                    planned_private: planned.private.clone(),
                    provider_meta: exchange.send_meta(&self.described.schema, subject)?,
                    planned_identity: exchange.send_identity(identity, schema)?,
                };
                // From here until its answer is understood, anything may have happened.
                unresolved = exchange.process.is_running();
                let response = exchange.call::<call::ApplyResourceChange>(request)?;
                let has_failed = exchange.heed(response.diagnostics).is_err();
                let value = match response.new_state {
                    None if has_failed => Value::null(ty.clone()),
                    sent => exchange.receive(sent, ty)?,
                };
                if value.is_null() && !planned.value.is_null() && !has_failed {
                    return Err(exchange.nonsense("neither an object nor an error"));
                }
                unresolved = false;
                // An identity that cannot be read is an error, but no reason to lose the object.
                let identity =
                    exchange.receive_identity(response.new_identity, schema).ok().flatten();
                Ok(RemoteObject { value, private: response.private, identity })
            });
        Applied { object: value.filter(|object| !object.value.is_null()), problems, unresolved }
    }

    fn import(&self, subject: Subject<'_>, id: &ImportId) -> Answer<RemoteObject> {
        self.finding(subject, &[], |exchange, schema| {
            let (id, identity) = match id {
                ImportId::Id(id) => (id.clone(), None),
                ImportId::Identity(it) => {
                    (String::new(), exchange.send_identity(Some(it), schema)?)
                }
            };
            let type_name = subject.type_name.into();
            let request =
                proto::ImportRequest { type_name, id, client_capabilities: CAPABILITIES, identity };
            let response = exchange.call::<call::ImportResourceState>(request)?;
            exchange.heed(response.diagnostics)?;
            exchange.refuse_deferral(response.deferred)?;
            let found = only_import(exchange, subject.type_name, response.imported_resources)?;
            exchange.receive_object((found.state, found.private, found.identity), schema)
        })
    }

    fn adopt(&self, subject: Subject<'_>, request: MoveRequest<'_>) -> Answer<RemoteObject> {
        self.finding(subject, &[], |exchange, schema| {
            if !self.described.capabilities.move_resource_state {
                let detail = "This provider cannot take over an object of another type. Use a \
                              `removed` block with `destroy = false`, and an `import` block.";
                return Err(exchange.fail(Problem::error("Unsupported move", detail)));
            }
            let source = request.source;
            let request = proto::MoveRequest {
                source_provider_address: request.source_provider.to_string(),
                source_type_name: request.source_type.into(),
                source_schema_version: source.schema_version.cast_signed(),
                source_state: raw(source.attributes_json),
                target_type_name: subject.type_name.into(),
                source_private: source.private.to_vec(),
                source_identity: source.identity.and_then(|(_, json)| raw(json)),
                source_identity_schema_version: source.identity.map_or(0, |it| it.0.cast_signed()),
            };
            let response = exchange.call::<call::MoveResourceState>(request)?;
            exchange.heed(response.diagnostics)?;
            let moved = (response.target_state, response.target_private, response.target_identity);
            exchange.receive_object(moved, schema)
        })
    }

    fn read_data(&self, subject: Subject<'_>, config: &Value) -> Answer<Value> {
        self.about(subject, &[config], |exchange, schema| {
            let request = proto::ReadDataRequest {
                type_name: subject.type_name.into(),
                config: exchange.send(config, schema.block.ty())?,
                provider_meta: exchange.send_meta(&self.described.schema, subject)?,
                client_capabilities: CAPABILITIES,
            };
            let response = exchange.call::<call::ReadDataSource>(request)?;
            exchange.heed(response.diagnostics)?;
            exchange.refuse_deferral(response.deferred)?;
            exchange.receive(response.state, schema.block.ty())
        })
    }

    fn open(&self, subject: Subject<'_>, config: &Value) -> Answer<Opened> {
        self.about(subject, &[config], |exchange, schema| {
            let request = exchange.send_config(subject, schema, config)?;
            let response = exchange.call::<call::OpenEphemeralResource>(request)?;
            exchange.heed(response.diagnostics)?;
            exchange.refuse_deferral(response.deferred)?;
            let value = exchange.receive(response.result, schema.block.ty())?;
            Ok(Opened { value, lease: lease(response.private, response.renew_at) })
        })
    }

    fn renew(&self, subject: Subject<'_>, private: &[u8]) -> Answer<Lease> {
        self.about(subject, &[], |exchange, _| {
            let response = exchange.call::<call::RenewEphemeralResource>(held(subject, private))?;
            exchange.heed(response.diagnostics)?;
            Ok(lease(response.private, response.renew_at))
        })
    }

    fn close(&self, subject: Subject<'_>, private: &[u8]) -> Vec<Problem> {
        let closed = self.about(subject, &[], |exchange, _| {
            let response = exchange.call::<call::CloseEphemeralResource>(held(subject, private))?;
            exchange.heed(response.diagnostics)
        });
        closed.problems
    }

    fn stop(&self) {
        self.process.stop();
    }
}

/// An import has one address, so objects of other types that come with it are only named.
fn only_import(
    exchange: &mut Exchange<'_>,
    type_name: &str,
    found: Vec<proto::ImportedResource>,
) -> Attempt<proto::ImportedResource> {
    let (wanted, others): (Vec<_>, Vec<_>) =
        found.into_iter().partition(|it| it.type_name == type_name);
    if !others.is_empty() {
        let types: Vec<_> = others.iter().map(|it| format!("{:?}", it.type_name)).collect();
        let detail = format!(
            "The provider also found these, which need imports of their own: {}.",
            types.join(", ")
        );
        let problem = Problem::error("Related objects were not imported", detail);
        exchange.problems.push(Problem { severity: Severity::Warning, ..problem });
    }
    <[_; 1]>::try_from(wanted).map(|[only]| only).map_err(|all| {
        let detail = format!(
            "The provider found {} objects of this type, and an import takes exactly one. Check the id.",
            all.len()
        );
        exchange.fail(Problem::error("Cannot import", detail))
    })
}

fn raw(json: &str) -> Option<proto::RawState> {
    Some(proto::RawState { json: json.into() })
}

fn held(subject: Subject<'_>, private: &[u8]) -> proto::LeaseRequest {
    proto::LeaseRequest { type_name: subject.type_name.into(), private: private.to_vec() }
}

fn lease(private: Vec<u8>, renew_at: Option<proto::Timestamp>) -> Lease {
    Lease { private, renew_at: renew_at.and_then(|at| at.time()) }
}
