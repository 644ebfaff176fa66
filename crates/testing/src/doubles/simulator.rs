//! A provider for one instance, whose object exists only in the state.

use std::sync::Arc;

use wardian_provider::{
    Answer, Applied, ApplyRequest, ImportId, Lease, MoveRequest, Opened, PlanRequest, Planned,
    Problem, Provider, RemoteObject, ResourceSchema, Subject, UpgradeRequest,
};
use wardian_value::{Value, json};

use super::fill::fill;
use crate::file::Timing;

pub struct Simulator {
    pub schema: Arc<ResourceSchema>,
    /// Values for computed attributes.
    pub given: Value,
    pub timing: Timing,
    pub seed: u64,
}

impl Simulator {
    fn fill(&self, object: &Value) -> Result<Value, Problem> {
        fill(&self.schema.block, object, Some(&self.given), self.seed).map_err(|error| {
            let detail = format!("A value from a mock or an override does not fit: {error}.");
            Problem::error("Invalid mock values", detail)
        })
    }

    fn answer(&self, config: &Value) -> Result<Value, Problem> {
        self.fill(&self.schema.block.with_unknown_computed(config))
    }

    fn plan_object(&self, request: PlanRequest<'_>) -> Result<Value, Problem> {
        if !request.prior.value.is_null() {
            return Ok(request.proposed.clone());
        }
        let block = &self.schema.block;
        let open = block.with_unknown_computed(request.proposed);
        if self.timing == Timing::Apply {
            return Ok(open);
        }
        // What the configuration will set later is unknown too, but is not ours to make up.
        let filled =
            self.fill(&block.with_unknown_computed(&request.proposed.unknown_as_null()))?;
        Ok(with_unknowns_of(&filled, request.proposed))
    }
}

fn with_unknowns_of(filled: &Value, config: &Value) -> Value {
    match config.kind() {
        _ if config.is_wholly_known() => filled.clone(),
        wardian_value::Kind::Unknown(_) | wardian_value::Kind::Set(_) => config.clone(),
        _ => wardian_provider::map_elements(filled, |step, item| match config.at(&[step]) {
            Some(own) => with_unknowns_of(item, own),
            None => item.clone(),
        }),
    }
}

impl Provider for Simulator {
    fn upgrade(&self, _: Subject<'_>, request: UpgradeRequest<'_>) -> Answer<RemoteObject> {
        let value = json::read(request.attributes_json, self.schema.block.ty()).map_err(|error| {
            let detail = format!("A mock cannot convert an object of another schema: {error}.");
            Problem::error("Cannot convert a mocked object", detail)
        });
        value.map(RemoteObject::from).into()
    }

    fn read(&self, _: Subject<'_>, object: &RemoteObject) -> Answer<RemoteObject> {
        Answer::ok(object.clone())
    }

    fn plan(&self, _: Subject<'_>, request: PlanRequest<'_>) -> Answer<Planned> {
        let planned = |value| Planned {
            is_inexact: false,
            object: RemoteObject { value, ..request.prior.clone() },
            requires_replace: Vec::new(),
        };
        self.plan_object(request).map(planned).into()
    }

    fn apply(&self, _: Subject<'_>, request: ApplyRequest<'_>) -> Applied {
        let filled = self.fill(&request.planned.value);
        let Answer { value, problems } =
            filled.map(|value| RemoteObject { value, ..request.planned.clone() }).into();
        Applied { object: value, problems, unresolved: false }
    }

    fn import(&self, _: Subject<'_>, _: &ImportId) -> Answer<RemoteObject> {
        let empty = self.schema.block.fields().map(|_, field| Value::null(field.ty()));
        self.answer(&Value::object(empty)).map(RemoteObject::from).into()
    }

    fn adopt(&self, subject: Subject<'_>, request: MoveRequest<'_>) -> Answer<RemoteObject> {
        self.upgrade(subject, request.source)
    }

    fn read_data(&self, _: Subject<'_>, config: &Value) -> Answer<Value> {
        self.answer(config).into()
    }

    fn open(&self, _: Subject<'_>, config: &Value) -> Answer<Opened> {
        self.answer(config).map(|value| Opened { value, lease: Lease::default() }).into()
    }

    fn renew(&self, _: Subject<'_>, _: &[u8]) -> Answer<Lease> {
        Answer::ok(Lease::default())
    }

    fn close(&self, _: Subject<'_>, _: &[u8]) -> Vec<Problem> {
        Vec::new()
    }

    fn stop(&self) {}
}
