//! A component as a [`Plugin`].

use std::sync::{Arc, OnceLock};

use wardian_addr::{Mode, Origin};
use wardian_provider::{
    Answer, Plugin, Problem, Provider, ProviderSchema, ResourceSchema, Subject,
};
use wardian_value::Value;

use crate::cache::Code;
use crate::pool::Pool;
use crate::provider::ComponentProvider;
use crate::runtime::Runtime;
use crate::session::{Phase, Principal};
use crate::wit::schema as wire;
use crate::{Description, decode, encode, schema};

pub struct ComponentPlugin {
    runtime: Arc<Runtime>,
    code: Code,
    principal: Arc<Principal>,
    loaded: OnceLock<Result<Loaded, Problem>>,
}

struct Loaded {
    /// Instances with no configuration, for validation and functions.
    pool: Pool,
    description: Description,
}

impl ComponentPlugin {
    pub fn new(runtime: Arc<Runtime>, code: Code, principal: Principal) -> Self {
        Self { runtime, code, principal: Arc::new(principal), loaded: OnceLock::new() }
    }

    pub fn description(&self) -> Result<&Description, Problem> {
        self.loaded().map(|loaded| &loaded.description)
    }

    fn loaded(&self) -> Result<&Loaded, Problem> {
        self.loaded.get_or_init(|| self.load()).as_ref().map_err(Problem::clone)
    }

    fn load(&self) -> Result<Loaded, Problem> {
        let who = &self.principal;
        let unusable = |reason: String| {
            let detail = format!("{who} is not a provider component: {reason}.");
            Problem::error("Invalid provider", detail)
        };
        let pool = Pool::new(self.runtime.load(&self.code).map_err(unusable)?, who.clone());
        let outcome =
            pool.call(Phase::Start, None, |guest, store| guest.call_describe(store), |_| false);
        let description =
            match (outcome.problems.into_iter().find(Problem::is_error), outcome.returned) {
                (Some(problem), _) => return Err(problem),
                (None, described) => {
                    described.ok_or_else(String::new).and_then(schema::description)
                }
            };
        let description =
            description.map_err(|why| unusable(format!("its schema is invalid: {why}")))?;
        who.requested.get_or_init(|| description.capabilities.clone());
        Ok(Loaded { pool, description })
    }

    fn with<T>(
        &self,
        call: impl FnOnce(&Pool, &Arc<ProviderSchema>) -> Result<Answer<T>, Problem>,
    ) -> Answer<T> {
        let answer = self.loaded().and_then(|it| call(&it.pool, &it.description.schema));
        answer.unwrap_or_else(|problem| Err(problem).into())
    }
}

pub fn schema_of<'a>(
    schema: &'a ProviderSchema,
    subject: Subject<'_>,
) -> Result<&'a ResourceSchema, Problem> {
    let found = schema.types(subject.mode).get(subject.type_name);
    found.map(Arc::as_ref).ok_or_else(|| lacks(subject.type_name))
}

fn lacks(name: &str) -> Problem {
    Problem::error("Unknown type", format!("The provider has no {name:?}."))
}

impl Plugin for ComponentPlugin {
    fn schema(&self) -> Result<Arc<ProviderSchema>, Problem> {
        self.description().map(|description| description.schema.clone())
    }

    fn validate_provider(&self, config: &Value) -> Vec<Problem> {
        let validate = |Loaded { pool, description }: &Loaded| {
            let config = encode::value(config, description.schema.provider.ty());
            pool.check(Phase::Evaluate, None, |guest, store| {
                guest.call_validate_provider(store, &config)
            })
        };
        self.loaded().map_or_else(|problem| vec![problem], validate)
    }

    fn validate(&self, subject: Subject<'_>, config: &Value) -> Vec<Problem> {
        let mode = match subject.mode {
            Mode::Managed => wire::Mode::Managed,
            Mode::Data => wire::Mode::Data,
            Mode::Ephemeral => wire::Mode::Ephemeral,
        };
        let problems = self.loaded().and_then(|Loaded { pool, description }| {
            let config = encode::value(config, schema_of(&description.schema, subject)?.block.ty());
            Ok(pool.check(Phase::Evaluate, Some(subject.origin), |guest, store| {
                guest.call_validate(store, mode, subject.type_name, &config)
            }))
        });
        problems.unwrap_or_else(|problem| vec![problem])
    }

    fn call(&self, origin: &Origin, name: &str, arguments: &[Value]) -> Answer<Value> {
        self.with(|pool, schema| {
            let function = schema.functions.get(name).ok_or_else(|| lacks(name))?;
            let parameters = function.parameters.iter().chain(function.variadic.iter().cycle());
            let arguments: Vec<_> = (arguments.iter().zip(parameters))
                .map(|(argument, parameter)| encode::value(argument, &parameter.ty))
                .collect();
            Ok(pool.ask(
                Phase::Evaluate,
                Some(origin),
                |guest, store| guest.call_call(store, name, &arguments),
                |result| decode::value(&result, &function.returns),
            ))
        })
    }

    fn configure(self: Arc<Self>, config: &Value) -> Answer<Arc<dyn Provider>> {
        self.with(|pool, schema| {
            let Answer { value, problems } =
                pool.configured(encode::value(config, schema.provider.ty()));
            let provider = |pool| Arc::new(ComponentProvider { pool, schema: schema.clone() }) as _;
            Ok(Answer { value: value.map(provider), problems })
        })
    }
}
