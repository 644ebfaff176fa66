//! What the three object stores have in common.

use std::sync::Arc;

use bytes::Bytes;
use wardian_cloud::{Answer, Error};
use wardian_state::Version;

use crate::place::Trouble;
use crate::store::{History, Shelf};

pub const JSON: &str = "application/json";
/// No listing of real workspaces or versions has this many pages.
const MOST_PAGES: usize = 1000;

pub type Headers = Vec<(&'static str, String)>;

pub struct Object {
    pub bytes: Vec<u8>,
    /// An ETag or a generation.
    pub tag: Option<String>,
}

impl Object {
    pub fn new(answer: Answer, tag_header: &str) -> Self {
        Self { tag: answer.header(tag_header).map(String::from), bytes: answer.body }
    }
}

/// What a write expects to replace.
#[derive(Clone, PartialEq)]
pub enum Expected {
    Anything,
    Nothing,
    Tagged(String),
}

impl Expected {
    pub fn tagged(tag: Option<impl Into<String>>) -> Self {
        tag.map_or(Self::Anything, |tag| Self::Tagged(tag.into()))
    }

    pub fn as_found(object: Option<&Object>) -> Self {
        object.map_or(Self::Nothing, |object| Self::tagged(object.tag.as_deref()))
    }

    pub fn headers(&self) -> Headers {
        match self {
            Self::Anything => Vec::new(),
            Self::Nothing => vec![("if-none-match", "*".into())],
            Self::Tagged(tag) => vec![("if-match", tag.clone())],
        }
    }
}

pub trait Objects: Send + Sync + 'static {
    /// `None` only if the store says that this very object is missing.
    fn get(&self, key: &str) -> Result<Option<Object>, Trouble>;

    /// Gives what the next write should expect, or [`Trouble::Conflict`].
    fn put(&self, key: &str, bytes: Bytes, expected: &Expected) -> Result<Expected, Trouble>;

    /// Succeeds also if there is no such object.
    fn delete(&self, key: &str) -> Result<(), Trouble>;

    /// What follows `prefix` in each key that starts with it.
    fn list(&self, prefix: &str) -> Result<Vec<String>, Trouble>;

    /// Newest first.
    fn versions(&self, key: &str) -> Result<Vec<Version>, Trouble>;

    fn get_version(&self, key: &str, id: &str) -> Result<Vec<u8>, Trouble>;
}

/// A state's object, with its versions and its records.
pub struct Stored<O> {
    objects: Arc<O>,
    pub key: String,
    /// What was last read or written.
    pub expected: Expected,
}

impl<O: Objects> Stored<O> {
    pub fn new(objects: &Arc<O>, key: String) -> Self {
        Self { objects: objects.clone(), key, expected: Expected::Anything }
    }

    pub fn read(&mut self) -> Result<Option<Vec<u8>>, Trouble> {
        let object = self.objects.get(&self.key)?;
        self.expected = Expected::as_found(object.as_ref());
        Ok(object.map(|object| object.bytes))
    }

    pub fn write(&mut self, bytes: Bytes) -> Result<(), Trouble> {
        self.objects.put(&self.key, bytes, &self.expected).map(|next| self.expected = next)
    }

    /// The slash keeps records out of every stock client's list of workspaces.
    fn record(&self, name: &str) -> String {
        format!("{}.wardian/{name}", self.key)
    }
}

impl<O: Objects> History for Stored<O> {
    fn versions(&self) -> Result<Vec<Version>, Trouble> {
        self.objects.versions(&self.key)
    }

    fn read_version(&self, id: &str) -> Result<Vec<u8>, Trouble> {
        self.objects.get_version(&self.key, id)
    }
}

impl<O: Objects> Shelf for Stored<O> {
    fn get(&mut self, name: &str) -> Result<Option<Vec<u8>>, Trouble> {
        Ok(self.objects.get(&self.record(name))?.map(|object| object.bytes))
    }

    fn put(&mut self, name: &str, bytes: Vec<u8>) -> Result<(), Trouble> {
        self.objects.put(&self.record(name), bytes.into(), &Expected::Anything).map(drop)
    }

    fn delete(&mut self, name: &str) -> Result<(), Trouble> {
        self.objects.delete(&self.record(name))
    }

    fn list(&mut self, prefix: &str) -> Result<Vec<String>, Trouble> {
        let found = self.objects.list(&self.record(prefix))?;
        Ok(found.iter().map(|rest| format!("{prefix}{rest}")).collect())
    }

    fn history(&self) -> Option<&dyn History> {
        Some(self)
    }
}

/// Calls `page` with each marker that it gives, until it gives none.
pub fn paged<M, T>(
    mut page: impl FnMut(Option<M>) -> Result<(Vec<T>, Option<M>), Error>,
) -> Result<Vec<T>, Trouble> {
    let (mut all, mut marker) = (Vec::new(), None);
    for _ in 0..MOST_PAGES {
        let (items, next) = page(marker)?;
        all.extend(items);
        if next.is_none() {
            return Ok(all);
        }
        marker = next;
    }
    Err(Error::Garbled(format!("a listing goes on for more than {MOST_PAGES} pages")).into())
}

pub fn after(prefix: &str, keys: impl IntoIterator<Item = String>) -> Vec<String> {
    keys.into_iter().filter_map(|key| Some(key.strip_prefix(prefix)?.to_owned())).collect()
}

/// Makes `None` of the one error that means a missing object. A missing bucket, or a 404 from a
/// proxy on the way, says nothing about the state.
pub fn unless_missing(answer: Answer, code: &str) -> Result<Option<Answer>, Error> {
    match answer.ok() {
        Err(error) if error.has_code(code) => Ok(None),
        outcome => outcome.map(Some),
    }
}

pub fn timestamp(text: &str) -> Result<jiff::Timestamp, Error> {
    let parsed =
        text.parse().or_else(|_| jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text));
    parsed.map_err(|_| Error::Garbled("a version has no valid time".into()))
}

/// URLs cannot name such a key, since clients and servers resolve its dots.
pub fn check_key(setting: &str, key: &str) -> Result<(), Error> {
    match key.split('/').any(|part| matches!(part, "." | ".."))
        || key.starts_with('/')
        || key.ends_with('/')
    {
        true => Err(Error::setting(
            setting,
            "cannot start or end with \"/\", or have \".\" or \"..\" as a part",
        )),
        false => Ok(()),
    }
}

/// What the keys in a directory start with.
pub fn inside(directory: &str) -> String {
    if directory.is_empty() { String::new() } else { format!("{directory}/") }
}

/// Joins the parts of a key, without empty ones.
pub fn join(parts: &[&str]) -> String {
    let parts =
        parts.iter().flat_map(|part| part.split('/')).filter(|part| !matches!(*part, "" | "."));
    parts.collect::<Vec<_>>().join("/")
}
