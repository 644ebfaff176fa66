//! Each method of the protocol, as calls to a [`Plugin`] and its [`Provider`].
//!
//! A method gives `None` once it has added an error to its [`Problems`].

use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use tokio::sync::Notify;
use wardian_addr::{Mode, Origin};
use wardian_provider::{
    Answer, ApplyRequest, ImportId, MoveRequest, PlanRequest, Planned, Plugin, Problem, Provider,
    ProviderSchema, RemoteObject, ResourceSchema, Subject, UpgradeRequest,
};
use wardian_value::{PathError, Type, Value, json};
use wardian_wire::proto::{self, Diagnosed, DynamicValue, Empty, IdentityData, RawState};

/// The protocol does not say which module a block is in, and a component's rights are its own.
static ORIGIN: LazyLock<Origin> = LazyLock::new(Origin::default);

pub(crate) struct Service {
    loaded: Result<(Arc<dyn Plugin>, Arc<ProviderSchema>), Problem>,
    configured: Mutex<Option<Arc<dyn Provider>>>,
    pub(crate) ended: Notify,
}

#[derive(Default)]
pub(crate) struct Problems(pub(crate) Vec<Problem>);

/// One type of the provider.
struct Kind<'a> {
    subject: Subject<'a>,
    schema: &'a ResourceSchema,
}

/// An object as messages carry it: its value, its private bytes and its identity.
type Parts = (Option<DynamicValue>, Vec<u8>, Option<IdentityData>);

impl Problems {
    fn take<T>(&mut self, answer: impl Into<Answer<T>>) -> Option<T> {
        let Answer { value, problems } = answer.into();
        self.0.extend(problems);
        value
    }

    fn require<T>(&mut self, found: Option<T>, summary: &str, detail: &str) -> Option<T> {
        self.take(found.ok_or_else(|| Problem::error(summary, detail)))
    }

    fn fit<T>(&mut self, converted: Result<T, PathError>) -> Option<T> {
        let unfit = |error| Problem::error("A value does not fit the schema", format!("{error}."));
        self.take(converted.map_err(unfit))
    }

    fn decode(&mut self, value: Option<DynamicValue>, ty: &Type) -> Option<Value> {
        self.fit(value.unwrap_or_default().value(ty))
    }

    fn encode(&mut self, value: &Value, ty: &Type) -> Option<DynamicValue> {
        self.fit(DynamicValue::new(value, ty))
    }

    fn checked<T: Default>(&mut self, problems: Vec<Problem>) -> Option<T> {
        self.0.extend(problems);
        Some(T::default())
    }
}

impl Kind<'_> {
    fn ty(&self) -> &Type {
        self.schema.block.ty()
    }

    fn identity(&self, data: Option<IdentityData>, p: &mut Problems) -> Option<Option<Value>> {
        let identity = data.zip(self.schema.identity.as_ref());
        identity.map_or(Some(None), |(data, schema)| p.fit(data.value(&schema.ty())))
    }

    fn decode(&self, (value, private, identity): Parts, p: &mut Problems) -> Option<RemoteObject> {
        let (value, identity) = (p.decode(value, self.ty())?, self.identity(identity, p)?);
        Some(RemoteObject { value, private, identity })
    }

    fn encode(&self, object: RemoteObject, p: &mut Problems) -> Option<Parts> {
        let identity = object.identity.zip(self.schema.identity.as_ref());
        let identity = identity.map(|(value, schema)| IdentityData::new(&value, &schema.ty()));
        Some((
            Some(p.encode(&object.value, self.ty())?),
            object.private,
            p.fit(identity.transpose())?,
        ))
    }
}

fn text(raw: Option<RawState>) -> String {
    String::from_utf8_lossy(&raw.unwrap_or_default().json).into_owned()
}

impl Service {
    pub(crate) fn new(plugin: Result<Arc<dyn Plugin>, Problem>) -> Self {
        let loaded = plugin.and_then(|plugin| plugin.schema().map(|schema| (plugin, schema)));
        Self { loaded, configured: Mutex::default(), ended: Notify::new() }
    }

    fn loaded(&self, p: &mut Problems) -> Option<(&Arc<dyn Plugin>, &ProviderSchema)> {
        let (plugin, schema) = p.take(self.loaded.as_ref().map_err(Clone::clone))?;
        Some((plugin, schema))
    }

    fn current(&self) -> Option<Arc<dyn Provider>> {
        self.configured.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn kind<'a>(&'a self, mode: Mode, type_name: &'a str, p: &mut Problems) -> Option<Kind<'a>> {
        let schema = self.loaded(p)?.1.types(mode).get(type_name);
        let schema = p.require(schema, "The provider has no such type", type_name)?;
        Some(Kind { subject: Subject { mode, type_name, origin: &ORIGIN, meta: None }, schema })
    }

    fn ready<'a>(
        &'a self,
        mode: Mode,
        type_name: &'a str,
        p: &mut Problems,
    ) -> Option<(Arc<dyn Provider>, Kind<'a>)> {
        let kind = self.kind(mode, type_name, p)?;
        Some((p.require(self.current(), "The provider is not configured", type_name)?, kind))
    }

    pub(crate) fn stop(&self) {
        self.current().inspect(|provider| provider.stop());
    }

    pub(crate) fn schema(&self, _: Empty, p: &mut Problems) -> Option<proto::SchemaResponse> {
        Some(wardian_wire::schema::encode(self.loaded(p)?.1).0)
    }

    pub(crate) fn identity_schemas(
        &self,
        _: Empty,
        p: &mut Problems,
    ) -> Option<proto::IdentitySchemasResponse> {
        Some(wardian_wire::schema::encode(self.loaded(p)?.1).1)
    }

    pub(crate) fn functions(&self, _: Empty, p: &mut Problems) -> Option<proto::FunctionsResponse> {
        let functions = self.schema(Empty {}, p)?.functions;
        Some(proto::FunctionsResponse { functions, ..Default::default() })
    }

    pub(crate) fn validate_provider(
        &self,
        request: proto::ValidateProviderRequest,
        p: &mut Problems,
    ) -> Option<proto::ValidateProviderResponse> {
        let (plugin, schema) = self.loaded(p)?;
        let config = p.decode(request.config, schema.provider.ty())?;
        p.checked(plugin.validate_provider(&config))
    }

    pub(crate) fn validate(
        &self,
        mode: Mode,
        request: proto::ConfigRequest,
        p: &mut Problems,
    ) -> Option<Diagnosed> {
        let (kind, plugin) = (self.kind(mode, &request.type_name, p)?, self.loaded(p)?.0);
        let config = p.decode(request.config, kind.ty())?;
        p.checked(plugin.validate(kind.subject, &config))
    }

    pub(crate) fn configure(
        &self,
        request: proto::ConfigureRequest,
        p: &mut Problems,
    ) -> Option<Diagnosed> {
        let (plugin, schema) = self.loaded(p)?;
        let config = p.decode(request.config, schema.provider.ty())?;
        let provider = p.take(plugin.clone().configure(&config))?;
        *self.configured.lock().unwrap_or_else(PoisonError::into_inner) = Some(provider);
        Some(Diagnosed::default())
    }

    pub(crate) fn upgrade(
        &self,
        request: proto::UpgradeRequest,
        p: &mut Problems,
    ) -> Option<proto::UpgradeStateResponse> {
        let (provider, kind) = self.ready(Mode::Managed, &request.type_name, p)?;
        let stored = UpgradeRequest {
            schema_version: request.version.cast_unsigned(),
            attributes_json: &text(request.raw),
            private: &[],
            identity: None,
        };
        let object = p.take(provider.upgrade(kind.subject, stored))?;
        let upgraded_state = Some(p.encode(&object.value, kind.ty())?);
        Some(proto::UpgradeStateResponse { upgraded_state, ..Default::default() })
    }

    /// A component upgrades an identity only together with its object, which this request lacks.
    /// So an old one is dropped, and the next read gives the new.
    pub(crate) fn upgrade_identity(
        &self,
        request: proto::UpgradeRequest,
        p: &mut Problems,
    ) -> Option<proto::UpgradeIdentityResponse> {
        let kind = self.kind(Mode::Managed, &request.type_name, p)?;
        let schema = p.require(kind.schema.identity.as_ref(), "No identity", &request.type_name)?;
        let (ty, stored) = (schema.ty(), text(request.raw));
        let identity = match schema.version == request.version.cast_unsigned() && !stored.is_empty()
        {
            true => p.fit(json::read(&stored, &ty))?,
            false => Value::null(ty.clone()),
        };
        let upgraded_identity = Some(p.fit(IdentityData::new(&identity, &ty))?);
        Some(proto::UpgradeIdentityResponse { upgraded_identity, ..Default::default() })
    }

    pub(crate) fn read(
        &self,
        request: proto::ReadRequest,
        p: &mut Problems,
    ) -> Option<proto::ReadResponse> {
        let (provider, kind) = self.ready(Mode::Managed, &request.type_name, p)?;
        let old =
            kind.decode((request.current_state, request.private, request.current_identity), p)?;
        let new = p.take(provider.read(kind.subject, &old))?;
        let (new_state, private, new_identity) = kind.encode(new, p)?;
        Some(proto::ReadResponse { new_state, private, new_identity, ..Default::default() })
    }

    pub(crate) fn plan(
        &self,
        request: proto::PlanRequest,
        p: &mut Problems,
    ) -> Option<proto::PlanResponse> {
        let (provider, kind) = self.ready(Mode::Managed, &request.type_name, p)?;
        let prior = (request.prior_state, request.prior_private, request.prior_identity);
        let prior = kind.decode(prior, p)?;
        let config = &p.decode(request.config, kind.ty())?;
        let proposed = p.decode(request.proposed_new_state, kind.ty())?;
        let (object, paths) = if proposed.is_null() && !kind.schema.plans_deletion {
            (RemoteObject { value: proposed, ..prior }, Vec::new())
        } else {
            let asked = PlanRequest { prior: &prior, config, proposed: &proposed };
            let Planned { object, requires_replace, .. } =
                p.take(provider.plan(kind.subject, asked))?;
            (object, requires_replace)
        };
        let (planned_state, planned_private, planned_identity) = kind.encode(object, p)?;
        Some(proto::PlanResponse {
            planned_state,
            planned_private,
            planned_identity,
            requires_replace: paths.iter().map(Into::into).collect(),
            ..Default::default()
        })
    }

    pub(crate) fn apply(
        &self,
        request: proto::ApplyRequest,
        p: &mut Problems,
    ) -> Option<proto::ApplyResponse> {
        let (provider, kind) = self.ready(Mode::Managed, &request.type_name, p)?;
        let planned = (request.planned_state, request.planned_private, request.planned_identity);
        let planned = kind.decode(planned, p)?;
        // The protocol carries one set of private bytes and one identity, for both objects.
        let prior =
            RemoteObject { value: p.decode(request.prior_state, kind.ty())?, ..planned.clone() };
        let config = &p.decode(request.config, kind.ty())?;
        let applied =
            provider.apply(kind.subject, ApplyRequest { prior: &prior, config, planned: &planned });
        p.0.extend(applied.problems);
        let (new_state, private, new_identity) = kind.encode(applied.object.unwrap_or(prior), p)?;
        Some(proto::ApplyResponse { new_state, private, new_identity, ..Default::default() })
    }

    pub(crate) fn import(
        &self,
        request: proto::ImportRequest,
        p: &mut Problems,
    ) -> Option<proto::ImportResponse> {
        let (provider, kind) = self.ready(Mode::Managed, &request.type_name, p)?;
        let id = kind
            .identity(request.identity, p)?
            .map_or(ImportId::Id(request.id), ImportId::Identity);
        let object = p.take(provider.import(kind.subject, &id))?;
        let ((state, private, identity), type_name) = (kind.encode(object, p)?, request.type_name);
        let imported_resources =
            vec![proto::ImportedResource { type_name, state, private, identity }];
        Some(proto::ImportResponse { imported_resources, ..Default::default() })
    }

    pub(crate) fn adopt(
        &self,
        request: proto::MoveRequest,
        p: &mut Problems,
    ) -> Option<proto::MoveResponse> {
        let (provider, kind) = self.ready(Mode::Managed, &request.target_type_name, p)?;
        let address = &request.source_provider_address;
        let source_provider =
            &p.require(address.parse().ok(), "Invalid provider address", address)?;
        let (identity, version) =
            (text(request.source_identity), request.source_identity_schema_version);
        let source = UpgradeRequest {
            schema_version: request.source_schema_version.cast_unsigned(),
            attributes_json: &text(request.source_state),
            private: &request.source_private,
            identity: (!identity.is_empty()).then_some((version.cast_unsigned(), &identity)),
        };
        let asked = MoveRequest { source_provider, source_type: &request.source_type_name, source };
        let object = p.take(provider.adopt(kind.subject, asked))?;
        let (target_state, target_private, target_identity) = kind.encode(object, p)?;
        Some(proto::MoveResponse {
            target_state,
            target_private,
            target_identity,
            ..Default::default()
        })
    }

    pub(crate) fn read_data(
        &self,
        request: proto::ReadDataRequest,
        p: &mut Problems,
    ) -> Option<proto::ReadDataResponse> {
        let (provider, kind) = self.ready(Mode::Data, &request.type_name, p)?;
        let config = p.decode(request.config, kind.ty())?;
        let value = p.take(provider.read_data(kind.subject, &config))?;
        let state = Some(p.encode(&value, kind.ty())?);
        Some(proto::ReadDataResponse { state, ..Default::default() })
    }

    pub(crate) fn open(
        &self,
        request: proto::ConfigRequest,
        p: &mut Problems,
    ) -> Option<proto::OpenResponse> {
        let (provider, kind) = self.ready(Mode::Ephemeral, &request.type_name, p)?;
        let config = p.decode(request.config, kind.ty())?;
        let opened = p.take(provider.open(kind.subject, &config))?;
        Some(proto::OpenResponse {
            result: Some(p.encode(&opened.value, kind.ty())?),
            renew_at: opened.lease.renew_at.map(Into::into),
            private: opened.lease.private,
            ..Default::default()
        })
    }

    pub(crate) fn renew(
        &self,
        request: proto::LeaseRequest,
        p: &mut Problems,
    ) -> Option<proto::RenewResponse> {
        let (provider, kind) = self.ready(Mode::Ephemeral, &request.type_name, p)?;
        let lease = p.take(provider.renew(kind.subject, &request.private))?;
        let (renew_at, private) = (lease.renew_at.map(Into::into), lease.private);
        Some(proto::RenewResponse { renew_at, private, ..Default::default() })
    }

    pub(crate) fn close(
        &self,
        request: proto::LeaseRequest,
        p: &mut Problems,
    ) -> Option<Diagnosed> {
        let (provider, kind) = self.ready(Mode::Ephemeral, &request.type_name, p)?;
        p.checked(provider.close(kind.subject, &request.private))
    }

    pub(crate) fn call(
        &self,
        request: proto::CallFunctionRequest,
        p: &mut Problems,
    ) -> Option<DynamicValue> {
        let ((plugin, schema), name) = (self.loaded(p)?, &request.name);
        let function = p.require(schema.functions.get(&**name), "No such function", name)?;
        let mut parameters = function.parameters.iter().chain(function.variadic.iter().cycle());
        let argument = |value| {
            let parameter = p.require(parameters.next(), "Too many arguments", name)?;
            p.decode(Some(value), &parameter.ty)
        };
        let arguments: Vec<_> =
            request.arguments.into_iter().map(argument).collect::<Option<_>>()?;
        let result = p.take(plugin.call(&ORIGIN, name, &arguments))?;
        p.encode(&result, &function.returns)
    }
}
