//! Writes JSON as it goes, with no tree in between.

use std::fmt::{Display, Write as _};
use std::io::{self, Write};

use wardian_addr::InstanceKey;
use wardian_state::Indenter;
use wardian_value::{Step, Type, Value, json};

use crate::CHUNK;

#[derive(Default)]
pub(crate) struct Json {
    bytes: Vec<u8>,
    needs_comma: bool,
    scratch: String,
}

impl Json {
    /// The buffer, ready for one more value.
    fn next(&mut self) -> &mut Vec<u8> {
        if std::mem::replace(&mut self.needs_comma, true) {
            self.bytes.push(b',');
        }
        &mut self.bytes
    }

    pub fn key(&mut self, key: &str) -> &mut Self {
        self.string(key);
        self.bytes.push(b':');
        self.needs_comma = false;
        self
    }

    fn enclosed<T>(&mut self, [open, close]: [u8; 2], inside: impl FnOnce(&mut Self) -> T) -> T {
        self.next().push(open);
        self.needs_comma = false;
        let result = inside(self);
        self.bytes.push(close);
        self.needs_comma = true;
        result
    }

    pub fn object<T>(&mut self, members: impl FnOnce(&mut Self) -> T) -> T {
        self.enclosed(*b"{}", members)
    }

    pub fn array<T>(&mut self, items: impl FnOnce(&mut Self) -> T) -> T {
        self.enclosed(*b"[]", items)
    }

    pub fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T),
    ) {
        self.array(|json| items.into_iter().for_each(|item| write(json, item)));
    }

    pub fn map<K: AsRef<str>, T>(
        &mut self,
        entries: impl IntoIterator<Item = (K, T)>,
        mut write: impl FnMut(&mut Self, T),
    ) {
        self.object(|json| {
            entries.into_iter().for_each(|(key, item)| write(json.key(key.as_ref()), item));
        });
    }

    /// A member that is left out when it has no items.
    pub fn some_list<T>(
        &mut self,
        key: &str,
        items: impl IntoIterator<Item = T>,
        write: impl FnMut(&mut Self, T),
    ) {
        let mut items = items.into_iter().peekable();
        if items.peek().is_some() {
            self.key(key).list(items, write);
        }
    }

    /// A member that is left out when it has no entries.
    pub fn some_map<K: AsRef<str>, T>(
        &mut self,
        key: &str,
        entries: impl IntoIterator<Item = (K, T)>,
        write: impl FnMut(&mut Self, T),
    ) {
        let mut entries = entries.into_iter().peekable();
        if entries.peek().is_some() {
            self.key(key).map(entries, write);
        }
    }

    /// Like [`some_list`](Self::some_list), for objects so many that they are sent on the way.
    pub fn some_objects<T>(
        &mut self,
        out: &mut dyn Write,
        key: &str,
        items: impl IntoIterator<Item = T>,
        mut members: impl FnMut(&mut Self, T) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut items = items.into_iter().peekable();
        if items.peek().is_none() {
            return Ok(());
        }
        self.key(key).array(|json| {
            items.try_for_each(|item| {
                json.object(|json| members(json, item))?;
                json.spill(out)
            })
        })
    }

    /// A member that is left out when it is empty.
    pub fn some_string(&mut self, key: &str, text: &str) {
        if !text.is_empty() {
            self.key(key).string(text);
        }
    }

    /// A member that is left out when it is false.
    pub fn flag(&mut self, key: &str, set: bool) {
        if set {
            self.key(key).bool(true);
        }
    }

    /// A member that is left out when there is no key.
    pub fn instance_key(&mut self, name: &str, key: &InstanceKey) {
        match key {
            InstanceKey::None => {}
            InstanceKey::Index(index) => self.key(name).number(*index),
            InstanceKey::Key(key) => self.key(name).string(key),
        }
    }

    pub fn null(&mut self) {
        self.next().extend_from_slice(b"null");
    }

    pub fn bool(&mut self, value: bool) {
        self.next().extend_from_slice(if value { b"true" } else { b"false" });
    }

    pub fn number(&mut self, number: impl itoa::Integer) {
        self.next().extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
    }

    pub fn string(&mut self, text: &str) {
        json::write_string(text, self.next());
    }

    pub fn display(&mut self, item: impl Display) {
        let mut text = std::mem::take(&mut self.scratch);
        text.clear();
        // Writing to a `String` cannot fail.
        let _ = write!(text, "{item}");
        self.string(&text);
        self.scratch = text;
    }

    /// With unknown parts as null.
    pub fn value(&mut self, value: &Value) {
        json::write_plain(value, self.next());
    }

    pub fn ty(&mut self, ty: &Type) {
        json::write_type(ty, self.next());
    }

    pub fn path(&mut self, steps: &[Step]) {
        self.list(steps, |json, step| match step {
            Step::Attr(key) | Step::Key(key) => json.string(key),
            Step::Index(index) => json.number(*index),
        });
    }

    pub fn end_line(&mut self) {
        self.bytes.push(b'\n');
        self.needs_comma = false;
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
    }

    /// Writes what has gathered, if that is enough to be worth a system call.
    pub fn spill(&mut self, out: &mut dyn Write) -> io::Result<()> {
        if self.bytes.len() < CHUNK { Ok(()) } else { self.finish(out) }
    }

    pub fn finish(&mut self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(&self.bytes)?;
        self.bytes.clear();
        Ok(())
    }
}

/// One object on one line.
pub(super) fn document(
    out: &mut dyn Write,
    members: impl FnOnce(&mut Json, &mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut json = Json::default();
    json.object(|json| members(json, out))?;
    json.end_line();
    json.finish(out)
}

/// One value, with each member and item on a line of its own.
pub(super) fn indented(out: &mut dyn Write, write: impl FnOnce(&mut Json)) -> io::Result<()> {
    let mut json = Json::default();
    write(&mut json);
    let mut text = Vec::with_capacity(json.bytes.len() * 2);
    Indenter::default().push(&json.bytes, &mut text);
    text.push(b'\n');
    out.write_all(&text)
}
