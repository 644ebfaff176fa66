//! Writing compact JSON. Marks are ignored: the caller decides what may be written.

use crate::convert::conceal;
use crate::{Kind, Number, PathError, Type, Value, convert};

/// Writes `value` as the type `ty`, converting it if need be. Unknowns and infinities are errors.
pub fn write(value: &Value, ty: &Type, out: &mut Vec<u8>) -> Result<(), PathError> {
    match (value.kind(), ty) {
        (Kind::Unknown(_), _) => return Err(PathError::new("the value is not known yet")),
        (Kind::Number(number), _) if number.is_infinite() => {
            return Err(PathError::new("JSON cannot hold infinity"));
        }
        (Kind::Null(Type::Dynamic), _) => write_plain(value, out),
        (_, Type::Dynamic) => {
            out.extend_from_slice(b"{\"value\":");
            write(value, value.type_ref(), out)?;
            out.extend_from_slice(b",\"type\":");
            write_type(value.type_ref(), out);
            out.push(b'}');
        }
        (Kind::Null(_), _) | (Kind::Bool(_), Type::Bool) => write_plain(value, out),
        (Kind::Number(number), Type::Number) => write_number(&number.stored(), out),
        (Kind::String(text), Type::String) => write_string(text, out),
        _ if has_shape(value, ty) => write_children(value, out, |position, child, out| {
            write(child, ty.element().unwrap_or_else(|| &ty.children()[position]), out)
                .map_err(|error| conceal(value, error.within(value.child_step(position))))
        })?,
        _ => write(&convert(value, ty)?, ty, out)?,
    }
    Ok(())
}

fn has_shape(value: &Value, ty: &Type) -> bool {
    match (value.kind(), ty) {
        (Kind::List(_), Type::List(_))
        | (Kind::Set(_), Type::Set(_))
        | (Kind::Map(_), Type::Map(_)) => true,
        (Kind::Tuple(elements), Type::Tuple(types)) => elements.len() == types.len(),
        (Kind::Object(fields), Type::Object(attributes)) => fields.same_keys(attributes),
        _ => false,
    }
}

/// Writes `value` without type wrappers. Unknowns and infinities become null.
pub fn write_plain(value: &Value, out: &mut Vec<u8>) {
    match value.kind() {
        Kind::Null(_) | Kind::Unknown(_) => out.extend_from_slice(b"null"),
        Kind::Bool(value) => out.extend_from_slice(if *value { b"true" } else { b"false" }),
        Kind::Number(number) => write_number(number, out),
        Kind::String(text) => write_string(text, out),
        _ => {
            let Ok(()) = write_children::<std::convert::Infallible>(value, out, |_, child, out| {
                write_plain(child, out);
                Ok(())
            });
        }
    }
}

fn write_children<E>(
    value: &Value,
    out: &mut Vec<u8>,
    write_child: impl Fn(usize, &Value, &mut Vec<u8>) -> Result<(), E>,
) -> Result<(), E> {
    let keys = value.fields().map(|fields| fields.keys());
    out.push(if keys.is_some() { b'{' } else { b'[' });
    for (position, child) in value.children().iter().enumerate() {
        if position > 0 {
            out.push(b',');
        }
        if let Some(keys) = keys {
            write_string(&keys[position], out);
            out.push(b':');
        }
        write_child(position, child, out)?;
    }
    out.push(if keys.is_some() { b'}' } else { b']' });
    Ok(())
}

fn write_number(number: &Number, out: &mut Vec<u8>) {
    match number.is_infinite() {
        true => out.extend_from_slice(b"null"),
        false => out.extend_from_slice(smol_str::format_smolstr!("{number}").as_bytes()),
    }
}

pub fn write_type(ty: &Type, out: &mut Vec<u8>) {
    serde_json::to_writer(out, ty).expect("types have string keys, and a vector takes any bytes");
}

/// Bytes that may need an escape. 0xE2 begins the line and paragraph separators.
const SUSPECT: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] = matches!(byte as u8, 0..0x20 | b'"' | b'\\' | b'<' | b'>' | b'&' | 0xE2);
        byte += 1;
    }
    table
};

/// Writes a quoted string with Terraform's escapes, which include `<`, `>` and `&`.
pub fn write_string(text: &str, out: &mut Vec<u8>) {
    out.reserve(text.len() + 2);
    out.push(b'"');
    let mut rest = text.as_bytes();
    while let Some(position) = rest.iter().position(|&byte| SUSPECT[usize::from(byte)]) {
        out.extend_from_slice(&rest[..position]);
        let hex = |nibble: u8| b"0123456789abcdef"[usize::from(nibble & 15)];
        let (escape, length): (&[u8], usize) = match rest[position..] {
            [b'"', ..] => (b"\\\"", 1),
            [b'\\', ..] => (b"\\\\", 1),
            [b'\n', ..] => (b"\\n", 1),
            [b'\r', ..] => (b"\\r", 1),
            [b'\t', ..] => (b"\\t", 1),
            [0x08, ..] => (b"\\b", 1),
            [0x0C, ..] => (b"\\f", 1),
            [0xE2, 0x80, 0xA8, ..] => (b"\\u2028", 3),
            [0xE2, 0x80, 0xA9, ..] => (b"\\u2029", 3),
            [0xE2, ..] => (&[0xE2], 1),
            _ => (&[b'\\', b'u', b'0', b'0', hex(rest[position] >> 4), hex(rest[position])], 1),
        };
        out.extend_from_slice(escape);
        rest = &rest[position + length..];
    }
    out.extend_from_slice(rest);
    out.push(b'"');
}
