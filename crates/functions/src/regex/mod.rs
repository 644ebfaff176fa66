//! `regex`, `regexall` and the regular form of `replace`.

mod syntax;

use std::sync::{Arc, LazyLock};

use ::regex::{Captures, Regex, RegexBuilder};
use foldhash::HashMap;
use parking_lot::RwLock;
use wardian_value::{Str, Type, Value};

use self::syntax::Alphabet;
use crate::call::{Call, Fault, Outcome, check_string_size};
use crate::lists::check_element_count;

/// Beyond this many patterns the cache starts afresh.
const CACHE_CAPACITY: usize = 512;

/// Room for a Unicode class repeated a thousand times.
const MAX_COMPILED_BYTES: usize = 128 << 20;

type Cache = RwLock<HashMap<String, Arc<Pattern>>>;

/// Every instance of a module uses the same few patterns, and compiling one costs far more than a match.
/// There is one cache for each [`Alphabet`].
static CACHES: LazyLock<[Cache; 2]> = LazyLock::new(Default::default);

struct Pattern {
    regex: Regex,
    /// The name of each group, or the empty string.
    names: Vec<Str>,
}

/// The pattern `source`, fit for searching `text`.
fn compile(position: usize, source: &str, text: &str) -> Outcome<Arc<Pattern>> {
    let alphabet = if text.is_ascii() { Alphabet::Ascii } else { Alphabet::Unicode };
    let cache = &CACHES[alphabet as usize];
    if let Some(pattern) = cache.read().get(source) {
        return Ok(pattern.clone());
    }
    let invalid = |reason: &str| {
        Fault::at(position, format!("invalid regular expression ({reason})")).quoting(source)
    };
    let (translated, names) = syntax::translate(source, alphabet).map_err(invalid)?;
    let regex =
        RegexBuilder::new(&translated).size_limit(MAX_COMPILED_BYTES).build().map_err(|error| {
            match error {
                ::regex::Error::CompiledTooBig(_) => invalid("it is too large"),
                // The last line says what is wrong. Those before it show the translation, which the user never wrote.
                error => invalid(
                    error
                        .to_string()
                        .lines()
                        .last()
                        .unwrap_or_default()
                        .trim_start_matches("error: "),
                ),
            }
        })?;
    let pattern = Arc::new(Pattern { regex, names });
    let mut cache = cache.write();
    if cache.len() == CACHE_CAPACITY {
        cache.clear();
    }
    cache.insert(source.to_owned(), pattern.clone());
    Ok(pattern)
}

/// A pattern in Go's syntax, fit for searching `text`, unless it is invalid.
pub fn go_regex(source: &str, text: &str) -> Option<Regex> {
    compile(0, source, text).ok().map(|pattern| pattern.regex.clone())
}

impl Pattern {
    /// The type of one match.
    fn ty(&self) -> Outcome<Type> {
        match self.names.iter().filter(|name| name.is_empty()).count() {
            _ if self.names.is_empty() => Ok(Type::String),
            0 => Ok(Type::object(self.names.iter().map(|name| (name.clone(), Type::String)))),
            unnamed if unnamed == self.names.len() => Ok(Type::tuple(vec![Type::String; unnamed])),
            _ => Err(Fault::at(0, "the groups of the pattern must be all named or all unnamed")),
        }
    }

    fn value(&self, captures: &Captures) -> Value {
        let groups = (1..=self.names.len()).map(|number| captures.get(number));
        let groups = groups.map(|group| {
            group.map_or(Value::null(Type::String), |group| Value::string(group.as_str()))
        });
        match self.names.first() {
            None => Value::string(&captures[0]),
            Some(name) if name.is_empty() => Value::tuple(groups.collect()),
            Some(_) => Value::object(self.names.iter().cloned().zip(groups).collect()),
        }
    }

    /// Appends `template`, with `$1`, `$name` and `${name}` replaced by those groups, and `$$` by `$`.
    fn expand(&self, captures: &Captures, template: &str, out: &mut String) -> Outcome<()> {
        let mut rest = template;
        while let Some((literal, after)) = rest.split_once('$') {
            out.push_str(literal);
            rest = match group_reference(after) {
                Some((name, after)) => {
                    out.push_str(self.group(captures, name).unwrap_or_default());
                    after
                }
                None => {
                    out.push('$');
                    after.strip_prefix('$').unwrap_or(after)
                }
            };
            check_string_size(out.len())?;
        }
        out.push_str(rest);
        check_string_size(out.len())
    }

    fn group<'t>(&self, captures: &Captures<'t>, name: &str) -> Option<&'t str> {
        let group = match name.parse().ok().filter(|_| name == "0" || !name.starts_with('0')) {
            Some(number) => captures.get(number),
            None => self
                .names
                .iter()
                .zip(captures.iter().skip(1))
                .find_map(|(n, group)| group.filter(|_| n == name)),
        };
        group.map(|group| group.as_str())
    }
}

/// Splits `name…` or `{name}…` into the name and what follows.
fn group_reference(text: &str) -> Option<(&str, &str)> {
    let inner = text.strip_prefix('{').unwrap_or(text);
    let (name, rest) = inner
        .split_at(inner.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(inner.len()));
    let rest = if text.starts_with('{') { rest.strip_prefix('}')? } else { rest };
    (!name.is_empty()).then_some((name, rest))
}

pub fn regex(call: &Call) -> Outcome {
    let pattern = compile(0, call.str(0)?, call.str(1)?)?;
    pattern.ty()?;
    let captures = pattern.regex.captures(call.str(1)?);
    Ok(pattern.value(
        &captures.ok_or_else(|| Fault::new("the pattern does not match any part of the string"))?,
    ))
}

pub fn regex_type(args: &[Value]) -> Outcome<Type> {
    args[0].as_str().map_or(Ok(Type::Dynamic), |source| compile(0, source, "")?.ty())
}

pub fn regexall(call: &Call) -> Outcome {
    let pattern = compile(0, call.str(0)?, call.str(1)?)?;
    let (ty, mut matches) = (pattern.ty()?, Vec::new());
    for captures in pattern.regex.captures_iter(call.str(1)?) {
        matches.push(pattern.value(&captures));
        check_element_count(matches.len() * captures.len())?;
    }
    Ok(Value::list(ty, matches))
}

pub fn regexall_type(args: &[Value]) -> Outcome<Type> {
    regex_type(args).map(Type::list)
}

pub fn replace(text: &str, source: &str, template: &str) -> Outcome {
    let pattern = compile(1, source, text)?;
    let (mut out, mut copied) = (String::with_capacity(text.len()), 0);
    for captures in pattern.regex.captures_iter(text) {
        let whole = captures.get_match();
        out.push_str(&text[copied..whole.start()]);
        pattern.expand(&captures, template, &mut out)?;
        copied = whole.end();
    }
    Ok(Value::string(out + &text[copied..]))
}
