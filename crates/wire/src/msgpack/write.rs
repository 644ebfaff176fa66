use rmp::encode::{self, ByteBuf};
use wardian_value::{Bound, Kind, Number, PathError, Refinements, Step, Type, Value, json};

use super::{IS_NULL, MAX, MAX_LENGTH, MAX_REFINEMENT_BYTES, MIN, MIN_LENGTH, PREFIX, REFINED};

/// Writes `value`, which must have the shape of `ty`. Marks are left out.
pub fn encode(value: &Value, ty: &Type) -> Result<Vec<u8>, PathError> {
    let mut writer = Writer(ByteBuf::with_capacity(256));
    writer.value(value, ty)?;
    Ok(writer.0.into_vec())
}

/// Writing to memory cannot fail, and no value is long enough to overflow a 32-bit length.
struct Writer(ByteBuf);

impl Writer {
    fn value(&mut self, value: &Value, ty: &Type) -> Result<(), PathError> {
        match (value.kind(), ty) {
            (_, Type::Dynamic) if *value.type_ref() != Type::Dynamic => {
                let mut notation = Vec::new();
                json::write_type(value.type_ref(), &mut notation);
                _ = encode::write_array_len(&mut self.0, 2);
                _ = encode::write_bin(&mut self.0, &notation);
                self.value(value, value.type_ref())?;
            }
            (Kind::Null(_), _) => _ = encode::write_nil(&mut self.0),
            (Kind::Unknown(unknown), _) => self.unknown(unknown.refinements()),
            (Kind::Bool(value), Type::Bool) => _ = encode::write_bool(&mut self.0, *value),
            (Kind::Number(number), Type::Number) => self.number(number),
            (Kind::String(text), Type::String) => _ = encode::write_str(&mut self.0, text),
            (Kind::List(items) | Kind::Set(items) | Kind::Tuple(items), _) => match ty {
                Type::List(element) | Type::Set(element) => self.array(items, |_| element)?,
                Type::Tuple(types) if types.len() == items.len() => {
                    self.array(items, |i| &types[i])?;
                }
                _ => return Err(mismatch(ty)),
            },
            (Kind::Map(fields) | Kind::Object(fields), Type::Map(_) | Type::Object(_)) => {
                if ty.attributes().is_some_and(|attributes| !attributes.same_keys(fields)) {
                    return Err(PathError::new("has other attributes than the schema"));
                }
                _ = encode::write_map_len(&mut self.0, fields.len() as u32);
                for ((key, item), ty) in fields.iter().zip(ty.children().iter().cycle()) {
                    _ = encode::write_str(&mut self.0, key);
                    self.value(item, ty).map_err(|error| error.within(Step::Attr(key.clone())))?;
                }
            }
            _ => return Err(mismatch(ty)),
        }
        Ok(())
    }

    fn array<'t>(
        &mut self,
        items: &[Value],
        type_at: impl Fn(usize) -> &'t Type,
    ) -> Result<(), PathError> {
        _ = encode::write_array_len(&mut self.0, items.len() as u32);
        items.iter().enumerate().try_for_each(|(i, item)| {
            self.value(item, type_at(i)).map_err(|error| error.within(Step::Index(i as u64)))
        })
    }

    /// As an integer or a float where that is exact, and otherwise in decimal.
    fn number(&mut self, number: &Number) {
        let is_float = || {
            let nearest = Number::from_f64(number.to_f64());
            !number.is_integer() && nearest.is_some_and(|nearest| nearest.cmp(number).is_eq())
        };
        match number.to_i64() {
            Some(integer) => _ = encode::write_sint(&mut self.0, integer),
            None if is_float() => _ = encode::write_f64(&mut self.0, number.to_f64()),
            None => _ = encode::write_str(&mut self.0, &number.to_string()),
        }
    }

    fn unknown(&mut self, refinements: &Refinements) {
        let payload = Self::refinements(refinements);
        let (code, payload) = payload.as_deref().map_or((0, &[0][..]), |it| (REFINED, it));
        _ = encode::write_ext_meta(&mut self.0, payload.len() as u32, code);
        self.0.as_mut_vec().extend_from_slice(payload);
    }

    /// `None` if there are none, or too many to send. It is always safe to promise less.
    fn refinements(refinements: &Refinements) -> Option<Vec<u8>> {
        let Refinements { not_null, prefix, min, max, min_length, max_length } = refinements;
        // The first byte becomes the header of a map, once its length is known.
        let (mut map, mut count) = (Self(ByteBuf::from_vec(vec![0])), 0);
        let mut entry = |key, write: &dyn Fn(&mut Self)| {
            count += 1;
            _ = encode::write_pfix(&mut map.0, key);
            write(&mut map);
        };
        if *not_null {
            entry(IS_NULL, &|map| _ = encode::write_bool(&mut map.0, false));
        }
        if !prefix.is_empty() {
            entry(PREFIX, &|map| _ = encode::write_str(&mut map.0, prefix));
        }
        for (key, bound) in [(MIN, min), (MAX, max)] {
            let Some(Bound { value, inclusive }) = bound else { continue };
            entry(key, &|map| {
                _ = encode::write_array_len(&mut map.0, 2);
                map.number(value);
                _ = encode::write_bool(&mut map.0, *inclusive);
            });
        }
        let min_length = Some(*min_length).filter(|&length| length > 0);
        for (key, length) in [(MIN_LENGTH, min_length), (MAX_LENGTH, *max_length)] {
            let Some(length) = length else { continue };
            entry(key, &|map| _ = encode::write_uint(&mut map.0, length as u64));
        }
        let mut payload = map.0.into_vec();
        payload[0] = rmp::Marker::FixMap(count).to_u8();
        (count > 0 && payload.len() <= MAX_REFINEMENT_BYTES).then_some(payload)
    }
}

fn mismatch(ty: &Type) -> PathError {
    PathError::new(format!("is not the {ty} that the schema asks for"))
}
