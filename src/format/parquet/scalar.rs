//! Parquet's values as the text that rules see, and back.

use std::fmt::Write;

use arrow_buffer::i256;
use jiff::civil::{Date, DateTime, Time, date};
use jiff::{SignedDuration, Span};
use parquet::basic::{ConvertedType as Converted, LogicalType, TimeUnit, Type as Physical};
use parquet::data_type::{ByteArray, Int96};
use parquet::schema::types::Type as Field;

use super::column::Values;
use crate::base::value::{Type, Value};

const EPOCH: Date = date(1970, 1, 1);
const JULIAN_DAY_OF_EPOCH: i128 = 2_440_588;
const NANOS_PER_DAY: i128 = 86_400_000_000_000;

/// What the values of a column mean.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    /// Text, or bytes that may be text.
    Bytes,
    /// Bytes in a structure that we cannot look into.
    Opaque,
    Boolean,
    Integer {
        bits: u8,
        is_signed: bool,
    },
    Float,
    HalfFloat,
    Decimal {
        precision: i32,
        scale: i32,
    },
    Date,
    /// With the nanoseconds in a unit.
    Time(i128),
    Timestamp {
        unit: i128,
        is_utc: bool,
    },
    Uuid,
    Interval,
}

impl Scalar {
    pub fn of(field: &Field) -> Self {
        let info = field.get_basic_info();
        let nanos = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => 1_000_000,
            TimeUnit::MICROS => 1_000,
            TimeUnit::NANOS => 1,
        };
        let integer = |bits, is_signed| Self::Integer { bits, is_signed };
        match (info.logical_type_ref(), info.converted_type(), field.get_physical_type()) {
            (Some(LogicalType::Timestamp(time)), ..) => {
                Self::Timestamp { unit: nanos(&time.unit), is_utc: time.is_adjusted_to_u_t_c }
            }
            (Some(LogicalType::Time(time)), ..) => Self::Time(nanos(&time.unit)),
            (Some(LogicalType::Integer(int)), ..) => integer(int.bit_width as u8, int.is_signed),
            (Some(LogicalType::Uuid), ..) => Self::Uuid,
            (Some(LogicalType::Float16), ..) => Self::HalfFloat,
            (Some(LogicalType::Decimal(_)), ..) | (_, Converted::DECIMAL, _) => {
                Self::Decimal { precision: field.get_precision(), scale: field.get_scale() }
            }
            (Some(LogicalType::Date), ..) | (_, Converted::DATE, _) => Self::Date,
            (Some(LogicalType::Bson | LogicalType::Geometry(_) | LogicalType::Geography(_)), ..)
            | (_, Converted::BSON, _) => Self::Opaque,
            (_, Converted::TIMESTAMP_MILLIS, _) => Self::Timestamp { unit: 1_000_000, is_utc: true },
            (_, Converted::TIMESTAMP_MICROS, _) => Self::Timestamp { unit: 1_000, is_utc: true },
            (_, Converted::TIME_MILLIS, _) => Self::Time(1_000_000),
            (_, Converted::TIME_MICROS, _) => Self::Time(1_000),
            (_, Converted::INTERVAL, _) => Self::Interval,
            (_, Converted::INT_8, _) => integer(8, true),
            (_, Converted::INT_16, _) => integer(16, true),
            (_, Converted::UINT_8, _) => integer(8, false),
            (_, Converted::UINT_16, _) => integer(16, false),
            (_, Converted::UINT_32, _) => integer(32, false),
            (_, Converted::UINT_64, _) => integer(64, false),
            (.., Physical::BOOLEAN) => Self::Boolean,
            (.., Physical::INT32) => integer(32, true),
            (.., Physical::INT64) => integer(64, true),
            (.., Physical::INT96) => Self::Timestamp { unit: 1, is_utc: false },
            (.., Physical::FLOAT | Physical::DOUBLE) => Self::Float,
            (.., Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY) => Self::Bytes,
        }
    }

    /// The value as text, or its bytes if they are no text.
    #[inline]
    pub fn read<'a>(self, values: &'a Values, index: usize, scratch: &'a mut String) -> Result<Value<'a>, &'a [u8]> {
        match (self, values.bytes(index)) {
            (Self::Bytes, Some(bytes)) if is_utf16(bytes) => Err(bytes),
            (Self::Bytes, Some(bytes)) => simdutf8::basic::from_utf8(bytes).map(Value::text).map_err(|_| bytes),
            (Self::Opaque, Some(bytes)) => Err(bytes),
            (_, bytes) => {
                scratch.clear();
                let of_type = self.write(values, index, scratch).ok_or(bytes.unwrap_or_default())?;
                Ok(Value { text: scratch, of_type })
            }
        }
    }

    fn write(self, values: &Values, index: usize, out: &mut String) -> Option<Type> {
        let (integer, bytes) = (values.integer(index), values.bytes(index));
        match (self, values) {
            (_, Values::Boolean(all)) => return write!(out, "{}", all[index]).ok().map(|()| Type::Boolean),
            (_, Values::Float(all)) => write!(out, "{:?}", all[index]),
            (_, Values::Double(all)) => write!(out, "{:?}", all[index]),
            (_, Values::Int96(all)) => {
                let &[low, high, day] = all[index].data() else { return None };
                let nanos = (i128::from(day as i32) - JULIAN_DAY_OF_EPOCH) * NANOS_PER_DAY
                    + i128::from((u64::from(high) << 32 | u64::from(low)) as i64);
                return push_timestamp(nanos, false, out);
            }
            (Self::Timestamp { unit, is_utc }, _) => return push_timestamp(integer? * unit, is_utc, out),
            (Self::Date, _) => return push_date(integer?, out),
            (Self::Time(unit), _) => return write!(out, "{}", time_of(integer? * unit)).ok().map(|()| Type::Time),
            (Self::Integer { bits, is_signed: false }, _) => {
                write!(out, "{}", integer?.rem_euclid(1 << bits.clamp(32, 64)) as u64)
            }
            (Self::Decimal { scale, .. }, _) => {
                push_decimal(integer.map(i256::from_i128).or_else(|| signed(bytes?))?, scale, out)
            }
            (Self::HalfFloat, _) => write!(
                out,
                "{:?}",
                <arrow_array::types::Float16Type as arrow_array::ArrowPrimitiveType>::Native::from_le_bytes(
                    bytes?.try_into().ok()?
                )
                .to_f32()
            ),
            (Self::Uuid, _) => {
                crate::base::key::push_hex(bytes.filter(|bytes| bytes.len() == 16)?, out);
                [8, 13, 18, 23].into_iter().for_each(|at| out.insert(at, '-'));
                return Some(Type::Text);
            }
            (Self::Interval, _) => {
                let [months, days, millis] =
                    <[[u8; 4]; 3]>::try_from(bytes?.as_chunks().0).ok()?.map(u32::from_le_bytes);
                return write!(out, "P{months}M{days}DT{}.{:03}S", millis / 1000, millis % 1000)
                    .ok()
                    .map(|()| Type::Time);
            }
            _ => write!(out, "{}", integer? as i64),
        }
        .ok()?;
        Some(Type::Number)
    }

    /// Appends a value of this type, if the text is one. `width` is that of fixed-length bytes.
    pub fn push(self, text: &str, values: &mut Values, width: usize) -> Option<()> {
        let nanos = || {
            let time: DateTime = text.trim_end_matches('Z').parse().ok()?;
            Some(time.duration_since(EPOCH.at(0, 0, 0, 0)).as_nanos())
        };
        let integer = match self {
            Self::Integer { bits, is_signed } => {
                let lowest = if is_signed { -(1 << (bits - 1)) } else { 0 };
                text.parse().ok().filter(|number| (lowest..lowest + (1i128 << bits)).contains(number))
            }
            Self::Decimal { precision, scale } => decimal_units(text, scale as usize)
                .filter(|units| 10u128.checked_pow(precision as u32).is_none_or(|limit| units.unsigned_abs() < limit)),
            Self::Date => nanos().map(|nanos| nanos / NANOS_PER_DAY),
            Self::Timestamp { unit, .. } => nanos()
                .map(|nanos| nanos / unit)
                .filter(|&units| matches!(values, Values::Int96(_)) || i64::try_from(units).is_ok()),
            _ => None,
        };
        let bytes = |width: usize| match self {
            Self::Bytes => Some(text.as_bytes().to_vec()),
            _ => Some(i256::from_i128(integer?).to_be_bytes()[32usize.checked_sub(width)?..].to_vec()),
        };
        match values {
            Values::Boolean(all) => all.push(text.parse().ok()?),
            Values::Float(all) => all.push(text.parse().ok()?),
            Values::Double(all) => all.push(text.parse().ok()?),
            Values::Int32(all) => all.push(integer? as i32),
            Values::Int64(all) => all.push(integer? as i64),
            Values::Int96(all) => {
                let (day, nanos) =
                    (integer?.div_euclid(NANOS_PER_DAY) + JULIAN_DAY_OF_EPOCH, integer?.rem_euclid(NANOS_PER_DAY));
                all.push(Int96::from(vec![nanos as u32, (nanos >> 32) as u32, day as u32]));
            }
            Values::Bytes(all) => all.push(bytes(16)?.into()),
            Values::Fixed(all) => all.push(ByteArray::from(bytes(width).filter(|bytes| bytes.len() == width)?).into()),
        }
        Some(())
    }
}

/// Its NULs are valid UTF-8, but would hide all that it says.
#[inline]
fn is_utf16(bytes: &[u8]) -> bool {
    let alternates = |pair: &[u8; 2]| pair.contains(&0) && pair.iter().any(|byte| (b' '..=b'~').contains(byte));
    bytes.len() >= 12 && bytes.as_chunks().0.iter().all(alternates)
}

fn signed(big_endian: &[u8]) -> Option<i256> {
    let mut bytes = [if *big_endian.first()? >= 0x80 { 0xff } else { 0 }; 32];
    bytes[32usize.checked_sub(big_endian.len())?..].copy_from_slice(big_endian);
    Some(i256::from_be_bytes(bytes))
}

fn push_decimal(units: i256, scale: i32, out: &mut String) -> std::fmt::Result {
    let (scale, digits) =
        (scale.clamp(0, 76) as usize, units.to_i128().map_or_else(|| units.to_string(), |units| units.to_string()));
    let (sign, digits) = digits.split_at(usize::from(digits.starts_with('-')));
    write!(out, "{sign}{digits:0>width$}", width = scale + 1)?;
    if scale > 0 {
        out.insert(out.len() - scale, '.');
    }
    Ok(())
}

/// Nothing if the number has more decimals than `scale`: it is never rounded.
pub fn decimal_units(text: &str, scale: usize) -> Option<i128> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let fraction = Some(fraction.trim_end_matches('0')).filter(|fraction| fraction.len() <= scale)?;
    format!("{whole}{fraction:0<scale$}").parse().ok()
}

fn time_of(nanos: i128) -> Time {
    Time::midnight().wrapping_add(SignedDuration::from_nanos(nanos.rem_euclid(NANOS_PER_DAY) as i64))
}

/// The calendar repeats every 400 years, which brings any year within the date library's range.
fn push_date(days: i128, out: &mut String) -> Option<Type> {
    const DAYS_PER_CYCLE: i128 = 146_097;
    let date = EPOCH.checked_add(Span::new().days(days.rem_euclid(DAYS_PER_CYCLE) as i64)).ok()?;
    let year = i128::from(date.year()) + 400 * days.div_euclid(DAYS_PER_CYCLE);
    if (0..=9999).contains(&year) { write!(out, "{year:04}") } else { write!(out, "{year:+07}") }.ok()?;
    write!(out, "-{:02}-{:02}", date.month(), date.day()).ok().map(|()| Type::Time)
}

fn push_timestamp(nanos: i128, is_utc: bool, out: &mut String) -> Option<Type> {
    push_date(nanos.div_euclid(NANOS_PER_DAY), out)?;
    write!(out, "T{}{}", time_of(nanos), if is_utc { "Z" } else { "" }).ok().map(|()| Type::Time)
}
