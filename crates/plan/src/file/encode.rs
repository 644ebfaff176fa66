//! Writes a plan's fields in a fixed order.
//!
//! Numbers are LEB128, and lists and text start with their length. Types, sets of keys and parts of
//! addresses are *shared*: a zero and the thing itself the first time, and its number after that.

use std::fmt::Display;
use std::hash::Hash;
use std::io::{self, Write};

use foldhash::HashMap;
use wardian_addr::{InstanceKey, ModuleInstance, ProviderConfigAddr, Resource, ResourceInstance};
use wardian_value::{Kind, Refinements, Step, Str, Type, Value};

use super::{MAGIC, SavedPlan, VERSION, tags};
use crate::Change;

const CHUNK: usize = 64 * 1024;

/// Everything before the prior state.
pub(super) fn write(saved: &SavedPlan, out: &mut dyn Write) -> io::Result<()> {
    let plan = &saved.plan;
    let mut encoder = Encoder::default();
    encoder.bytes.extend(MAGIC.iter().chain(&VERSION.to_le_bytes()));
    for text in [&*saved.workspace, &saved.lock_digest, &saved.grants_digest, &saved.backend.kind] {
        encoder.blob(text);
    }
    encoder.value(&saved.backend.config);
    encoder.blob(&saved.policies);
    encoder.blob(postcard::to_allocvec(&saved.configuration).map_err(io::Error::other)?);

    encoder.choice(&tags::PLAN_MODES, plan.mode);
    for changes in [&plan.changes, &plan.drift] {
        encoder.count(changes.len());
        for change in changes {
            encoder.change(change);
            if encoder.bytes.len() >= CHUNK {
                out.write_all(&encoder.bytes)?;
                encoder.bytes.clear();
            }
        }
    }
    encoder.list(&plan.outputs, |encoder, (name, output)| {
        encoder.blob(name.as_str());
        encoder.choice(&tags::ACTIONS, output.action);
        encoder.sides(&output.before, &output.after);
    });
    encoder.blob(serde_json::to_vec(&plan.checks)?);
    encoder.list(&plan.variables, |encoder, (name, value)| {
        encoder.blob(name.as_str());
        encoder.value(value);
    });
    encoder.list(&plan.ephemeral_variables, Encoder::text);
    encoder.list(&plan.targets, Encoder::text);
    encoder.list(&plan.excludes, Encoder::text);
    encoder.text(&plan.timestamp);
    encoder.flag(plan.errored);
    out.write_all(&encoder.bytes)
}

type Table<'a, T> = HashMap<&'a T, usize>;

#[derive(Default)]
struct Encoder<'a> {
    bytes: Vec<u8>,
    types: Table<'a, Type>,
    keys: Table<'a, [Str]>,
    modules: Table<'a, ModuleInstance>,
    resources: Table<'a, Resource>,
    providers: Table<'a, ProviderConfigAddr>,
}

impl<'a> Encoder<'a> {
    fn number(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.bytes.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.bytes.push(number as u8);
    }

    fn count(&mut self, count: usize) {
        self.number(count as u64);
    }

    fn flag(&mut self, flag: bool) {
        self.bytes.push(u8::from(flag));
    }

    fn blob(&mut self, bytes: impl AsRef<[u8]>) {
        self.count(bytes.as_ref().len());
        self.bytes.extend_from_slice(bytes.as_ref());
    }

    fn text(&mut self, item: impl Display) {
        self.blob(item.to_string());
    }

    /// One that is not listed gets a number that the reader refuses.
    fn choice<T: PartialEq>(&mut self, all: &[T], chosen: T) {
        self.count(all.iter().position(|item| *item == chosen).unwrap_or(all.len()));
    }

    fn option<T>(&mut self, option: Option<T>, write: impl FnOnce(&mut Self, T)) {
        self.flag(option.is_some());
        if let Some(item) = option {
            write(self, item);
        }
    }

    fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
        write: impl Fn(&mut Self, T),
    ) {
        let items = items.into_iter();
        self.count(items.len());
        items.for_each(|item| write(self, item));
    }

    /// Numbers below `first` mean something else.
    fn shared<T: Eq + Hash + ?Sized>(
        &mut self,
        table: for<'e> fn(&'e mut Self) -> &'e mut Table<'a, T>,
        first: usize,
        item: &'a T,
        define: impl FnOnce(&mut Self),
    ) {
        if let Some(&known) = table(self).get(item) {
            return self.count(known);
        }
        self.count(0);
        define(self);
        let table = table(self);
        table.insert(item, first + table.len());
    }

    fn keys(&mut self, keys: &'a [Str]) {
        self.shared(|e| &mut e.keys, 1, keys, |e| e.list(keys, |e, key| e.blob(key.as_str())));
    }

    fn ty(&mut self, ty: &'a Type) {
        let tag = match ty {
            Type::List(_) => tags::LIST,
            Type::Set(_) => tags::SET,
            Type::Map(_) => tags::MAP,
            Type::Tuple(_) => tags::TUPLE,
            Type::Object(_) => tags::OBJECT,
            simple => {
                let position = tags::SIMPLE_TYPES.iter().position(|ty| ty == simple);
                return self.count(1 + position.unwrap_or_default());
            }
        };
        let define = |encoder: &mut Self| {
            encoder.bytes.push(tag);
            match ty {
                Type::Tuple(elements) => encoder.count(elements.len()),
                Type::Object(attributes) => encoder.keys(attributes.keys()),
                _ => {}
            }
            ty.children().iter().for_each(|child| encoder.ty(child));
        };
        self.shared(|encoder| &mut encoder.types, 1 + tags::SIMPLE_TYPES.len(), ty, define);
    }

    fn value(&mut self, value: &'a Value) {
        let start = self.bytes.len();
        self.bytes.push(0);
        let kind = self.payload(value);
        let marks = tags::MARKS.iter().filter(|(mark, _)| value.marks().contains(*mark));
        self.bytes[start] = marks.fold(kind, |tag, (_, bit)| tag | bit);
        value.children().iter().for_each(|child| self.value(child));
    }

    /// Writes what comes between a value's tag and its children, and returns the tag.
    fn payload(&mut self, value: &'a Value) -> u8 {
        match value.kind() {
            Kind::Null(_) | Kind::Unknown(_) | Kind::List(_) | Kind::Set(_) | Kind::Map(_) => {
                self.ty(value.type_ref());
            }
            _ => {}
        }
        match value.kind() {
            Kind::List(items) | Kind::Set(items) | Kind::Tuple(items) => self.count(items.len()),
            Kind::Map(fields) | Kind::Object(fields) => self.keys(fields.keys()),
            _ => {}
        }
        match value.kind() {
            Kind::Null(_) => tags::NULL,
            Kind::Unknown(unknown) if *unknown.refinements() == Refinements::default() => {
                tags::UNKNOWN
            }
            Kind::Unknown(unknown) => {
                self.refinements(unknown.refinements());
                tags::REFINED
            }
            Kind::Bool(false) => tags::FALSE,
            Kind::Bool(true) => tags::TRUE,
            Kind::Number(number) => match number.as_plain_integer() {
                Some(integer) => {
                    self.number(((integer << 1) ^ (integer >> 63)) as u64);
                    tags::INTEGER
                }
                None => {
                    self.blob(number.to_bytes());
                    tags::NUMBER
                }
            },
            Kind::String(text) => {
                self.blob(text.as_str());
                tags::STRING
            }
            Kind::List(_) => tags::LIST,
            Kind::Set(_) => tags::SET,
            Kind::Map(_) => tags::MAP,
            Kind::Tuple(_) => tags::TUPLE,
            Kind::Object(_) => tags::OBJECT,
        }
    }

    fn refinements(&mut self, refinements: &Refinements) {
        let Refinements { not_null, prefix, min, max, min_length, max_length } = refinements;
        self.flag(*not_null);
        self.blob(prefix.as_str());
        for bound in [min, max] {
            self.option(bound.as_ref(), |encoder, bound| {
                encoder.blob(bound.value.to_bytes());
                encoder.flag(bound.inclusive);
            });
        }
        self.count(*min_length);
        self.option(*max_length, Self::count);
    }

    /// Most objects in a large plan do not change, and are written once.
    fn sides(&mut self, before: &'a Value, after: &'a Value) {
        self.value(before);
        self.option(Some(after).filter(|after| !is_identical(before, after)), Self::value);
    }

    fn named(&mut self, tag: u8, name: &str) {
        self.bytes.push(tag);
        self.blob(name);
    }

    fn index(&mut self, index: u64) {
        self.bytes.push(tags::INDEX);
        self.number(index);
    }

    fn instance(&mut self, ResourceInstance { module, resource, key }: &'a ResourceInstance) {
        self.shared(|e| &mut e.modules, 1, module, |e| e.text(module));
        let define = |encoder: &mut Self| {
            encoder.choice(&tags::MODES, resource.mode());
            encoder.text(resource.type_name());
            encoder.text(resource.name());
        };
        self.shared(|e| &mut e.resources, 1, resource, define);
        match key {
            InstanceKey::None => self.bytes.push(tags::NO_KEY),
            InstanceKey::Index(index) => self.index(*index),
            InstanceKey::Key(key) => self.named(tags::KEY, key),
        }
    }

    fn change(&mut self, change: &'a Change) {
        self.instance(&change.addr.instance);
        self.option(change.addr.deposed.as_deref(), Self::blob);
        self.option(change.previous.as_deref(), Self::instance);
        self.shared(|e| &mut e.providers, 1, &*change.provider, |e| e.text(&change.provider));
        self.choice(&tags::ACTIONS, change.action);
        self.choice(&tags::REASONS, change.reason);
        self.sides(&change.before, &change.after);
        self.list(&change.replace_paths, |encoder, path| {
            encoder.list(&path.0, |encoder, step| match step {
                Step::Attr(name) => encoder.named(tags::ATTRIBUTE, name),
                Step::Key(key) => encoder.named(tags::KEY, key),
                Step::Index(index) => encoder.index(*index),
            });
        });
        self.blob(&change.private);
        self.option(change.import.as_deref(), |encoder, import| {
            encoder.value(&import.id);
            encoder.option(import.generated_config.as_deref(), Self::blob);
        });
    }
}

/// Stricter than `==`, which overlooks marks, refinements and precision.
pub(super) fn is_identical(a: &Value, b: &Value) -> bool {
    let same_children = || a.children().iter().zip(b.children()).all(|(a, b)| is_identical(a, b));
    a.marks() == b.marks()
        && match (a.kind(), b.kind()) {
            (Kind::Object(x), Kind::Object(y)) => {
                x.ptr_eq(y) || (x.keys() == y.keys() && same_children())
            }
            (Kind::Tuple(x), Kind::Tuple(y)) => x.len() == y.len() && same_children(),
            (Kind::Map(x), Kind::Map(y)) => {
                x.ty() == y.ty() && x.keys() == y.keys() && same_children()
            }
            (Kind::List(x), Kind::List(y)) | (Kind::Set(x), Kind::Set(y)) => {
                x.ty() == y.ty() && x.len() == y.len() && same_children()
            }
            (Kind::Number(x), Kind::Number(y)) => match x.as_plain_integer() {
                None => x.to_bytes() == y.to_bytes(),
                plain => plain == y.as_plain_integer(),
            },
            (Kind::Null(x), Kind::Null(y)) => x == y,
            _ => a == b && a.refinements() == b.refinements(),
        }
}
