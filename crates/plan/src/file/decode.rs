//! Reads what [`encode`](super::encode) writes. Memory grows only with the bytes actually read.

use std::str::FromStr;
use std::sync::Arc;

use wardian_addr::{InstanceKey, ModuleInstance, ProviderConfigAddr, Resource, ResourceInstance};
use wardian_state::{ObjectAddr, State};
use wardian_value::{
    Bound, Fields, Keys, MAX_STORED_DEPTH, MAX_WEIGHT, Number, Path, Refinements, Step, Str, Type,
    Value, conforms,
};

use super::{BackendSettings, ReadError, SavedPlan, tags};
use crate::{Change, Import, OutputChange, Plan};

/// The most items that a stated length reserves room for.
const RESERVE: usize = 1024;

type Read<T> = Result<T, &'static str>;

/// Everything between the version and the checksum.
pub(super) fn read(bytes: &[u8]) -> Result<SavedPlan, ReadError> {
    let types = tags::SIMPLE_TYPES.map(|ty| Measured { ty, depth: 0, size: 1 }).into();
    let mut decoder = Decoder { rest: bytes, types, ..Decoder::default() };
    let mut saved = decoder.saved().map_err(|problem| ReadError::Malformed(problem.into()))?;
    saved.plan.prior_state = State::parse(decoder.rest)
        .map_err(|_| ReadError::Malformed("the state inside it cannot be read".into()))?;
    Ok(saved)
}

/// A collection states its type, which its elements must then have, as far as theirs is known.
fn uniform(collection: Value) -> Read<Value> {
    let fits = |element: &Type| {
        let fits = |it: &Value| conforms(it, element).is_ok() || it.type_ref().has_dynamic();
        collection.children().iter().all(fits)
    };
    let is_uniform = collection.type_ref().element().is_some_and(fits);
    is_uniform.then_some(collection).ok_or("a collection does not fit its type")
}

/// Shared types can describe, in a few bytes, one that is too large to walk.
#[derive(Clone)]
struct Measured {
    ty: Type,
    depth: usize,
    size: u64,
}

#[derive(Default)]
struct Decoder<'a> {
    rest: &'a [u8],
    depth: usize,
    types: Vec<Measured>,
    keys: Vec<Keys>,
    modules: Vec<ModuleInstance>,
    resources: Vec<Resource>,
    providers: Vec<Arc<ProviderConfigAddr>>,
}

impl<'a> Decoder<'a> {
    fn saved(&mut self) -> Read<SavedPlan> {
        Ok(SavedPlan {
            workspace: self.text()?,
            lock_digest: self.text()?,
            grants_digest: self.text()?,
            backend: BackendSettings { kind: self.text()?, config: self.value()? },
            policies: self.text()?,
            configuration: postcard::from_bytes(self.blob()?)
                .or(Err("the configuration inside it cannot be read"))?,
            plan: self.plan()?,
        })
    }

    fn plan(&mut self) -> Read<Plan> {
        let output = |d: &mut Self| {
            let (name, action, (before, after)) =
                (d.text()?, d.choice(&tags::ACTIONS)?, d.sides()?);
            Ok((name, OutputChange { action, before, after }))
        };
        Ok(Plan {
            mode: self.choice(&tags::PLAN_MODES)?,
            changes: self.list(Self::change)?,
            drift: self.list(Self::change)?,
            outputs: self.list(output)?.into_iter().collect(),
            checks: serde_json::from_slice(self.blob()?).or(Err("a check result is not valid"))?,
            variables: self.list(|d| Ok((d.text()?, d.value()?)))?.into_iter().collect(),
            ephemeral_variables: self.list(Self::text)?,
            targets: self.list(Self::address)?,
            excludes: self.list(Self::address)?,
            timestamp: self.text()?,
            errored: self.flag()?,
            prior_state: State::default(),
        })
    }

    fn take(&mut self, length: usize) -> Read<&'a [u8]> {
        self.rest.split_off(..length).ok_or("it ends early")
    }

    fn byte(&mut self) -> Read<u8> {
        Ok(self.take(1)?[0])
    }

    fn flag(&mut self) -> Read<bool> {
        self.choice(&[false, true])
    }

    fn number(&mut self) -> Read<u64> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err("a length is too long")
    }

    fn count(&mut self) -> Read<usize> {
        self.number()?.try_into().or(Err("a length is too long"))
    }

    fn blob(&mut self) -> Read<&'a [u8]> {
        let length = self.count()?;
        self.take(length)
    }

    fn text<T: From<&'a str>>(&mut self) -> Read<T> {
        Ok(str::from_utf8(self.blob()?).or(Err("some text is not UTF-8"))?.into())
    }

    fn address<T: FromStr>(&mut self) -> Read<T> {
        self.text::<&str>()?.parse().or(Err("an address is not valid"))
    }

    fn choice<T: Copy>(&mut self, all: &[T]) -> Read<T> {
        all.get(self.count()?).copied().ok_or("it names an unknown kind")
    }

    fn option<T>(&mut self, read: impl FnOnce(&mut Self) -> Read<T>) -> Read<Option<T>> {
        self.flag()?.then(|| read(self)).transpose()
    }

    /// Each item takes at least a byte, so a false count soon runs out of input.
    fn several<T>(&mut self, count: usize, read: impl Fn(&mut Self) -> Read<T>) -> Read<Vec<T>> {
        if self.depth > MAX_STORED_DEPTH {
            return Err("a value is nested too deeply");
        }
        self.depth += 1;
        let mut items = Vec::with_capacity(count.min(RESERVE));
        for _ in 0..count {
            items.push(read(self)?);
        }
        self.depth -= 1;
        Ok(items)
    }

    fn list<T>(&mut self, read: impl Fn(&mut Self) -> Read<T>) -> Read<Vec<T>> {
        let count = self.count()?;
        self.several(count, read)
    }

    fn shared<T: Clone>(
        &mut self,
        table: for<'d> fn(&'d mut Self) -> &'d mut Vec<T>,
        define: impl FnOnce(&mut Self) -> Read<T>,
    ) -> Read<T> {
        if let Some(index) = self.count()?.checked_sub(1) {
            return table(self).get(index).cloned().ok_or("it refers to something undefined");
        }
        let item = define(self)?;
        table(self).push(item.clone());
        Ok(item)
    }

    fn keys(&mut self) -> Read<Keys> {
        let define = |decoder: &mut Self| {
            let keys: Vec<Str> = decoder.list(Self::text)?;
            keys.is_sorted_by(|a, b| a < b).then(|| keys.into()).ok_or("keys are out of order")
        };
        self.shared(|decoder| &mut decoder.keys, define)
    }

    fn ty(&mut self) -> Read<Measured> {
        self.shared(|decoder| &mut decoder.types, Self::new_type)
    }

    fn new_type(&mut self) -> Read<Measured> {
        let tag = self.byte()?;
        let keys = (tag == tags::OBJECT).then(|| self.keys()).transpose()?;
        let count = match &keys {
            Some(keys) => keys.len(),
            None if tag == tags::TUPLE => self.count()?,
            None => 1,
        };
        let children = self.several(count, Self::ty)?;
        let depth = 1 + children.iter().map(|child| child.depth).max().unwrap_or(0);
        let size = children.iter().fold(1u64, |size, child| size.saturating_add(child.size));
        if depth > MAX_STORED_DEPTH || size > MAX_WEIGHT {
            return Err("a type is too large");
        }
        let mut children: Vec<Type> = children.into_iter().map(|child| child.ty).collect();
        let ty = match (tag, keys) {
            (_, Some(keys)) => Fields::with_keys(keys, children).into(),
            (tags::TUPLE, _) => Type::tuple(children),
            (tags::LIST, _) => Type::list(children.remove(0)),
            (tags::SET, _) => Type::set(children.remove(0)),
            (tags::MAP, _) => Type::map(children.remove(0)),
            _ => return Err("it names an unknown kind of type"),
        };
        Ok(Measured { ty, depth, size })
    }

    fn value(&mut self) -> Read<Value> {
        let tag = self.byte()?;
        let value = match tag & tags::KIND_BITS {
            tags::LIST | tags::SET => {
                uniform(Value::sequence(self.ty()?.ty, self.list(Self::value)?))?
            }
            tags::TUPLE => Value::tuple(self.list(Self::value)?),
            tags::MAP => uniform(Value::table(self.ty()?.ty, self.fields()?))?,
            tags::OBJECT => Value::object(self.fields()?),
            kind => self.leaf(kind)?,
        };
        let marks = tags::MARKS.iter().filter(|(_, bit)| tag & bit != 0);
        Ok(value.marked(marks.map(|(mark, _)| *mark).collect()))
    }

    fn leaf(&mut self, kind: u8) -> Read<Value> {
        Ok(match kind {
            tags::NULL => Value::null(self.ty()?.ty),
            tags::UNKNOWN => Value::unknown(self.ty()?.ty),
            tags::REFINED => {
                // Refinements that leave one candidate would grow into it, and are never written.
                let value = Value::refined(self.ty()?.ty, self.refinements()?);
                Some(value).filter(|value| !value.is_known()).ok_or("an unknown is not valid")?
            }
            tags::FALSE | tags::TRUE => Value::bool(kind == tags::TRUE),
            tags::INTEGER => {
                let zigzag = self.number()?;
                Value::number((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
            }
            tags::NUMBER => Value::number(self.exact_number()?),
            tags::STRING => Value::string(self.text::<Str>()?),
            _ => return Err("it names an unknown kind of value"),
        })
    }

    fn fields(&mut self) -> Read<Fields<Value>> {
        let keys = self.keys()?;
        let values = self.several(keys.len(), Self::value)?;
        Ok(Fields::with_keys(keys, values))
    }

    fn exact_number(&mut self) -> Read<Number> {
        Number::from_bytes(self.blob()?).ok_or("a number is not valid")
    }

    fn refinements(&mut self) -> Read<Refinements> {
        let bound = |d: &mut Self| Ok(Bound { value: d.exact_number()?, inclusive: d.flag()? });
        Ok(Refinements {
            not_null: self.flag()?,
            prefix: self.text()?,
            min: self.option(bound)?,
            max: self.option(bound)?,
            min_length: self.count()?,
            max_length: self.option(Self::count)?,
        })
    }

    fn sides(&mut self) -> Read<(Value, Value)> {
        let before = self.value()?;
        let after = self.option(Self::value)?.unwrap_or_else(|| before.clone());
        Ok((before, after))
    }

    fn step(&mut self) -> Read<Step> {
        match self.byte()? {
            tags::ATTRIBUTE => self.text().map(Step::Attr),
            tags::KEY => self.text().map(Step::Key),
            tags::INDEX => self.number().map(Step::Index),
            _ => Err("a path is not valid"),
        }
    }

    fn instance(&mut self) -> Read<ResourceInstance> {
        let resource = |d: &mut Self| {
            Ok(Resource::new(d.choice(&tags::MODES)?, d.text::<Str>()?, d.text::<Str>()?))
        };
        Ok(ResourceInstance {
            module: self.shared(|decoder| &mut decoder.modules, Self::address)?,
            resource: self.shared(|decoder| &mut decoder.resources, resource)?,
            key: match self.byte()? {
                tags::NO_KEY => InstanceKey::None,
                tags::INDEX => InstanceKey::Index(self.number()?),
                tags::KEY => InstanceKey::Key(self.text()?),
                _ => return Err("an address is not valid"),
            },
        })
    }

    fn change(&mut self) -> Read<Change> {
        let addr = ObjectAddr { instance: self.instance()?, deposed: self.option(Self::text)? };
        let previous = self.option(Self::instance)?.map(Box::new);
        let provider = self.shared(|d| &mut d.providers, |d| d.address().map(Arc::new))?;
        let (action, reason) = (self.choice(&tags::ACTIONS)?, self.choice(&tags::REASONS)?);
        let (before, after) = self.sides()?;
        let replace_paths = self.list(|decoder| decoder.list(Self::step).map(Path))?;
        let private = self.blob()?.into();
        let import = self.option(|d| {
            Ok(Box::new(Import { id: d.value()?, generated_config: d.option(Self::text)? }))
        })?;
        Ok(Change {
            addr,
            previous,
            provider,
            action,
            reason,
            before,
            after,
            replace_paths,
            private,
            import,
        })
    }
}
