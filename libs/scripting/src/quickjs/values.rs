//! Between JavaScript's values and MessagePack.

use rmp::encode;
use rmpv::ValueRef;
use rquickjs::convert::Coerced;
use rquickjs::{Array, BigInt, Ctx, Exception, Object, Result, Type, TypedArray, Value};
use zonecast_protocol::pack;

use super::memory::copy_of;

const MAX_EXACT: u64 = (1 << 53) - 1;
/// Deeper than any declared type, and the end of a value that holds itself.
const MAX_DEPTH: usize = 48;
/// Well past the largest entity. A list that holds one list many times over is small only until it is encoded.
const MAX_BYTES: usize = 8 << 20;

/// Objects have no prototype, so that any text is safe as a key.
pub(super) fn decode<'js>(ctx: &Ctx<'js>, mut bytes: &[u8]) -> Result<Value<'js>> {
    let value = rmpv::decode::read_value_ref(&mut bytes);
    to_javascript(ctx, &value.map_err(|it| Exception::throw_internal(ctx, &it.to_string()))?)
}

fn to_javascript<'js>(ctx: &Ctx<'js>, value: &ValueRef<'_>) -> Result<Value<'js>> {
    let own = ctx.clone();
    Ok(match value {
        ValueRef::Nil | ValueRef::Ext(..) => Value::new_null(own),
        ValueRef::Boolean(flag) => Value::new_bool(own, *flag),
        ValueRef::Integer(number) => match (number.as_i64(), number.as_u64()) {
            (Some(it), _) if it.unsigned_abs() <= MAX_EXACT => Value::new_number(own, it as f64),
            (Some(it), _) => BigInt::from_i64(own, it)?.into_value(),
            (None, it) => BigInt::from_u64(own, it.unwrap_or_default())?.into_value(),
        },
        ValueRef::F32(number) => Value::new_number(own, f64::from(*number)),
        ValueRef::F64(number) => Value::new_number(own, *number),
        ValueRef::String(text) => {
            rquickjs::String::from_str(own, text.as_str().unwrap_or_default())?.into_value()
        }
        ValueRef::Binary(bytes) => TypedArray::<u8>::new_copy(own, bytes)?.into_value(),
        ValueRef::Array(items) => {
            let array = Array::new(own)?;
            for (index, item) in items.iter().enumerate() {
                array.set(index, to_javascript(ctx, item)?)?;
            }
            array.into_value()
        }
        ValueRef::Map(pairs) => {
            let object = Object::new_proto(own, None)?;
            for (key, value) in pairs {
                match key {
                    ValueRef::String(key) => {
                        object.set(key.as_str().unwrap_or_default(), to_javascript(ctx, value)?)?
                    }
                    key => object.set(key.to_string(), to_javascript(ctx, value)?)?,
                }
            }
            object.into_value()
        }
    })
}

/// Throws for a value that cannot be saved or sent.
pub(super) fn encode(value: &Value<'_>) -> Result<Vec<u8>> {
    let mut writer = Writer { out: Vec::with_capacity(64), path: Vec::new() };
    writer.put(value)?;
    Ok(writer.out)
}

struct Writer {
    out: Vec<u8>,
    /// The keys that lead to the value in hand. An item of a list has an empty one.
    path: Vec<String>,
}

impl Writer {
    fn put(&mut self, value: &Value<'_>) -> Result<()> {
        if self.path.len() > MAX_DEPTH || self.out.len() > MAX_BYTES {
            self.path.truncate(4);
            return self.refuse(value, "a value that holds itself, or one so large,");
        }
        match value.type_of() {
            Type::Undefined | Type::Null => self.out.push(pack::NIL),
            Type::Bool => pack::put(&mut self.out, &value.as_bool()),
            Type::Int | Type::Float => match value.as_number().unwrap_or_default() {
                number if !number.is_finite() => return self.refuse(value, &number.to_string()),
                number if number.fract() == 0.0 && number.abs() <= MAX_EXACT as f64 => {
                    _ = encode::write_sint(&mut self.out, number as i64);
                }
                number => _ = encode::write_f64(&mut self.out, number),
            },
            Type::BigInt => {
                let Coerced(digits) = value.get::<Coerced<String>>()?;
                match (digits.parse(), digits.parse()) {
                    (Ok(number), _) => _ = encode::write_uint(&mut self.out, number),
                    (_, Ok(number)) => _ = encode::write_sint(&mut self.out, number),
                    _ => return self.refuse(value, "a BigInt of over 64 bits"),
                }
            }
            // Cutting text can leave half of an emoji.
            Type::String => {
                let text = value.as_string().expect("it is one").to_string_lossy()?;
                _ = encode::write_str(&mut self.out, &text);
            }
            Type::Array => {
                let array = value.as_array().expect("it is one");
                let length: u32 = array.as_object().get("length")?;
                pack::put_array(&mut self.out, length as usize);
                self.path.push(String::new());
                (0..length).try_for_each(|index| self.put(&array.as_object().get(index)?))?;
                self.path.pop();
            }
            Type::Object => self.put_object(value.as_object().expect("it is one"))?,
            other => return self.refuse(value, &format!("a {other}")),
        }
        Ok(())
    }

    fn put_object(&mut self, object: &Object<'_>) -> Result<()> {
        let is_plain = object.get_prototype().is_none_or(|it| it.get_prototype().is_none());
        if !is_plain {
            let Some(bytes) = object.as_typed_array::<u8>() else {
                let class =
                    object.get::<_, Object>("constructor")?.get::<_, Coerced<String>>("name")?;
                return self.refuse(object, &format!("a {}, unlike a plain object,", class.0));
            };
            let (start, all) =
                (object.get::<_, usize>("byteOffset")?, copy_of(&bytes.arraybuffer()?));
            let own = all.get(start..).and_then(|rest| rest.get(..bytes.len()));
            pack::put_bin(&mut self.out, own.unwrap_or_default());
            return Ok(());
        }
        let pairs: Vec<(String, Value)> = object.props().collect::<Result<_>>()?;
        pack::put_map(&mut self.out, pairs.len());
        for (key, value) in pairs {
            _ = encode::write_str(&mut self.out, &key);
            self.path.push(key);
            self.put(&value)?;
            self.path.pop();
        }
        Ok(())
    }

    fn refuse(&self, value: &Value<'_>, what: &str) -> Result<()> {
        let keys = Vec::from_iter(self.path.iter().map(String::as_str).filter(|it| !it.is_empty()));
        let place = if keys.is_empty() { String::new() } else { format!("`{}`: ", keys.join(".")) };
        Err(Exception::throw_type(value.ctx(), &format!("{place}{what} cannot be saved or sent")))
    }
}
