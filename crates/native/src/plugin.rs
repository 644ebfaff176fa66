//! A program as a [`Plugin`].

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use wardian_addr::Origin;
use wardian_provider::{Answer, Plugin, Problem, Provider, ProviderSchema, Subject};
use wardian_value::Value;
use wardian_wire::proto::{self, Empty, ServerCapabilities};
use wardian_wire::{call, schema};

use crate::Program;
use crate::cache::{self, Description};
use crate::exchange::{Attempt, CAPABILITIES, Exchange, printable};
use crate::pool::Pool;
use crate::process::Process;
use crate::provider::{self, Configured};

/// What providers are told of their client. Some turn features off for older ones.
const TERRAFORM_VERSION: &str = "1.15.5";

/// A stock provider. No process is started until a call needs one, and all end when it is dropped.
pub struct Native {
    pool: Pool,
    cached: PathBuf,
    described: OnceLock<Result<Arc<Described>, Problem>>,
    /// Configurations in which it found nothing to remark on.
    approved: Mutex<Vec<Value>>,
}

pub struct Described {
    pub schema: Arc<ProviderSchema>,
    pub capabilities: ServerCapabilities,
}

impl Described {
    fn of(description: &Description) -> Result<Arc<Self>, String> {
        let protocol = description.protocol().ok_or("the protocol is unknown")?;
        let schema = schema::decode(protocol, &description.schemas, &description.identities)?;
        let capabilities = description.schemas.server_capabilities.clone().unwrap_or_default();
        Ok(Arc::new(Self { schema: Arc::new(schema), capabilities }))
    }
}

impl Native {
    /// `cache` is a directory that only the user can write to.
    pub fn new(program: Program, cache: &Path) -> Self {
        let cached = cache::path(cache, &program);
        Self {
            pool: Pool::new(program),
            cached,
            described: OnceLock::new(),
            approved: Mutex::default(),
        }
    }

    /// Starts the first process, so that it is ready by the time it is needed. A failure is
    /// reported by the call that needs it.
    pub fn start_early(&self) {
        drop(self.pool.any());
    }

    fn described(&self) -> Result<Arc<Described>, Problem> {
        let recall = || Described::of(&Description::load(&self.cached)?).ok();
        self.described.get_or_init(|| recall().map_or_else(|| self.ask(), Ok)).clone()
    }

    fn ask(&self) -> Result<Arc<Described>, Problem> {
        let process = self.pool.any()?;
        let Answer { value, problems } = Exchange::run(&process, |exchange| {
            let mut schemas = exchange.call::<call::GetProviderSchema>(Empty {})?;
            exchange.heed(std::mem::take(&mut schemas.diagnostics))?;
            process.has_described.get_or_init(|| Ok(()));
            let identities =
                process.call_if_implemented::<call::GetResourceIdentitySchemas>(Empty {});
            let mut identities = identities.map_err(|it| exchange.fail(it))?.unwrap_or_default();
            exchange.heed(std::mem::take(&mut identities.diagnostics))?;

            let protocol = process.protocol().map_err(|problem| exchange.fail(problem))?;
            let description = Description { protocol: protocol as u32, schemas, identities };
            let described = schema::check(protocol, &description.schemas, &description.identities)
                .and_then(|()| Described::of(&description))
                .map_err(|reason| exchange.nonsense(&format!("a faulty schema: {reason}")))?;
            if let Err(error) = description.store(&self.cached) {
                tracing::warn!(%error, path = %self.cached.display(), "cannot keep a schema");
            }
            Ok(described)
        });
        value.ok_or_else(|| {
            let error = problems.into_iter().rfind(Problem::is_error);
            error.unwrap_or_else(|| process.nonsense("no schema"))
        })
    }

    /// Runs `work` on a process that is ready for calls.
    fn exchange<T>(
        &self,
        process: &Process,
        work: impl FnOnce(&mut Exchange<'_>, &Arc<Described>) -> Attempt<T>,
    ) -> Answer<T> {
        Exchange::run(process, |exchange| {
            let described = self.described().map_err(|problem| exchange.fail(problem))?;
            // Older SDKs set themselves up when they are asked for their schema.
            if !described.capabilities.get_provider_schema_optional {
                let ask = || process.call::<call::GetProviderSchema>(Empty {}).map(drop);
                process.has_described.get_or_init(ask).clone().map_err(|it| exchange.fail(it))?;
            }
            work(exchange, &described)
        })
    }

    fn unconfigured<T>(
        &self,
        work: impl FnOnce(&mut Exchange<'_>, &Arc<Described>) -> Attempt<T>,
    ) -> Answer<T> {
        match self.pool.any() {
            Ok(process) => self.exchange(&process, work),
            Err(problem) => Err(problem).into(),
        }
    }

    /// An old SDK checks all its schemas in this call, so it is slow in a large provider.
    fn check_config(
        &self,
        exchange: &mut Exchange<'_>,
        schema: &ProviderSchema,
        config: &Value,
    ) -> Attempt<()> {
        if self.approved.lock().contains(config) {
            return Ok(());
        }
        let request =
            proto::ValidateProviderRequest { config: exchange.send(config, schema.provider.ty())? };
        let response = exchange.call::<call::ValidateProviderConfig>(request)?;
        if response.diagnostics.is_empty() {
            self.approved.lock().push(config.clone());
        }
        exchange.heed(response.diagnostics)
    }
}

impl Plugin for Native {
    fn schema(&self) -> Result<Arc<ProviderSchema>, Problem> {
        self.described().map(|described| described.schema.clone())
    }

    fn validate_provider(&self, config: &Value) -> Vec<Problem> {
        self.unconfigured(|it, described| self.check_config(it, &described.schema, config)).problems
    }

    fn validate(&self, subject: Subject<'_>, config: &Value) -> Vec<Problem> {
        let validated = self.unconfigured(|exchange, described| {
            let schema = exchange.schema(&described.schema, subject)?;
            provider::validate(exchange, subject, &schema, config)
        });
        validated.problems
    }

    fn call(&self, _: &Origin, function: &str, arguments: &[Value]) -> Answer<Value> {
        self.unconfigured(|exchange, described| {
            let Some(schema) = described.schema.functions.get(function) else {
                let detail = format!("The provider has no function {function:?}.");
                return Err(exchange.fail(Problem::error("Unknown function", detail)));
            };
            let mut request =
                proto::CallFunctionRequest { name: function.into(), arguments: Vec::new() };
            let parameters = schema.parameters.iter().chain(schema.variadic.iter().cycle());
            for (argument, parameter) in arguments.iter().zip(parameters) {
                request.arguments.extend(exchange.send(argument, &parameter.ty)?);
            }
            let response = exchange.call::<call::CallFunction>(request)?;
            match response.error {
                Some(error) => Err(exchange.fail(printable(error.into()))),
                None => exchange.receive(response.result, &schema.returns),
            }
        })
    }

    fn configure(self: Arc<Self>, config: &Value) -> Answer<Arc<dyn Provider>> {
        let process = match self.pool.lend(config) {
            Ok(process) => process,
            Err(problem) => return Err(problem).into(),
        };
        let Answer { value, problems } = self.exchange(&process, |exchange, described| {
            self.check_config(exchange, &described.schema, config)?;
            // These warnings were given while validating.
            exchange.problems.clear();
            process.confined.configure(config);
            let request = proto::ConfigureRequest {
                terraform_version: TERRAFORM_VERSION.into(),
                config: exchange.send(config, described.schema.provider.ty())?,
                client_capabilities: CAPABILITIES,
            };
            let response = exchange.call::<call::ConfigureProvider>(request)?;
            exchange.heed(response.diagnostics).map(|()| described.clone())
        });
        let configured =
            |described| Arc::new(Configured { process, described }) as Arc<dyn Provider>;
        Answer { value: value.map(configured), problems }
    }
}
