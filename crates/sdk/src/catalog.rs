//! A provider's types, each reduced to functions over untyped values.

use crate::bindings::wardian::provider::schema::{Capabilities, Mode, ResourceTraits};
use crate::planning::deprecation;
use crate::schema::Block;
use crate::{
    Context, Data, DataSource, Draft, Ephemeral, Function, Plan, Presence, Problem, Provider,
    Resource, Result, Step, Stored, Value,
};

/// What a provider offers and what it asks for.
pub struct Catalog<P> {
    pub(crate) resources: Vec<Entry<Managed<P>>>,
    pub(crate) data_sources: Vec<Entry<Operation<P>>>,
    pub(crate) ephemerals: Vec<Entry<Leased<P>>>,
    pub(crate) functions: Vec<Entry<Callable>>,
    pub(crate) requests: Capabilities,
}

pub(crate) struct Entry<T> {
    pub name: &'static str,
    pub block: &'static Block,
    pub validate: fn(Value) -> Result,
    pub calls: T,
}

type Operation<P> = fn(&Value, &mut Context<'_, P>) -> Result<Value>;

/// Takes the prior object, the configuration and the planned object, and the private bytes.
type Planner<P> = fn(Option<&P>, [Value; 3], Vec<u8>) -> Result<Planned>;

/// A planned object, its private bytes, and the paths that force replacement.
pub(crate) type Planned = (Value, Vec<u8>, Vec<Vec<Step>>);

/// The object after a create or an update, and whether that succeeded.
pub(crate) type Applied = (Value, Result);

pub(crate) struct Managed<P> {
    pub version: u64,
    pub traits: ResourceTraits,
    pub plan: Planner<P>,
    /// Takes the prior object, which is null for a create, and the planned one.
    pub apply: fn(&Value, &Value, &mut Context<'_, P>) -> Result<Applied>,
    pub read: Operation<P>,
    pub delete: fn(&Value, &mut Context<'_, P>) -> Result,
    pub import: fn(&str, &mut Context<'_, P>) -> Result<Value>,
    pub upgrade: fn(&mut Stored) -> Result,
    pub adopt: fn(&str, &str, &mut Stored) -> Result,
    /// Passes a value through the struct, which gives nested objects the current schema.
    pub conform: fn(&Value) -> Result<Value>,
}

pub(crate) struct Leased<P> {
    pub open: Operation<P>,
    pub renew: fn(&mut Context<'_, P>) -> Result,
    pub close: fn(&mut Context<'_, P>) -> Result,
}

pub(crate) struct Callable {
    pub returns: fn() -> String,
    pub call: fn(&Value) -> Result<Value>,
}

impl<P: Provider> Catalog<P> {
    pub(crate) fn new() -> Self {
        let (hosts, read, write, env) = Default::default();
        let (resources, data_sources, ephemerals, functions) = Default::default();
        let requests = Capabilities { hosts, read, write, env, exec: false };
        let mut catalog = Self { resources, data_sources, ephemerals, functions, requests };
        P::describe(&mut catalog);
        catalog
    }

    pub fn resource<R: Resource<Provider = P>>(&mut self) -> &mut Self {
        let mut traits = ResourceTraits::empty();
        traits.set(ResourceTraits::STATE_ONLY, R::STATE_ONLY);
        traits.set(ResourceTraits::REPEATABLE_CREATE, R::REPEATABLE_CREATE);
        let calls = Managed {
            version: R::SCHEMA_VERSION,
            traits,
            plan: plan::<R>,
            apply: apply::<R>,
            read: |value, context| {
                let mut object = R::from_value(value)?;
                Ok(match object.read(context)? {
                    Presence::Present => object.into_value(),
                    Presence::Gone => Value::Null,
                })
            },
            delete: |value, context| R::from_value(value)?.delete(context),
            import: |id, context| R::import(id, context).map(R::into_value),
            upgrade: R::upgrade,
            adopt: R::adopt,
            conform: |value| R::from_value(value).map(R::into_value),
        };
        let validate = |config| R::validate(&Draft::new(config));
        self.resources.push(Entry { name: R::TYPE_NAME, block: R::BLOCK, validate, calls });
        self
    }

    pub fn data_source<D: DataSource<Provider = P>>(&mut self) -> &mut Self {
        self.data_sources.push(Entry {
            name: D::TYPE_NAME,
            block: D::BLOCK,
            validate: |config| D::validate(&Draft::new(config)),
            calls: |config, context| fill(config, |object: &mut D| object.read(context)),
        });
        self
    }

    pub fn ephemeral<E: Ephemeral<Provider = P>>(&mut self) -> &mut Self {
        let calls = Leased {
            open: |config, context| fill(config, |object: &mut E| object.open(context)),
            renew: E::renew,
            close: E::close,
        };
        let validate = |config| E::validate(&Draft::new(config));
        self.ephemerals.push(Entry { name: E::TYPE_NAME, block: E::BLOCK, validate, calls });
        self
    }

    pub fn function<F: Function>(&mut self) -> &mut Self {
        let calls = Callable {
            returns: F::Output::type_json,
            call: |arguments| F::from_value(arguments)?.call().map(Data::into_value),
        };
        let validate = |_| Ok(());
        self.functions.push(Entry { name: F::FUNCTION_NAME, block: F::BLOCK, validate, calls });
        self
    }

    /// Asks to send requests to an origin, such as `https://api.example.com` or
    /// `https://*.example.com`. With `*`, the project names the origins.
    pub fn request_host(&mut self, origin: &str) -> &mut Self {
        self.requests.hosts.push(origin.into());
        self
    }

    /// Asks to read a file or directory, relative to the root module unless absolute.
    pub fn request_read(&mut self, path: &str) -> &mut Self {
        self.requests.read.push(path.into());
        self
    }

    /// Asks to write a file or directory, relative to the root module unless absolute.
    pub fn request_write(&mut self, path: &str) -> &mut Self {
        self.requests.write.push(path.into());
        self
    }

    /// Asks to read an environment variable.
    pub fn request_env(&mut self, name: &str) -> &mut Self {
        self.requests.env.push(name.into());
        self
    }

    /// Asks to run commands.
    pub fn request_exec(&mut self) -> &mut Self {
        self.requests.exec = true;
        self
    }

    pub(crate) fn validate(&self, mode: Mode, name: &str, config: Value) -> Result {
        let (block, rules) = match mode {
            Mode::Managed => find(&self.resources, name).map(|e| (e.block, e.validate)),
            Mode::Data => find(&self.data_sources, name).map(|e| (e.block, e.validate)),
            Mode::Ephemeral => find(&self.ephemerals, name).map(|e| (e.block, e.validate)),
        }?;
        if block.deprecated {
            deprecation("Deprecated type", name, block.description).report();
        }
        validate(block, config, rules)
    }
}

/// Checks each attribute, and then the rules that span several.
pub(crate) fn validate(block: &Block, mut config: Value, rules: fn(Value) -> Result) -> Result {
    block.validate(&mut config).into_iter().for_each(Problem::report);
    rules(config)
}

pub(crate) fn find<'a, T>(entries: &'a [Entry<T>], name: &str) -> Result<&'a Entry<T>> {
    entries.iter().find(|entry| entry.name == name).ok_or_else(|| {
        Problem::error("Unknown type", ["The provider has no \"", name, "\"."].concat())
    })
}

fn fill<T: Data>(value: &Value, change: impl FnOnce(&mut T) -> Result) -> Result<Value> {
    let mut object = T::from_value(value)?;
    change(&mut object).map(|()| object.into_value())
}

fn plan<R: Resource>(
    provider: Option<&R::Provider>,
    objects: [Value; 3],
    private: Vec<u8>,
) -> Result<Planned> {
    let [prior, config, planned] = objects.map(Draft::new);
    let prior = Some(prior).filter(|prior| !prior.value.is_null());
    let mut plan = Plan { provider, config, prior, private, planned, replaced: Vec::new() };
    R::plan(&mut plan)?;
    if let Some(prior) = &plan.prior {
        plan.replaced.extend(R::BLOCK.replacements(&mut plan.planned.value, &prior.value));
    }
    Ok((plan.planned.value, plan.private, plan.replaced))
}

fn apply<R: Resource>(
    prior: &Value,
    planned: &Value,
    context: &mut Context<'_, R::Provider>,
) -> Result<Applied> {
    let mut object = R::from_value(planned)?;
    let outcome = match prior {
        Value::Null => object.create(context),
        _ => object.update(R::from_value(prior)?, context),
    };
    Ok((object.into_value(), outcome))
}
