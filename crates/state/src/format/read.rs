//! Every key is either kept or refused, so that writing a state back loses nothing.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, Read, Seek};
use std::str::FromStr;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use foldhash::HashMap;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::error::Category;
use serde_json::value::RawValue;
use wardian_addr::{
    AbsResource, ConfigResource, InstanceKey, Mode, ModuleInstance, ProviderConfigAddr, Resource,
    is_name,
};
use wardian_value::{Marks, Path, Str, Value, json};

use super::layout::Compactor;
use super::{FormatError, VERSION, null_as_empty, paths};
use crate::{CheckResult, Object, ObjectAddr, State, Stored, Unfinished};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

impl State {
    pub fn parse(text: &[u8]) -> Result<Self, FormatError> {
        Self::read(io::Cursor::new(text))
    }

    /// Reads from the start of `source`, which needs no buffer.
    pub fn read(mut source: impl Read + Seek) -> Result<Self, FormatError> {
        let mut compactor = Compactor::default();
        let mut piece = vec![0; 64 << 10];
        source.rewind()?;
        while let length @ 1.. = source.read(&mut piece)? {
            compactor.push(&piece[..length]);
        }
        if let Ok(document) = document(&compactor.output) {
            return document.into_state();
        }
        // Only the original text can say on which line the trouble is.
        let mut original = Vec::new();
        source.rewind()?;
        source.read_to_end(&mut original)?;
        Err(match document(&original) {
            Err(error) => explain(&original, &error),
            Ok(_) => FormatError::Damaged("it changed while it was being read".into()),
        })
    }
}

pub(crate) fn without_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text)
}

fn document(text: &[u8]) -> serde_json::Result<Document<'_>> {
    let text = without_mark(text);
    match str::from_utf8(text) {
        Ok(text) => serde_json::from_str(text),
        Err(_) => serde_json::from_slice(text),
    }
}

fn explain(text: &[u8], error: &serde_json::Error) -> FormatError {
    #[derive(Deserialize)]
    struct Envelope {
        version: Option<u64>,
        encryption_version: Option<IgnoredAny>,
    }
    if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] = text {
        return FormatError::Utf16;
    }
    if let Ok(envelope) = serde_json::from_slice::<Envelope>(without_mark(text)) {
        if envelope.encryption_version.is_some() {
            return FormatError::Encrypted;
        }
        if let Some(Err(error)) = envelope.version.map(check_version) {
            return error;
        }
    }
    let message = error.to_string();
    match (error.classify(), message.split_once(", expected")) {
        (Category::Eof, _) => FormatError::Truncated(error.line()),
        (_, Some((field, _))) if field.starts_with("unknown field") => {
            FormatError::Unsupported(format!("{field} at line {}", error.line()))
        }
        _ => FormatError::Damaged(message),
    }
}

fn check_version(version: u64) -> Result<(), FormatError> {
    match version {
        VERSION => Ok(()),
        ..VERSION => Err(FormatError::Older),
        newer => Err(FormatError::Newer(newer)),
    }
}

fn damaged(place: impl fmt::Display, problem: impl fmt::Display) -> FormatError {
    FormatError::Damaged(format!("in {place}, {problem}"))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a state")]
struct Document<'a> {
    version: u64,
    #[serde(rename = "terraform_version")]
    _writer: Option<Str>,
    #[serde(default)]
    serial: u64,
    #[serde(default)]
    lineage: String,
    #[serde(borrow, default, deserialize_with = "null_as_empty")]
    outputs: BTreeMap<Str, Output<'a>>,
    #[serde(borrow, default, deserialize_with = "null_as_empty")]
    resources: Vec<Block<'a>>,
    #[serde(default, deserialize_with = "null_as_empty")]
    check_results: Vec<CheckResult>,
    wardian_unfinished: Option<Box<Unfinished>>,
}

impl Document<'_> {
    fn into_state(self) -> Result<State, FormatError> {
        check_version(self.version)?;
        let Self { lineage, serial, check_results: checks, wardian_unfinished: unfinished, .. } =
            self;
        if unfinished.as_ref().is_some_and(|note| note.version > crate::unfinished::VERSION) {
            return Err(FormatError::Unsupported("a newer Wardian's unfinished apply".into()));
        }
        let mut state = State { lineage, serial, checks, unfinished, ..State::default() };
        for (name, output) in self.outputs {
            let value = output.value().map_err(|e| damaged(format_args!("output {name:?}"), e))?;
            state.deprecations.extend(output.deprecated.map(|message| (name.clone(), message)));
            state.outputs.insert(name, value);
        }
        let mut interner = Interner::default();
        let mut objects =
            Vec::with_capacity(self.resources.iter().map(|r| r.instances.len()).sum());
        for block in self.resources {
            block.read_into(&mut objects, &mut interner)?;
        }
        objects.sort_by(|(a, _), (b, _)| a.cmp(b));
        objects.array_windows().try_for_each(check_neighbours)?;
        state.objects = objects.into_iter().collect();
        Ok(state)
    }
}

/// A resource may be listed in several parts, which are written back as one.
fn check_neighbours(pair: &[(ObjectAddr, Arc<Object>); 2]) -> Result<(), FormatError> {
    let [(addr, object), (next_addr, next)] = pair;
    let (own, other) = (&addr.instance, &next_addr.instance);
    if addr == next_addr {
        Err(FormatError::Damaged(format!("{addr} is in it twice")))
    } else if object.provider != next.provider
        && (&own.module, &own.resource) == (&other.module, &other.resource)
    {
        Err(FormatError::Damaged(format!("{addr} and {next_addr} have different providers")))
    } else {
        Ok(())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an output")]
struct Output<'a> {
    #[serde(borrow)]
    value: &'a RawValue,
    #[serde(borrow, rename = "type")]
    ty: &'a RawValue,
    #[serde(default)]
    sensitive: bool,
    deprecated: Option<String>,
    #[serde(default, deserialize_with = "paths::read")]
    wardian_concealed: Vec<Path>,
}

impl Output<'_> {
    fn value(&self) -> Result<Value, String> {
        let ty = json::read_type(self.ty.get()).or(Err("the type is not valid"))?;
        let value = json::read(self.value.get(), &ty).or(Err("the value does not fit the type"))?;
        let value = value.mark_paths(&self.wardian_concealed, Marks::CONCEALED);
        Ok(if self.sensitive { value.marked(Marks::SENSITIVE) } else { value })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a resource")]
struct Block<'a> {
    #[serde(default)]
    module: Str,
    mode: StoredMode,
    #[serde(rename = "type")]
    type_name: Str,
    name: Str,
    /// The instances' keys say the same.
    #[serde(rename = "each")]
    _each: Option<IgnoredAny>,
    #[serde(borrow)]
    provider: Option<&'a RawValue>,
    #[serde(borrow, default, deserialize_with = "null_as_empty")]
    instances: Vec<Instance<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredMode {
    Managed,
    Data,
    Ephemeral,
}

impl<'a> Block<'a> {
    fn read_into(
        self,
        objects: &mut Vec<(ObjectAddr, Arc<Object>)>,
        interner: &mut Interner<'a>,
    ) -> Result<(), FormatError> {
        let mode = match self.mode {
            StoredMode::Managed => Mode::Managed,
            StoredMode::Data => Mode::Data,
            // Some OpenTofu releases list these, though nothing of them outlives a run.
            StoredMode::Ephemeral => return Ok(()),
        };
        // A journal could not name such an object, so its records would be lost in a crash.
        if let Some(text) = [&self.type_name, &self.name].into_iter().find(|it| !is_name(it)) {
            return Err(FormatError::Damaged(format!("{text:?} cannot name a resource")));
        }
        let resource = interner.resource(Resource::new(mode, self.type_name, self.name));
        let module = interner.module(self.module).map_err(|error| damaged(&resource, error))?;
        let block = AbsResource { module, resource };
        let Some(provider) = self.provider else {
            return Err(FormatError::Unsupported(format!(
                "{block} has a provider for each instance"
            )));
        };
        let provider = interner.provider(provider).map_err(|error| damaged(&block, error))?;
        for mut instance in self.instances {
            if instance.attributes_flat.is_some() || !instance.depends_on.is_empty() {
                return Err(FormatError::Older);
            }
            let key = instance.key().map_err(|error| damaged(&block, error))?;
            let deposed = instance.deposed.take().filter(|key| !key.is_empty());
            let addr = ObjectAddr { instance: block.instance(key), deposed };
            let object = instance.into_object(provider.clone(), interner);
            let object = object.map_err(|error| damaged(&addr, error))?;
            objects.push((addr, Arc::new(object)));
        }
        Ok(())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an instance")]
pub(crate) struct Instance<'a> {
    #[serde(borrow)]
    index_key: Option<&'a RawValue>,
    status: Option<Status>,
    deposed: Option<Str>,
    #[serde(borrow, rename = "provider")]
    _own_provider: Option<&'a RawValue>,
    #[serde(default)]
    schema_version: u64,
    #[serde(borrow)]
    attributes: Option<&'a RawValue>,
    attributes_flat: Option<IgnoredAny>,
    #[serde(default, deserialize_with = "paths::read")]
    sensitive_attributes: Vec<Path>,
    #[serde(default)]
    identity_schema_version: u64,
    #[serde(borrow)]
    identity: Option<&'a RawValue>,
    private: Option<Box<str>>,
    #[serde(borrow)]
    dependencies: Option<&'a RawValue>,
    #[serde(default, deserialize_with = "null_as_empty")]
    depends_on: Vec<IgnoredAny>,
    #[serde(default)]
    create_before_destroy: bool,
    #[serde(default, deserialize_with = "paths::read")]
    wardian_concealed: Vec<Path>,
}

#[derive(Deserialize, PartialEq)]
enum Status {
    #[serde(rename = "")]
    Ready,
    #[serde(rename = "tainted")]
    Tainted,
}

impl<'a> Instance<'a> {
    fn key(&self) -> Result<InstanceKey, &'static str> {
        let Some(text) = self.index_key.map(RawValue::get) else { return Ok(InstanceKey::None) };
        match text.parse() {
            Ok(index) => Ok(InstanceKey::Index(index)),
            Err(_) => serde_json::from_str(text)
                .map(InstanceKey::Key)
                .or(Err("an index_key is neither a whole number nor a string")),
        }
    }

    pub fn into_object(
        self,
        provider: Arc<ProviderConfigAddr>,
        interner: &mut Interner<'a>,
    ) -> Result<Object, String> {
        let stored = |raw: &RawValue| Stored::Json(raw.get().into());
        let attributes = self.attributes.filter(|raw| raw.get().starts_with('{'));
        let private = BASE64_STANDARD.decode(self.private.unwrap_or_default().as_bytes());
        Ok(Object {
            provider,
            schema_version: self.schema_version,
            attributes: stored(attributes.ok_or("\"attributes\" is not an object")?),
            sensitive: self.sensitive_attributes,
            concealed: self.wardian_concealed,
            private: private.or(Err("\"private\" is not base64"))?,
            identity: self.identity.map(|raw| (self.identity_schema_version, stored(raw))),
            tainted: self.status == Some(Status::Tainted),
            dependencies: interner.dependencies(self.dependencies)?,
            create_before_destroy: self.create_before_destroy,
        })
    }
}

/// Parses each distinct address and list once, and shares the result.
#[derive(Default)]
pub(crate) struct Interner<'a> {
    module: (Str, ModuleInstance),
    resources: foldhash::HashSet<Resource>,
    providers: HashMap<&'a str, Arc<ProviderConfigAddr>>,
    blocks: HashMap<&'a str, ConfigResource>,
    lists: HashMap<&'a str, Arc<[ConfigResource]>>,
}

impl<'a> Interner<'a> {
    /// The blocks of one module are next to each other, so remembering the last is enough.
    fn module(&mut self, text: Str) -> Result<ModuleInstance, wardian_addr::AddressError> {
        if self.module.0 != text {
            self.module = (text.clone(), text.parse()?);
        }
        Ok(self.module.1.clone())
    }

    fn resource(&mut self, resource: Resource) -> Resource {
        self.resources.get(&resource).cloned().unwrap_or_else(|| {
            self.resources.insert(resource.clone());
            resource
        })
    }

    pub fn provider(&mut self, raw: &'a RawValue) -> Result<Arc<ProviderConfigAddr>, String> {
        cached(&mut self.providers, raw.get(), || address(raw).map(Arc::new))
    }

    fn dependencies(&mut self, raw: Option<&'a RawValue>) -> Result<Arc<[ConfigResource]>, String> {
        let text = raw.map_or("[]", RawValue::get);
        cached(&mut self.lists, text, || {
            let names: Vec<&RawValue> =
                serde_json::from_str(text).or(Err("\"dependencies\" is not a list"))?;
            names.iter().map(|raw| cached(&mut self.blocks, raw.get(), || address(raw))).collect()
        })
    }
}

fn cached<'a, T: Clone>(
    known: &mut HashMap<&'a str, T>,
    text: &'a str,
    parse: impl FnOnce() -> Result<T, String>,
) -> Result<T, String> {
    if let Some(found) = known.get(text) {
        return Ok(found.clone());
    }
    parse().inspect(|parsed| drop(known.insert(text, parsed.clone())))
}

fn address<T: FromStr<Err: fmt::Display>>(raw: &RawValue) -> Result<T, String> {
    let text: String = serde_json::from_str(raw.get()).or(Err("an address is not a string"))?;
    text.parse().map_err(|error: T::Err| error.to_string())
}
