//! Reading values straight from JSON text.

use super::scanner::Scanner;
use crate::{Fields, Number, PathError, Step, Str, Type, Value, convert, normalize};

type Read<T> = Result<T, PathError>;

/// Each attribute that is left out takes memory and no text, so a few bytes could ask for gigabytes.
const MAX_GAPS: usize = 1 << 22;

/// Reads a value of the type `ty`. An absent attribute is null; one that the type lacks is an error.
pub fn read(text: &str, ty: &Type) -> Read<Value> {
    whole(text, |scanner| typed(scanner, ty))
}

/// Reads any JSON: arrays become tuples, and objects become objects.
pub fn read_plain(text: &str) -> Read<Value> {
    whole(text, plain)
}

/// Reads a type, to the full depth that a value may have.
pub fn read_type(text: &str) -> Read<Type> {
    whole(text, type_description)
}

fn whole<T>(text: &str, read: impl FnOnce(&mut Scanner) -> Read<T>) -> Read<T> {
    let mut scanner = Scanner::new(text);
    let result = read(&mut scanner)?;
    scanner.end().map(|()| result)
}

fn plain(scanner: &mut Scanner) -> Read<Value> {
    match scanner.peek() {
        Some(b'[') => elements(scanner, |scanner, _| plain(scanner)).map(Value::tuple),
        Some(b'{') => plain_object(scanner),
        _ => primitive(scanner),
    }
}

/// A key may be repeated, and the last one wins, but only with values of one type.
fn plain_object(scanner: &mut Scanner) -> Read<Value> {
    let entries = entries(scanner, plain)?;
    let fields: Fields<_> = entries.iter().cloned().collect();
    let clashes = |(key, value): &(Str, Value)| {
        fields.get(key).is_some_and(|last| last.type_ref() != value.type_ref())
    };
    if fields.len() < entries.len() && entries.iter().any(clashes) {
        return Err(scanner.expected("an object that does not repeat a key"));
    }
    Ok(Value::object(fields))
}

fn primitive(scanner: &mut Scanner) -> Read<Value> {
    match scanner.peek() {
        Some(b'"') => scanner.string().map(|text| Value::string(&*text)),
        Some(b't') => scanner.word("true").map(|()| Value::bool(true)),
        Some(b'f') => scanner.word("false").map(|()| Value::bool(false)),
        Some(b'n') => scanner.word("null").map(|()| Value::null(Type::Dynamic)),
        _ => scanner
            .number()?
            .parse::<Number>()
            .map(Value::number)
            .map_err(|error| PathError::new(error.to_string())),
    }
}

fn elements<T>(
    scanner: &mut Scanner,
    read: impl Fn(&mut Scanner, usize) -> Read<T>,
) -> Read<Vec<T>> {
    let mut elements = Vec::new();
    scanner.nested(|scanner| {
        scanner.array(|scanner| {
            let index = elements.len();
            elements.push(
                read(scanner, index).map_err(|error| locate(error, Step::Index(index as u64)))?,
            );
            Ok(())
        })
    })?;
    Ok(elements)
}

fn entries<T>(
    scanner: &mut Scanner,
    read: impl Fn(&mut Scanner) -> Read<T>,
) -> Read<Vec<(Str, T)>> {
    let mut entries = Vec::new();
    scanner.nested(|scanner| {
        scanner.object(|scanner, key| {
            let value = read(scanner).map_err(|error| locate(error, Step::Key(key.into())))?;
            entries.push((normalize(key.into()), value));
            Ok(())
        })
    })?;
    Ok(entries)
}

/// Keeps only the outermost steps of a long path, so that the message stays readable.
fn locate(mut error: PathError, step: Step) -> PathError {
    error.path.0.truncate(7);
    error.within(step)
}

fn typed(scanner: &mut Scanner, ty: &Type) -> Read<Value> {
    match (scanner.peek(), ty) {
        (Some(b'n'), _) => scanner.word("null").map(|()| Value::null(ty.clone())),
        (Some(b'{'), Type::Dynamic) => wrapped(scanner),
        (Some(b'{'), Type::Object(attributes)) => {
            scanner.nested(|scanner| object(scanner, attributes))
        }
        (Some(b'{'), Type::Map(element)) => {
            let fields = entries(scanner, |scanner| typed(scanner, element))?.into_iter().collect();
            if element.has_dynamic() {
                convert(&Value::object(fields), ty)
            } else {
                Ok(Value::table(ty.clone(), fields))
            }
        }
        (Some(b'['), Type::List(element) | Type::Set(element)) => {
            let values = elements(scanner, |scanner, _| typed(scanner, element))?;
            if element.has_dynamic() {
                convert(&Value::tuple(values), ty)
            } else {
                Ok(Value::sequence(ty.clone(), values))
            }
        }
        (Some(b'['), Type::Tuple(types)) => tuple(scanner, types),
        (_, Type::Dynamic) => Err(scanner.expected("an object with a value and its type")),
        (next, _) if matches!(next, Some(b'[' | b'{')) || !ty.is_primitive() => {
            Err(PathError::new(format!("{ty} required")))
        }
        _ => convert(&primitive(scanner)?, ty),
    }
}

fn tuple(scanner: &mut Scanner, types: &[Type]) -> Read<Value> {
    let wrong_length =
        || PathError::new(format!("a tuple of {} elements is required", types.len()));
    let values = elements(scanner, |scanner, index| {
        typed(scanner, types.get(index).ok_or_else(wrong_length)?)
    })?;
    if values.len() == types.len() { Ok(Value::tuple(values)) } else { Err(wrong_length()) }
}

fn object(scanner: &mut Scanner, attributes: &Fields<Type>) -> Read<Value> {
    let (names, types) = (attributes.keys(), attributes.values());
    let mut values = Vec::with_capacity(names.len());
    let null = |ty: &Type| Value::null(ty.clone());
    scanner.object(|scanner, key| {
        // Attributes nearly always come complete and in order.
        let position = match names.get(values.len()) {
            Some(next) if next == key => values.len(),
            _ => attributes
                .position(&normalize(key.into()))
                .ok_or_else(|| PathError::new(format!("unsupported attribute {key:?}")))?,
        };
        let value = typed(scanner, &types[position])
            .map_err(|error| locate(error, Step::Attr(key.into())))?;
        if position < values.len() {
            values[position] = value;
        } else {
            scanner.gaps += position - values.len();
            values.extend(types[values.len()..position].iter().map(null));
            values.push(value);
        }
        Ok(())
    })?;
    scanner.gaps += types.len() - values.len();
    if scanner.gaps > MAX_GAPS {
        return Err(PathError::new(format!("over {MAX_GAPS} attributes are left out")));
    }
    values.extend(types[values.len()..].iter().map(null));
    Ok(Value::object(Fields::with_keys(names.clone(), values)))
}

/// Reads `{"value": …, "type": …}`. The value usually comes first, so it is skipped and revisited.
fn wrapped(scanner: &mut Scanner) -> Read<Value> {
    let (mut value_start, mut ty) = (None, None);
    scanner.object(|scanner, key| match key {
        "value" if value_start.is_none() => {
            value_start = Some(scanner.clone());
            scanner.skip_value()
        }
        "type" if ty.is_none() => type_description(scanner).map(|read| ty = Some(read)),
        _ => Err(scanner.expected(r#"only "value" and "type""#)),
    })?;
    let (Some(mut start), Some(ty)) = (value_start, ty) else {
        return Err(scanner.expected(r#""value" and "type""#));
    };
    let value = match ty {
        // Wrappers can wrap wrappers, which must count toward the limit too.
        Type::Dynamic => start.nested(|scanner| typed(scanner, &ty))?,
        _ => typed(&mut start, &ty)?,
    };
    scanner.gaps = start.gaps;
    if matches!(start.peek(), Some(b',' | b'}')) {
        Ok(value)
    } else {
        Err(start.expected("`,` or `}`"))
    }
}

fn type_description(scanner: &mut Scanner) -> Read<Type> {
    if !scanner.eat(b'[') {
        return Type::from_keyword(&scanner.string()?).ok_or_else(|| scanner.expected("a type"));
    }
    let keyword = scanner.string()?;
    scanner.expect(b',')?;
    let ty = match &*keyword {
        "list" => Type::list(scanner.nested(type_description)?),
        "set" => Type::set(scanner.nested(type_description)?),
        "map" => Type::map(scanner.nested(type_description)?),
        "tuple" => Type::tuple(elements(scanner, |scanner, _| type_description(scanner))?),
        "object" => Type::object(entries(scanner, type_description)?),
        _ => return Err(scanner.expected("a type")),
    };
    // An object type may go on to list its optional attributes, which only constraints have.
    if keyword == "object" && scanner.eat(b',') {
        scanner.array(|scanner| scanner.string().map(drop))?;
    }
    scanner.expect(b']').map(|()| ty)
}
