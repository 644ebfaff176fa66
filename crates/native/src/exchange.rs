//! One call about one type: values on their way out, and the answer on its way back.

use std::sync::Arc;

use wardian_provider::text::clean;
use wardian_provider::{Answer, Problem, ProviderSchema, RemoteObject, ResourceSchema, Subject};
use wardian_value::{PathError, Type, Value, json};
use wardian_wire::Call;
use wardian_wire::proto::{
    ClientCapabilities, ConfigRequest, Deferred, Diagnostic, DynamicValue, IdentityData,
};

use crate::process::Process;

pub const CAPABILITIES: Option<ClientCapabilities> =
    Some(ClientCapabilities { deferral_allowed: false, write_only_attributes_allowed: true });

/// The reason is among the exchange's problems.
pub struct Failed;

pub type Attempt<T> = Result<T, Failed>;

pub struct Exchange<'a> {
    pub process: &'a Process,
    pub problems: Vec<Problem>,
}

impl<'a> Exchange<'a> {
    pub fn run<T>(process: &'a Process, work: impl FnOnce(&mut Self) -> Attempt<T>) -> Answer<T> {
        let mut exchange = Self { process, problems: Vec::new() };
        let value = work(&mut exchange).ok();
        let mut problems = exchange.problems;
        if let Some(error) = problems.iter_mut().rfind(|problem| problem.is_error()) {
            process.explain(error);
        }
        Answer { value, problems }
    }

    pub fn fail(&mut self, problem: Problem) -> Failed {
        self.problems.push(problem);
        Failed
    }

    pub fn call<C: Call>(&mut self, request: C::Request) -> Attempt<C::Response> {
        self.process.call::<C>(request).map_err(|problem| self.fail(problem))
    }

    /// Keeps an answer's diagnostics, and fails if any is an error.
    pub fn heed(&mut self, diagnostics: Vec<Diagnostic>) -> Attempt<()> {
        self.problems.extend(diagnostics.into_iter().map(|it| printable(it.into())));
        if self.problems.iter().any(Problem::is_error) { Err(Failed) } else { Ok(()) }
    }

    pub fn refuse_deferral(&mut self, deferred: Option<Deferred>) -> Attempt<()> {
        let detail = "It needs values that are not known until other changes have been applied. \
                      Apply those first, with -target.";
        let refuse = |_| Err(self.fail(Problem::error("The provider put this off", detail)));
        deferred.map_or(Ok(()), refuse)
    }

    pub fn schema(
        &mut self,
        schemas: &ProviderSchema,
        subject: Subject<'_>,
    ) -> Attempt<Arc<ResourceSchema>> {
        schemas.types(subject.mode).get(subject.type_name).cloned().ok_or_else(|| {
            let detail = format!("The provider has no type {:?}.", subject.type_name);
            self.fail(Problem::error("Unknown type", detail))
        })
    }

    pub fn send(&mut self, value: &Value, ty: &Type) -> Attempt<Option<DynamicValue>> {
        DynamicValue::new(value, ty).map(Some).map_err(|error| {
            self.fail(Problem::error("Cannot send a value to the provider", format!("{error}.")))
        })
    }

    pub fn send_config(
        &mut self,
        subject: Subject<'_>,
        schema: &ResourceSchema,
        config: &Value,
    ) -> Attempt<ConfigRequest> {
        Ok(ConfigRequest {
            type_name: subject.type_name.into(),
            config: self.send(config, schema.block.ty())?,
            client_capabilities: CAPABILITIES,
        })
    }

    pub fn send_identity(
        &mut self,
        identity: Option<&Value>,
        schema: &ResourceSchema,
    ) -> Attempt<Option<IdentityData>> {
        let Some((identity, schema)) = identity.zip(schema.identity.as_ref()) else {
            return Ok(None);
        };
        Ok(Some(IdentityData { data: self.send(identity, &schema.ty())? }))
    }

    /// A provider that asks for `provider_meta` gets a value even from a module that has none.
    pub fn send_meta(
        &mut self,
        schemas: &ProviderSchema,
        subject: Subject<'_>,
    ) -> Attempt<Option<DynamicValue>> {
        let Some(schema) = &schemas.meta else { return Ok(None) };
        self.send(subject.meta.unwrap_or(&Value::null(Type::Dynamic)), schema.ty())
    }

    /// An absent value is a fault: taken for null, it would say that the object has gone.
    pub fn receive(&mut self, sent: Option<DynamicValue>, ty: &Type) -> Attempt<Value> {
        let sent = sent.filter(|sent| *sent != DynamicValue::default());
        self.understood(sent.map_or_else(|| Err(PathError::new("is missing")), |it| it.value(ty)))
    }

    pub fn receive_identity(
        &mut self,
        sent: Option<IdentityData>,
        schema: &ResourceSchema,
    ) -> Attempt<Option<Value>> {
        let Some((sent, schema)) = sent.zip(schema.identity.as_ref()) else { return Ok(None) };
        Ok(self.understood(sent.value(&schema.ty()))?.filter(Value::is_wholly_known))
    }

    pub fn receive_object(
        &mut self,
        (value, private, identity): (Option<DynamicValue>, Vec<u8>, Option<IdentityData>),
        schema: &ResourceSchema,
    ) -> Attempt<RemoteObject> {
        let value = self.receive(value, schema.block.ty())?;
        Ok(RemoteObject { value, private, identity: self.receive_identity(identity, schema)? })
    }

    pub fn stored_identity(&mut self, text: &str, ty: &Type) -> Attempt<Value> {
        json::read(text, ty).map_err(|error| {
            self.fail(Problem::error("Invalid identity in the state", format!("{error}.")))
        })
    }

    fn understood<T>(&mut self, read: Result<T, PathError>) -> Attempt<T> {
        read.map_err(|error| self.nonsense(&format!("a value that cannot be read ({error})")))
    }

    pub fn nonsense(&mut self, what: &str) -> Failed {
        self.fail(self.process.nonsense(what))
    }
}

pub fn printable(problem: Problem) -> Problem {
    let (summary, detail) = (clean(&problem.summary), clean(&problem.detail));
    // Old SDKs put a whole error in the summary.
    match summary.trim().split_once('\n') {
        None => Problem { summary, detail, ..problem },
        Some((first, rest)) => {
            let detail = format!("{rest}\n\n{detail}").trim().to_owned();
            Problem { summary: first.to_owned(), detail, ..problem }
        }
    }
}
