//! The exported interface, answered from a provider's catalog.

use std::any::Any;
use std::cell::OnceCell;
use std::marker::PhantomData;

use crate::bindings::exports::wardian::provider::lifecycle::{
    self as wire, Description, Guest, ImportId, Lease, Mode, Object, Value as Wire,
};
use crate::catalog::{Entry, Managed, find, validate};
use crate::describe::describe;
use crate::schema::Block;
use crate::{
    Catalog, Context, Data, Draft, Level, Problem, Provider, Result, Step, Stored, Value, clock,
    log,
};

pub struct Component<P>(PhantomData<P>);

struct Instance<P> {
    catalog: Catalog<P>,
    /// Stays unset while any of the configuration is unknown.
    provider: OnceCell<P>,
}

impl<P: Provider> Component<P> {
    pub fn description() -> Description {
        describe(&Self::instance().catalog)
    }

    fn instance() -> &'static Instance<P> {
        thread_local!(static INSTANCE: OnceCell<&'static dyn Any> = const { OnceCell::new() });
        let start = || -> &'static dyn Any {
            std::panic::set_hook(Box::new(|panic| log(Level::Error, &panic.to_string())));
            Box::leak(Box::new(Instance::<P> {
                catalog: Catalog::new(),
                provider: OnceCell::new(),
            }))
        };
        let instance = INSTANCE.with(|instance| *instance.get_or_init(start));
        instance.downcast_ref().expect("a component exports one provider")
    }

    fn resource(name: &str) -> Result<&'static Entry<Managed<P>>> {
        find(&Self::instance().catalog.resources, name)
    }

    fn context(private: Vec<u8>) -> Result<Context<'static, P>> {
        let provider = Self::instance().provider.get().ok_or_else(|| {
            let detail = "This needs the provider's configuration, which depends on values that \
                          are not known until apply. Apply those first, with -target.";
            Problem::error("Provider configuration is not known yet", detail)
        })?;
        Ok(Context::new(provider, private))
    }

    fn restore(
        name: &str,
        stored: wire::Stored,
        rewrite: impl FnOnce(&Managed<P>, &mut Stored) -> Result,
    ) -> Result<Object> {
        let Entry { block, calls, .. } = Self::resource(name)?;
        let Value::Entries(attributes) = Value::from_wire(&stored.attributes) else {
            return Err(Problem::error(
                "Invalid state",
                "The stored attributes are not an object.",
            ));
        };
        let (version, private) = (stored.schema_version, stored.private);
        let mut stored = Stored { version, attributes, private };
        rewrite(calls, &mut stored)?;
        let before = block.arrange(&stored.attributes);
        Ok(settled(block, (calls.conform)(&before)?, &before, stored.private))
    }

    fn apply(
        name: &str,
        prior: Value,
        config: Wire,
        planned: Object,
    ) -> Result<Object, Option<Object>> {
        let mut partial = None;
        let outcome = attempt(|| {
            let Entry { block, calls, .. } = Self::resource(name)?;
            let mut context = Self::context(planned.private)?;
            let mut planned = Value::from_wire(&planned.value);
            block.copy_write_only(&mut planned, &Value::from_wire(&config));
            let (value, outcome) = (calls.apply)(&prior, &planned, &mut context)?;
            let object = settled(block, value, &planned, context.private);
            if outcome.is_ok() {
                return Ok(object);
            }
            partial = context.keeps_object.then(|| object.clone());
            outcome.map(|()| object)
        });
        outcome.map_err(|()| partial)
    }
}

/// Runs a call, and reports its error.
fn attempt<T>(call: impl FnOnce() -> Result<T>) -> Result<T, ()> {
    call().map_err(Problem::report)
}

fn object(block: &Block, value: &Value, private: Vec<u8>) -> Object {
    let identity = block.identity(value).map(|identity| identity.to_wire());
    Object { value: value.to_wire(), private, identity }
}

fn settled(block: &Block, mut value: Value, before: &Value, private: Vec<u8>) -> Object {
    block.settle(&mut value, before);
    object(block, &value, private)
}

fn with_defaults(block: &Block, config: &Wire) -> Value {
    let mut config = Value::from_wire(config);
    block.fill_defaults(&mut config);
    config
}

/// The result of a data source or an ephemeral resource, with its arguments as they were given.
fn filled(block: &Block, mut value: Value, mut config: Value) -> Wire {
    let pairs = value.attributes_mut().iter_mut().zip(config.attributes_mut());
    for (field, (value, given)) in block.fields.iter().zip(pairs) {
        if !field.computed && field.nested.is_none() {
            std::mem::swap(value, given);
        }
    }
    value.to_wire()
}

fn lease<P>(context: Context<'_, P>) -> Lease {
    let renew_at = context.renew_after.map(|delay| (clock::now() + delay).as_secs());
    Lease { private: context.private, renew_at }
}

impl<P: Provider> Guest for Component<P> {
    fn describe() -> Description {
        Self::description()
    }

    fn validate_provider(config: Wire) {
        let rules = |config| P::validate(&Draft::new(config));
        validate(P::BLOCK, Value::from_wire(&config), rules).unwrap_or_else(Problem::report);
    }

    fn validate(mode: Mode, name: String, config: Wire) {
        let outcome = Self::instance().catalog.validate(mode, &name, Value::from_wire(&config));
        outcome.unwrap_or_else(Problem::report);
    }

    fn call(name: String, arguments: Vec<Wire>) -> Result<Wire, ()> {
        attempt(|| {
            let Entry { block, calls, .. } = find(&Self::instance().catalog.functions, &name)?;
            let values = block.fields.iter().map(|field| {
                let mut rest = arguments.iter().skip(field.position).map(Value::from_wire);
                match field.variadic {
                    true => Value::Items(rest.collect()),
                    false => rest.next().unwrap_or_default(),
                }
            });
            let mut arguments = Value::Attributes(values.collect());
            let invalid = block.validate(&mut arguments).into_iter().next();
            let result = invalid.map_or_else(|| (calls.call)(&arguments), Err);
            result.map(|value| value.to_wire()).map_err(|mut problem| {
                let field = block.fields.iter().find(|field| {
                    matches!(problem.0.path.first(), Some(Step::Attribute(n)) if n == field.name)
                });
                problem.0.path = Vec::from_iter(field.map(|f| Step::Index(f.position as u64)));
                problem
            })
        })
    }

    fn configure(config: Wire) {
        let config = with_defaults(P::BLOCK, &config);
        let configure = || {
            let mut provider = P::from_value(&config)?;
            provider.configure()?;
            Self::instance().provider.get_or_init(|| provider);
            Ok(())
        };
        if config.is_wholly_known() {
            configure().unwrap_or_else(Problem::report);
        }
    }

    fn upgrade(name: String, stored: wire::Stored) -> Result<Object, ()> {
        attempt(|| {
            Self::restore(&name, stored, |calls, stored| match stored.version {
                version if version < calls.version => (calls.upgrade)(stored),
                version if version == calls.version => Ok(()),
                _ => Err(Problem::error(
                    "State is too new",
                    "A later version of the provider stored this object. Upgrade the provider.",
                )),
            })
        })
    }

    fn adopt(name: String, from: String, ty: String, stored: wire::Stored) -> Result<Object, ()> {
        attempt(|| Self::restore(&name, stored, |calls, stored| (calls.adopt)(&from, &ty, stored)))
    }

    fn import(name: String, id: ImportId) -> Result<Object, ()> {
        attempt(|| {
            let Entry { block, calls, .. } = Self::resource(&name)?;
            let mut context = Self::context(Vec::new())?;
            let mut value = match id {
                ImportId::Id(id) => (calls.import)(&id, &mut context)?,
                ImportId::Identity(identity) => {
                    let identity = Value::from_wire(&identity);
                    let mut value = block.blank();
                    for (part, (index, _)) in block.identity_fields().enumerate() {
                        value.attributes_mut()[index] = identity.attribute(part).clone();
                    }
                    (calls.conform)(&value)?
                }
            };
            block.copy_write_only(&mut value, &Value::Null);
            Ok(object(block, &value, context.private))
        })
    }

    fn read(name: String, current: Object) -> Result<Object, ()> {
        // Until the configuration is known there is no way to look, so the state has to do.
        if Self::instance().provider.get().is_none() {
            return Ok(current);
        }
        attempt(|| {
            let Entry { block, calls, .. } = Self::resource(&name)?;
            let mut context = Self::context(current.private)?;
            let before = Value::from_wire(&current.value);
            Ok(settled(block, (calls.read)(&before, &mut context)?, &before, context.private))
        })
    }

    fn plan(
        name: String,
        prior: Object,
        config: Wire,
        proposed: Wire,
    ) -> Result<wire::Planned, ()> {
        attempt(|| {
            let Entry { block, calls, .. } = Self::resource(&name)?;
            let [before, config, mut planned] =
                [&prior.value, &config, &proposed].map(Value::from_wire);
            block.plan(&mut planned, &config, &before);
            let provider = Self::instance().provider.get();
            let (planned, private, requires_replace) =
                (calls.plan)(provider, [before, config, planned], prior.private)?;
            Ok(wire::Planned { object: object(block, &planned, private), requires_replace })
        })
    }

    fn create(name: String, config: Wire, planned: Object) -> Result<Object, Option<Object>> {
        Self::apply(&name, Value::Null, config, planned)
    }

    fn update(
        name: String,
        prior: Object,
        config: Wire,
        planned: Object,
    ) -> Result<Object, Option<Object>> {
        Self::apply(&name, Value::from_wire(&prior.value), config, planned)
    }

    fn delete(name: String, prior: Object) -> Result<(), ()> {
        attempt(|| {
            let mut context = Self::context(prior.private)?;
            (Self::resource(&name)?.calls.delete)(&Value::from_wire(&prior.value), &mut context)
        })
    }

    fn read_data(name: String, config: Wire) -> Result<Wire, ()> {
        attempt(|| {
            let Entry { block, calls, .. } = find(&Self::instance().catalog.data_sources, &name)?;
            let config = with_defaults(block, &config);
            Ok(filled(block, calls(&config, &mut Self::context(Vec::new())?)?, config))
        })
    }

    fn open(name: String, config: Wire) -> Result<(Wire, Lease), ()> {
        attempt(|| {
            let Entry { block, calls, .. } = find(&Self::instance().catalog.ephemerals, &name)?;
            let (config, mut context) = (with_defaults(block, &config), Self::context(Vec::new())?);
            let value = (calls.open)(&config, &mut context)?;
            Ok((filled(block, value, config), lease(context)))
        })
    }

    fn renew(name: String, private: Vec<u8>) -> Result<Lease, ()> {
        attempt(|| {
            let mut context = Self::context(private)?;
            (find(&Self::instance().catalog.ephemerals, &name)?.calls.renew)(&mut context)?;
            Ok(lease(context))
        })
    }

    fn close(name: String, private: Vec<u8>) {
        let close = || {
            let entry = find(&Self::instance().catalog.ephemerals, &name)?;
            (entry.calls.close)(&mut Self::context(private)?)
        };
        close().unwrap_or_else(Problem::report);
    }
}
