//! What the three object stores have in common.

use std::sync::Arc;

use bytes::Bytes;
use wardian_cloud::{Answer, Error};

use crate::place::Trouble;
use crate::store::Shelf;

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
#[derive(Clone, Default, PartialEq)]
pub enum Expected {
    #[default]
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
}

/// Records, as objects under `KEY.wardian/`. The slash keeps them out of every stock client's
/// list of workspaces.
pub struct Folder<O> {
    objects: Arc<O>,
    prefix: String,
}

impl<O> Folder<O> {
    pub fn beside(objects: &Arc<O>, key: &str) -> Self {
        Self { objects: objects.clone(), prefix: format!("{key}.wardian/") }
    }

    fn key(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }
}

impl<O: Objects> Shelf for Folder<O> {
    fn get(&mut self, name: &str) -> Result<Option<Vec<u8>>, Trouble> {
        Ok(self.objects.get(&self.key(name))?.map(|object| object.bytes))
    }

    fn put(&mut self, name: &str, bytes: Vec<u8>) -> Result<(), Trouble> {
        self.objects.put(&self.key(name), bytes.into(), &Expected::Anything).map(drop)
    }

    fn delete(&mut self, name: &str) -> Result<(), Trouble> {
        self.objects.delete(&self.key(name))
    }

    fn list(&mut self, prefix: &str) -> Result<Vec<String>, Trouble> {
        Ok(self
            .objects
            .list(&self.key(prefix))?
            .iter()
            .map(|rest| format!("{prefix}{rest}"))
            .collect())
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

/// Joins the parts of a key, without empty ones.
pub fn join(parts: &[&str]) -> String {
    let parts =
        parts.iter().flat_map(|part| part.split('/')).filter(|part| !matches!(*part, "" | "."));
    parts.collect::<Vec<_>>().join("/")
}
