//! Functions that read files, all through the [`Host`].

use ::regex::Regex;
use sha2::Digest;
use wardian_value::{Marks, Value};

use crate::call::{Call, Fault, Outcome};
use crate::encoding::to_base64;
use crate::function::Shape;
use crate::paths::{clean, expand_home};
use crate::{FileKind, Host};

fn locate(path: &str) -> Outcome<String> {
    Ok(clean(&expand_home(path)?))
}

fn path(call: &Call) -> Outcome<String> {
    locate(call.str(0)?)
}

/// Reads the file that `file(path)` would. The error may quote the path.
pub fn read_file(host: &dyn Host, path: &str) -> Result<Vec<u8>, String> {
    host.read_file(&locate(path).map_err(|fault| fault.reveal(Marks::NONE).message)?)
}

fn unreadable(error: String) -> Fault {
    Fault::at(0, "the path cannot be read").because(error)
}

fn read(call: &Call) -> Outcome<Vec<u8>> {
    call.host.read_file(&path(call)?).map_err(unreadable)
}

pub fn file(call: &Call) -> Outcome {
    let path = call.str(0)?;
    let not_text = |_| {
        Fault::at(0, "the file is not UTF-8 text; use filebase64 for other files").quoting(path)
    };
    String::from_utf8(read(call)?).map(Value::string).map_err(not_text)
}

pub fn filebase64(call: &Call) -> Outcome {
    to_base64(read(call)?)
}

fn digest<D: Digest>(call: &Call) -> Outcome<impl AsRef<[u8]>> {
    let mut hasher = D::new();
    call.host.scan_file(&path(call)?, &mut |piece| hasher.update(piece)).map_err(unreadable)?;
    Ok(hasher.finalize())
}

pub fn hex_digest<D: Digest>(call: &Call) -> Outcome {
    Ok(Value::string(hex::encode(digest::<D>(call)?)))
}

pub fn base64_digest<D: Digest>(call: &Call) -> Outcome {
    to_base64(digest::<D>(call)?)
}

pub fn fileexists(call: &Call) -> Outcome {
    let path = path(call)?;
    match call.host.file_kind(&path).map_err(unreadable)? {
        None => Ok(Value::bool(false)),
        Some(FileKind::File) => Ok(Value::bool(true)),
        Some(FileKind::Directory) => {
            Err(Fault::at(0, "the path is a directory, not a file").quoting(&path))
        }
        Some(FileKind::Other) => Err(Fault::at(0, "the path is not a regular file").quoting(&path)),
    }
}

pub fn fileset(call: &Call) -> Outcome {
    let (base, pattern) = (call.str(0)?, call.str(1)?);
    let pattern = clean(pattern.trim_start_matches('/'));
    // Only the directory that the pattern names outright needs listing.
    let literal = &pattern[..pattern.find(['*', '?', '[', '{', '\\']).unwrap_or(pattern.len())];
    let (fixed, wild) = pattern.split_at(literal.rfind('/').map_or(0, |slash| slash + 1));
    let matcher =
        glob(wild).ok_or_else(|| Fault::at(1, "the pattern is invalid").quoting(&pattern))?;
    let directory = clean(&format!("{}/{fixed}", clean(base)));
    let files = match call.host.file_kind(&directory).map_err(unreadable)? {
        Some(FileKind::Directory) => call.host.list_files(&directory).map_err(unreadable)?,
        _ => Vec::new(),
    };
    let matched = files.iter().filter(|file| matcher.is_match(file)).map(|file| {
        let is_misspelt = file.contains(char::REPLACEMENT_CHARACTER)
            && call.host.file_kind(&format!("{directory}/{file}")).map_err(unreadable)?.is_none();
        if is_misspelt {
            return Err(Fault::at(1, "it matches a name that is not UTF-8").quoting(file));
        }
        Ok(Value::string([fixed, file].concat()))
    });
    Ok(Value::sequence(Shape::StringSet.ty().clone(), matched.collect::<Outcome<_>>()?))
}

/// Compiles `*`, `**`, `?`, `[…]` and `{…,…}`.
fn glob(pattern: &str) -> Option<Regex> {
    let escape = |c: char| ::regex::escape(c.encode_utf8(&mut [0; 4]));
    let (mut out, mut open_braces) = (String::from("(?s)^"), 0usize);
    let mut chars = pattern.chars();
    let mut starts_segment = true;
    while let Some(c) = chars.next() {
        let after = chars.as_str();
        match c {
            '*' if starts_segment && after.starts_with("*/") => {
                out.push_str("(?:.*/)?");
                chars.nth(1);
                continue;
            }
            '*' if starts_segment
                && (after == "*" || after.starts_with("*}") || after.starts_with("*,")) =>
            {
                out.push_str(".*")
            }
            '*' => out.push_str("[^/]*"),
            '?' => out.push_str("[^/]"),
            '[' => {
                let negated = after.starts_with(['^', '!']);
                out.push_str(if negated { "[^/" } else { "[" });
                chars = after[usize::from(negated)..].chars();
                loop {
                    match chars.next()? {
                        ']' => break out.push(']'),
                        '-' => out.push('-'),
                        '\\' => out.push_str(&escape(chars.next()?)),
                        c => out.push_str(&escape(c)),
                    }
                }
            }
            '{' => (open_braces, _) = (open_braces + 1, out.push_str("(?:")),
            '}' => (open_braces, _) = (open_braces.checked_sub(1)?, out.push(')')),
            ',' if open_braces > 0 => out.push('|'),
            '\\' => out.push_str(&escape(chars.next()?)),
            c => out.push_str(&escape(c)),
        }
        starts_segment = c == '/' || (open_braces > 0 && matches!(c, '{' | ','));
    }
    Regex::new(&(out + "$")).ok()
}
