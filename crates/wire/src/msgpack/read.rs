use std::borrow::Cow;

use rmp::Marker;
use wardian_value::{
    Bound, Fields, MAX_STORED_DEPTH, Number, PathError, Refinements, Step, Str, Type, Value,
    convert, json, normalize,
};

use super::{IS_NULL, MAX, MAX_LENGTH, MAX_REFINEMENT_BYTES, MIN, MIN_LENGTH, PREFIX, REFINED};

type Read<T> = Result<T, PathError>;

/// An unknown list of known length is built out, so a few bytes could otherwise ask for gigabytes.
const MAX_PROMISED_LENGTH: usize = 1024;

/// Reads a value of the type `ty`. No error quotes the input, which may be secret.
pub fn decode(bytes: &[u8], ty: &Type) -> Read<Value> {
    let mut reader = Reader { rest: bytes, dynamic_values: 0 };
    let value = reader.value(ty, 0)?;
    match reader.rest {
        [] if value.depth() > MAX_STORED_DEPTH => Err(too_deep()),
        [] => Ok(value),
        _ => Err(PathError::new("is followed by more data")),
    }
}

enum Token<'a> {
    Nil,
    Bool(bool),
    Number(Number),
    /// A string, or binary data.
    Bytes(&'a [u8]),
    Array(usize),
    Map(usize),
    Extension(i8, &'a [u8]),
}

struct Reader<'a> {
    rest: &'a [u8],
    /// How many values have brought their own type so far.
    dynamic_values: usize,
}

impl<'a> Reader<'a> {
    fn value(&mut self, ty: &Type, depth: usize) -> Read<Value> {
        if depth > MAX_STORED_DEPTH {
            return Err(too_deep());
        }
        match (self.token()?, ty) {
            (Token::Nil, _) => Ok(Value::null(ty.clone())),
            (Token::Extension(REFINED, payload), _) if payload.len() <= MAX_REFINEMENT_BYTES => {
                Reader { rest: payload, dynamic_values: 0 }.refined(ty)
            }
            (Token::Extension(..), _) => Ok(Value::unknown(ty.clone())),
            (Token::Bool(value), Type::Bool) => Ok(Value::bool(value)),
            (Token::Bytes(bytes), Type::String) => Ok(Value::string(text(bytes))),
            (token, Type::Number) => number(token).map(Value::number),
            (Token::Array(2), Type::Dynamic) => self.dynamic(depth),
            (Token::Array(length), Type::List(_) | Type::Set(_)) => self.array(length, ty, depth),
            (Token::Array(length), Type::Tuple(types)) if length == types.len() => {
                self.array(length, ty, depth)
            }
            (Token::Map(length), Type::Map(element)) => self.map(length, element, ty, depth),
            (Token::Map(length), Type::Object(types)) if length == types.len() => {
                self.object(types, depth)
            }
            _ => Err(expected(ty)),
        }
    }

    fn dynamic(&mut self, depth: usize) -> Read<Value> {
        let Token::Bytes(notation) = self.token()? else { return Err(expected("type")) };
        self.dynamic_values += 1;
        match json::read_type(&text(notation))? {
            // Such wrappers could nest without end.
            Type::Dynamic => self.value(&Type::Dynamic, depth + 1),
            ty => self.value(&ty, depth),
        }
    }

    fn array(&mut self, length: usize, ty: &Type, depth: usize) -> Read<Value> {
        let (mut items, dynamic_before) = (Vec::new(), self.dynamic_values);
        for (i, element) in ty.children().iter().cycle().take(length).enumerate() {
            let item = self.value(element, depth + 1);
            items.push(item.map_err(|error| error.within(Step::Index(i as u64)))?);
        }
        match self.dynamic_values == dynamic_before {
            true => Ok(Value::sequence(ty.clone(), items)),
            false => convert(&Value::tuple(items), ty),
        }
    }

    fn map(&mut self, length: usize, element: &Type, ty: &Type, depth: usize) -> Read<Value> {
        let (mut entries, dynamic_before) = (Vec::new(), self.dynamic_values);
        for _ in 0..length {
            let key = normalize(Str::from(self.key()?));
            let item = self.value(element, depth + 1);
            let item = item.map_err(|error| error.within(Step::Key(key.clone())))?;
            entries.push((key, item));
        }
        match self.dynamic_values == dynamic_before {
            true => Ok(Value::table(ty.clone(), entries.into_iter().collect())),
            false => convert(&Value::object(entries.into_iter().collect()), ty),
        }
    }

    fn object(&mut self, types: &Fields<Type>, depth: usize) -> Read<Value> {
        let mut values = vec![None; types.len()];
        for next in 0..types.len() {
            let key = self.key()?;
            // Attributes mostly come in order.
            let at = if types.keys()[next] == *key { Some(next) } else { types.position(&key) };
            let at = at.ok_or_else(|| PathError::new("has an attribute that the schema lacks"))?;
            let value = self.value(&types.values()[at], depth + 1);
            values[at] = Some(value.map_err(|error| error.within(Step::Attr(key.into())))?);
        }
        let values = values.into_iter().collect::<Option<_>>();
        let values = values.ok_or_else(|| PathError::new("repeats an attribute"))?;
        Ok(Value::object(Fields::with_keys(types.keys().clone(), values)))
    }

    fn key(&mut self) -> Read<Cow<'a, str>> {
        match self.token()? {
            Token::Bytes(bytes) => Ok(text(bytes)),
            _ => Err(expected("key")),
        }
    }

    fn refined(mut self, ty: &Type) -> Read<Value> {
        let Token::Map(length) = self.token()? else { return Err(expected("refinement")) };
        let mut promised = Refinements::default();
        let whole = |number: Number| number.to_i64().and_then(|it| usize::try_from(it).ok());
        for _ in 0..length {
            let key = whole(number(self.token()?)?).and_then(|key| u8::try_from(key).ok());
            match (key, self.token()?) {
                (Some(IS_NULL), Token::Bool(true)) => return Ok(Value::null(ty.clone())),
                (Some(IS_NULL), Token::Bool(false)) => promised.not_null = true,
                (Some(PREFIX), Token::Bytes(bytes)) => promised.prefix = text(bytes).into(),
                (Some(MIN), Token::Array(2)) => promised.min = Some(self.bound()?),
                (Some(MAX), Token::Array(2)) => promised.max = Some(self.bound()?),
                (Some(MIN_LENGTH), Token::Number(n)) => promised.min_length = whole(n).unwrap_or(0),
                (Some(MAX_LENGTH), Token::Number(n)) => {
                    promised.max_length = whole(n).filter(|&n| n <= MAX_PROMISED_LENGTH);
                }
                // Later protocols may add more kinds.
                (_, token) => self.skip_contents(&token)?,
            }
        }
        Ok(Value::refined(ty.clone(), promised))
    }

    fn bound(&mut self) -> Read<Bound> {
        match (number(self.token()?)?, self.token()?) {
            (value, Token::Bool(inclusive)) => Ok(Bound { value, inclusive }),
            _ => Err(expected("bound")),
        }
    }

    fn skip_contents(&mut self, token: &Token<'_>) -> Read<()> {
        let inside = |token: &Token<'_>| match *token {
            Token::Array(length) => length as u64,
            Token::Map(length) => 2 * length as u64,
            _ => 0,
        };
        let mut left = inside(token);
        while left > 0 {
            left = left - 1 + inside(&self.token()?);
        }
        Ok(())
    }

    fn token(&mut self) -> Read<Token<'a>> {
        let signed = |value: i64| Token::Number(Number::word(value));
        let float = |value: f64| Number::from_f64(value).ok_or_else(|| expected("number"));
        Ok(match Marker::from_u8(self.unsigned(1)? as u8) {
            Marker::Null => Token::Nil,
            Marker::True => Token::Bool(true),
            Marker::False => Token::Bool(false),
            Marker::FixPos(value) => signed(value.into()),
            Marker::FixNeg(value) => signed(value.into()),
            Marker::U8 => Token::Number(self.unsigned(1)?.into()),
            Marker::U16 => Token::Number(self.unsigned(2)?.into()),
            Marker::U32 => Token::Number(self.unsigned(4)?.into()),
            Marker::U64 => Token::Number(self.unsigned(8)?.into()),
            Marker::I8 => signed((self.unsigned(1)? as i8).into()),
            Marker::I16 => signed((self.unsigned(2)? as i16).into()),
            Marker::I32 => signed((self.unsigned(4)? as i32).into()),
            Marker::I64 => signed(self.unsigned(8)? as i64),
            Marker::F32 => Token::Number(float(f32::from_bits(self.unsigned(4)? as u32).into())?),
            Marker::F64 => Token::Number(float(f64::from_bits(self.unsigned(8)?))?),
            Marker::FixStr(length) => Token::Bytes(self.take(length.into())?),
            Marker::Str8 | Marker::Bin8 => self.bytes(1)?,
            Marker::Str16 | Marker::Bin16 => self.bytes(2)?,
            Marker::Str32 | Marker::Bin32 => self.bytes(4)?,
            Marker::FixArray(length) => Token::Array(length.into()),
            Marker::Array16 => Token::Array(self.length(2)?),
            Marker::Array32 => Token::Array(self.length(4)?),
            Marker::FixMap(length) => Token::Map(length.into()),
            Marker::Map16 => Token::Map(self.length(2)?),
            Marker::Map32 => Token::Map(self.length(4)?),
            Marker::FixExt1 => self.extension(1)?,
            Marker::FixExt2 => self.extension(2)?,
            Marker::FixExt4 => self.extension(4)?,
            Marker::FixExt8 => self.extension(8)?,
            Marker::FixExt16 => self.extension(16)?,
            Marker::Ext8 => self.length(1).and_then(|length| self.extension(length))?,
            Marker::Ext16 => self.length(2).and_then(|length| self.extension(length))?,
            Marker::Ext32 => self.length(4).and_then(|length| self.extension(length))?,
            Marker::Reserved => return Err(PathError::new("is not MessagePack")),
        })
    }

    fn bytes(&mut self, width: usize) -> Read<Token<'a>> {
        let length = self.length(width)?;
        self.take(length).map(Token::Bytes)
    }

    fn extension(&mut self, length: usize) -> Read<Token<'a>> {
        Ok(Token::Extension(self.unsigned(1)? as i8, self.take(length)?))
    }

    fn length(&mut self, width: usize) -> Read<usize> {
        self.unsigned(width).map(|length| length as usize)
    }

    fn unsigned(&mut self, width: usize) -> Read<u64> {
        Ok(self.take(width)?.iter().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    fn take(&mut self, length: usize) -> Read<&'a [u8]> {
        self.rest.split_off(..length).ok_or_else(|| PathError::new("is cut short"))
    }
}

/// Go's strings can hold any bytes. Those that are not UTF-8 are replaced, as in a state file.
fn text(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

fn number(token: Token<'_>) -> Read<Number> {
    match token {
        Token::Number(number) => Ok(number),
        Token::Bytes(digits) => text(digits).parse().map_err(|_| expected("number")),
        _ => Err(expected("number")),
    }
}

fn expected(what: impl std::fmt::Display) -> PathError {
    PathError::new(format!("is not the {what} that was expected"))
}

fn too_deep() -> PathError {
    PathError::new(format!("is nested more than {MAX_STORED_DEPTH} levels deep"))
}
