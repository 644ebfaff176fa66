use std::io::{self, Write};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;
use wardian_addr::{ConfigResource, InstanceKey, ResourceInstance};
use wardian_value::{Marks, Value, json};

use super::layout::Indenter;
use super::{TERRAFORM_VERSION, VERSION, paths};
use crate::stored::write_value;
use crate::{Object, ObjectAddr, State};

const PIECE_BYTES: usize = 32 << 10;

impl State {
    /// Writes an indented state file. The writes are large, so `out` needs no buffer.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let (mut indenter, mut indented) = (Indenter::default(), Vec::new());
        self.encode(&mut |piece| {
            indented.clear();
            indenter.push(piece, &mut indented);
            out.write_all(&indented)
        })?;
        out.write_all(b"\n")
    }

    /// Writes the same document on one line, for embedding in another.
    pub fn write_compact(&self, out: &mut dyn Write) -> io::Result<()> {
        self.encode(&mut |piece| out.write_all(piece))
    }

    fn encode(&self, emit: &mut dyn FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        let mut encoder = Encoder::default();
        encoder.field(r#"{"version":"#, &VERSION);
        encoder.field(r#","terraform_version":"#, TERRAFORM_VERSION);
        encoder.field(r#","serial":"#, &self.serial);
        encoder.field(r#","lineage":"#, &self.lineage);
        encoder.raw(r#","outputs":{"#);
        for (i, (name, value)) in self.outputs.iter().enumerate() {
            encoder.field(if i == 0 { "" } else { "," }, name);
            encoder.output(value, self.deprecations.get(name));
        }
        encoder.raw(r#"},"resources":["#);
        let mut previous: Option<&ResourceInstance> = None;
        for (addr, object) in &self.objects {
            let instance = &addr.instance;
            match previous.replace(instance) {
                Some(last)
                    if last.resource == instance.resource && last.module == instance.module =>
                {
                    encoder.raw(",");
                }
                last => {
                    encoder.raw(if last.is_some() { "]},{" } else { "{" });
                    encoder.resource(instance, object);
                }
            }
            encoder.instance(addr, object);
            if encoder.out.len() >= PIECE_BYTES {
                emit(&encoder.out)?;
                encoder.out.clear();
            }
        }
        encoder.raw(if previous.is_some() { "]}]" } else { "]" });
        encoder.field(r#","check_results":"#, &(!self.checks.is_empty()).then_some(&self.checks));
        if let Some(note) = &self.unfinished {
            encoder.field(r#","wardian_unfinished":"#, note);
        }
        encoder.raw("}");
        emit(&encoder.out)
    }
}

/// Appends one of this crate's own types, none of which can fail to serialize into memory.
pub(crate) fn serialize<T: Serialize + ?Sized>(value: &T, out: &mut Vec<u8>) {
    let written = serde_json::to_writer(out, value);
    debug_assert!(written.is_ok());
}

/// Builds compact JSON.
#[derive(Default)]
pub(crate) struct Encoder {
    pub out: Vec<u8>,
    /// The last list and its JSON, since the instances of a block share one.
    dependencies: (Arc<[ConfigResource]>, Vec<u8>),
}

impl Encoder {
    pub fn raw(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    pub fn field<T: Serialize + ?Sized>(&mut self, prefix: &str, value: &T) {
        self.raw(prefix);
        serialize(value, &mut self.out);
    }

    fn output(&mut self, value: &Value, deprecation: Option<&String>) {
        let ty = value.ty();
        self.raw(r#":{"value":"#);
        write_value(&value.plain(), &ty, &mut self.out);
        self.raw(r#","type":"#);
        json::write_type(&ty, &mut self.out);
        if value.deep_marks().contains(Marks::SENSITIVE) {
            self.raw(r#","sensitive":true"#);
        }
        if let Some(message) = deprecation {
            self.field(r#","deprecated":"#, message);
        }
        self.concealed(&value.marked_paths(Marks::CONCEALED));
        self.raw("}");
    }

    fn concealed(&mut self, concealed: &[wardian_value::Path]) {
        if !concealed.is_empty() {
            self.raw(r#","wardian_concealed":"#);
            paths::write(concealed, &mut self.out);
        }
    }

    /// The format has one provider for a whole block, so the first object speaks for the rest.
    fn resource(&mut self, instance: &ResourceInstance, first: &Object) {
        if !instance.module.is_root() {
            self.field(r#""module":"#, &instance.module);
            self.raw(",");
        }
        self.field(r#""mode":"#, instance.resource.mode().as_str());
        self.field(r#","type":"#, instance.resource.type_name());
        self.field(r#","name":"#, instance.resource.name());
        self.field(r#","provider":"#, &first.provider);
        self.raw(r#","instances":["#);
    }

    fn instance(&mut self, addr: &ObjectAddr, object: &Object) {
        self.raw("{");
        match &addr.instance.key {
            InstanceKey::None => {}
            InstanceKey::Index(index) => self.field(r#""index_key":"#, index),
            InstanceKey::Key(key) => self.field(r#""index_key":"#, key),
        }
        if addr.instance.key != InstanceKey::None {
            self.raw(",");
        }
        self.object(object, addr.deposed.as_deref());
    }

    /// An instance's fields from `status` on, and its closing brace.
    pub fn object(&mut self, object: &Object, deposed: Option<&str>) {
        if object.tainted {
            self.raw(r#""status":"tainted","#);
        }
        if let Some(key) = deposed {
            self.field(r#""deposed":"#, key);
            self.raw(",");
        }
        self.field(r#""schema_version":"#, &object.schema_version);
        self.raw(r#","attributes":"#);
        object.attributes.write(&mut self.out);
        self.raw(r#","sensitive_attributes":"#);
        paths::write(&object.sensitive, &mut self.out);
        let identity_version = object.identity.as_ref().map_or(0, |(version, _)| *version);
        self.field(r#","identity_schema_version":"#, &identity_version);
        if let Some((_, identity)) = &object.identity {
            self.raw(r#","identity":"#);
            identity.write(&mut self.out);
        }
        if !object.private.is_empty() {
            self.raw(r#","private":"#);
            json::write_string(&BASE64_STANDARD.encode(&object.private), &mut self.out);
        }
        self.dependencies(&object.dependencies);
        if object.create_before_destroy {
            self.raw(r#","create_before_destroy":true"#);
        }
        self.concealed(&object.concealed);
        self.raw("}");
    }

    fn dependencies(&mut self, list: &Arc<[ConfigResource]>) {
        if list.is_empty() {
            return;
        }
        let (last, text) = &mut self.dependencies;
        if !Arc::ptr_eq(last, list) {
            *last = list.clone();
            text.clear();
            serialize(list, text);
        }
        self.out.extend_from_slice(br#","dependencies":"#);
        self.out.extend_from_slice(text);
    }
}
