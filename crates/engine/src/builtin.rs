//! The provider of `terraform_data` and `terraform_remote_state`, which is part of the language.

use std::sync::{Arc, LazyLock};

use wardian_addr::{Origin, ResourceInstance};
use wardian_provider::{
    Answer, Applied, ApplyRequest, Attribute, Block, FunctionSchema, IdentityAttribute,
    IdentitySchema, ImportId, Lease, MoveRequest, Opened, Parameter, PlanRequest, Planned, Plugin,
    Problem, Provider, ProviderSchema, RemoteObject, ResourceSchema, Subject, UpgradeRequest,
};
use wardian_value::{Fields, Marks, Path, Step, Str, Type, Value, json};

use crate::RemoteStates;

pub struct Builtin;

impl Builtin {
    pub fn plugin() -> Arc<dyn Plugin> {
        Arc::new(Self)
    }
}

static DATA: LazyLock<Block> = LazyLock::new(|| {
    Block::of_attributes([
        ("id", Attribute::computed(Type::String)),
        ("input", Attribute::optional(Type::Dynamic)),
        ("output", Attribute::computed(Type::Dynamic)),
        (
            "triggers_replace",
            Attribute { forces_replacement: true, ..Attribute::optional(Type::Dynamic) },
        ),
    ])
});

pub fn terraform_schema() -> Arc<ProviderSchema> {
    let id = IdentityAttribute {
        ty: Type::String,
        required_for_import: true,
        description: String::new(),
    };
    let data = ResourceSchema {
        block: DATA.clone(),
        identity: Some(IdentitySchema {
            version: 0,
            attributes: [("id".into(), id)].into_iter().collect(),
        }),
        repeatable_create: true,
        state_only: true,
        ..Default::default()
    };
    let remote_state = Block::of_attributes([
        ("backend", Attribute::required(Type::String)),
        ("config", Attribute::optional(Type::Dynamic)),
        ("defaults", Attribute::optional(Type::Dynamic)),
        ("outputs", Attribute::computed(Type::Dynamic)),
        ("workspace", Attribute::optional(Type::String)),
    ]);
    let remote_state = ResourceSchema { block: remote_state, ..Default::default() };
    Arc::new(ProviderSchema {
        resources: [("terraform_data".into(), Arc::new(data))].into(),
        data_sources: [("terraform_remote_state".into(), Arc::new(remote_state))].into(),
        functions: [
            function(
                "decode_tfvars",
                "src",
                Type::String,
                Type::Dynamic,
                "Parses a .tfvars file's text",
            ),
            function(
                "encode_expr",
                "value",
                Type::Dynamic,
                Type::String,
                "Writes a value as an expression",
            ),
            function(
                "encode_tfvars",
                "value",
                Type::Dynamic,
                Type::String,
                "Writes an object as a .tfvars file",
            ),
        ]
        .into(),
        ..Default::default()
    })
}

/// Only described here: the evaluator runs them.
fn function(
    name: &str,
    parameter: &str,
    ty: Type,
    returns: Type,
    summary: &str,
) -> (Str, FunctionSchema) {
    let parameters =
        vec![Parameter { name: parameter.into(), ty, nullable: false, description: String::new() }];
    let (summary, description) = (summary.into(), String::new());
    (name.into(), FunctionSchema { parameters, variadic: None, returns, summary, description })
}

/// A `terraform_data` object.
struct Data {
    id: Value,
    input: Value,
    output: Value,
    triggers_replace: Value,
}

impl Data {
    fn of(object: &Value) -> Self {
        let get = |name| object.get(name).cloned().unwrap_or_else(|| Value::null(Type::Dynamic));
        Self {
            id: get("id"),
            input: get("input"),
            output: get("output"),
            triggers_replace: get("triggers_replace"),
        }
    }

    fn with_id(id: Value) -> Self {
        Self { id, ..Self::of(&Value::null(Type::Dynamic)) }
    }
}

impl From<Data> for RemoteObject {
    fn from(Data { id, input, output, triggers_replace }: Data) -> Self {
        let values = vec![id, input, output, triggers_replace];
        Value::object(Fields::with_keys(DATA.fields().keys().clone(), values)).into()
    }
}

fn unsupported<T>(what: &str) -> Answer<T> {
    Err(Problem::error("Not supported", format!("The terraform provider {what}."))).into()
}

impl Plugin for Builtin {
    fn schema(&self) -> Result<Arc<ProviderSchema>, Problem> {
        Ok(terraform_schema())
    }

    fn validate_provider(&self, _: &Value) -> Vec<Problem> {
        Vec::new()
    }

    fn validate(&self, _: Subject<'_>, _: &Value) -> Vec<Problem> {
        Vec::new()
    }

    fn call(&self, _: &Origin, _: &str, _: &[Value]) -> Answer<Value> {
        unsupported("leaves its functions to the evaluator")
    }

    fn configure(self: Arc<Self>, _: &Value) -> Answer<Arc<dyn Provider>> {
        Answer::ok(self)
    }
}

impl Provider for Builtin {
    fn upgrade(&self, _: Subject<'_>, request: UpgradeRequest<'_>) -> Answer<RemoteObject> {
        let damaged =
            |error| Problem::error("Invalid stored object", format!("In the state, {error}."));
        json::read(request.attributes_json, DATA.ty()).map(Into::into).map_err(damaged).into()
    }

    fn read(&self, _: Subject<'_>, object: &RemoteObject) -> Answer<RemoteObject> {
        Answer::ok(object.clone())
    }

    fn plan(&self, _: Subject<'_>, request: PlanRequest<'_>) -> Answer<Planned> {
        let (prior, mut next) = (Data::of(&request.prior.value), Data::of(request.proposed));
        let is_new = request.prior.value.is_null();
        let mut requires_replace = Vec::new();
        if !is_new && prior.triggers_replace != next.triggers_replace {
            requires_replace.push(Path(vec![Step::Attr("triggers_replace".into())]));
        }
        if is_new {
            next.id = Value::unknown_not_null(Type::String);
        }
        if if is_new { !next.input.is_null() } else { prior.input != next.input } {
            next.output = Value::unknown(next.input.ty());
        }
        Answer::ok(Planned { object: next.into(), requires_replace, is_inexact: false })
    }

    fn apply(&self, _: Subject<'_>, request: ApplyRequest<'_>) -> Applied {
        let mut object = request.planned.clone();
        if !object.value.is_null() {
            let mut data = Data::of(&object.value);
            if !data.id.is_known() {
                data.id = Value::string(uuid::Uuid::new_v4().to_string());
            }
            if !data.output.is_known() {
                data.output = data.input.clone();
            }
            object = data.into();
        }
        Applied { object: Some(object), problems: Vec::new(), unresolved: false }
    }

    fn import(&self, _: Subject<'_>, id: &ImportId) -> Answer<RemoteObject> {
        match id {
            ImportId::Id(id) => Answer::ok(Data::with_id(Value::string(id.as_str())).into()),
            ImportId::Identity(identity) => Answer::ok(Data::with_id(Data::of(identity).id).into()),
        }
    }

    fn adopt(&self, _: Subject<'_>, request: MoveRequest<'_>) -> Answer<RemoteObject> {
        let ty = Type::object([
            ("id".into(), Type::String),
            ("triggers".into(), Type::map(Type::String)),
        ]);
        let old = json::read(request.source.attributes_json, &ty);
        let (Ok(old), true) =
            (old, request.source_provider.is_stock() && request.source_type == "null_resource")
        else {
            return unsupported("can take over a null_resource, but no other type");
        };
        let mut data = Data::with_id(Data::of(&old).id);
        if let Some(triggers) = old.get("triggers").and_then(Value::fields) {
            data.triggers_replace = Value::object(triggers.map(|_, value| value.clone()));
        }
        Answer::ok(data.into())
    }

    fn read_data(&self, _: Subject<'_>, _: &Value) -> Answer<Value> {
        unsupported("leaves other states to the engine, which has the backends")
    }

    fn open(&self, _: Subject<'_>, _: &Value) -> Answer<Opened> {
        unsupported("has no ephemeral resources")
    }

    fn renew(&self, _: Subject<'_>, _: &[u8]) -> Answer<Lease> {
        unsupported("has no ephemeral resources")
    }

    fn close(&self, _: Subject<'_>, _: &[u8]) -> Vec<Problem> {
        Vec::new()
    }

    fn stop(&self) {}
}

/// Reads `terraform_remote_state`. As with stock clients, another state's sensitive outputs are
/// not sensitive here; they are hidden from display.
pub fn remote_state(
    states: &dyn RemoteStates,
    origin: &Origin,
    source: &ResourceInstance,
    config: &Value,
) -> Result<Value, Problem> {
    let config = config.plain();
    let text = |name| config.get(name).and_then(Value::as_str);
    let nothing = Value::null(Type::Dynamic);
    let (settings, defaults) =
        (config.get("config").unwrap_or(&nothing), config.get("defaults").unwrap_or(&nothing));
    if !defaults.is_null() && defaults.fields().is_none() {
        let problem = Problem::error("Invalid default values", "The defaults must be an object.");
        return Err(problem.at(Path(vec![Step::Attr("defaults".into())])));
    }
    let stored = states
        .outputs(
            origin,
            source,
            text("backend").unwrap_or_default(),
            settings,
            text("workspace").unwrap_or("default"),
        )
        .map_err(|reason| Problem::error("Cannot read the remote state", reason))?;
    let conceal = |value: Value| match value.deep_marks().is_hidden() {
        true => value.plain().marked(Marks::CONCEALED),
        false => value,
    };
    let defaults = defaults
        .fields()
        .into_iter()
        .flat_map(|it| it.iter())
        .map(|(name, it)| (name.clone(), it.clone()));
    let outputs = Value::object(
        defaults.chain(stored.into_iter().map(|(name, it)| (name, conceal(it)))).collect(),
    );
    Ok(wardian_provider::map_elements(&config, |step, given| {
        if step.name().is_some_and(|name| name == "outputs") {
            outputs.clone()
        } else {
            given.clone()
        }
    }))
}
