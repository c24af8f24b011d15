//! Template functions such as `addf` and `mulf`. They work on the decimal spelling of floats, so
//! that `addf 0.1 0.2` is 0.3.

use num_bigint::{BigInt, Sign};
use secateur_gotemplate::Param::Any;
use secateur_gotemplate::{Call, Failure, Function, Value, format};

use super::Outcome;
use super::cast::to_float;

const QUOTIENT_PLACES: i64 = 16;

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("add1f", &[Any], |call| {
        fold(call, &[call.arg(0).clone(), Value::Int(1)], add)
    }),
    Function::variadic("addf", &[], Any, |call| fold(call, call.args(), add)),
    Function::variadic("subf", &[Any], Any, |call| {
        fold(call, call.args(), |left, right| {
            add(
                left,
                Decimal {
                    digits: -right.digits,
                    ..right
                },
            )
        })
    }),
    Function::variadic("mulf", &[Any], Any, |call| {
        fold(call, call.args(), |left, right| {
            Ok(Decimal {
                digits: left.digits * right.digits,
                exponent: left.exponent + right.exponent,
            })
        })
    }),
    Function::variadic("divf", &[Any], Any, |call| fold(call, call.args(), divide)),
];

/// `digits` times ten to the `exponent`.
struct Decimal {
    digits: BigInt,
    exponent: i64,
}

impl Decimal {
    fn of(value: &Value) -> Result<Self, Failure> {
        let number = to_float(value);
        let text = format::float(number, 'e', None);
        let (mantissa, exponent) = text
            .split_once('e')
            .ok_or_else(|| Failure::new(format!("{number} is not a decimal number")))?;
        let places = mantissa
            .split_once('.')
            .map_or(0, |(_, fraction)| fraction.len());
        Ok(Self {
            digits: mantissa.replace('.', "").parse().map_err(Failure::new)?,
            exponent: exponent.parse::<i64>().map_err(Failure::new)? - places as i64,
        })
    }

    /// The digits that give the same number with this exponent, which must not be above its own.
    fn digits_at(&self, exponent: i64) -> BigInt {
        &self.digits * BigInt::from(10).pow((self.exponent - exponent) as u32)
    }
}

fn fold(
    call: &Call,
    operands: &[Value],
    operation: fn(Decimal, Decimal) -> Result<Decimal, Failure>,
) -> Outcome {
    let mut result = Decimal::of(operands.first().unwrap_or(&Value::Nil))?;
    for operand in operands.iter().skip(1) {
        let words = (result.digits.bits() / 64 + result.exponent.unsigned_abs() / 16) as usize;
        call.budget().step(16 + words.saturating_mul(words) / 16)?;
        result = operation(result, Decimal::of(operand)?)?;
    }
    let text = format!("{}e{}", result.digits, result.exponent);
    Ok(Value::Float(text.parse().map_err(Failure::new)?))
}

fn add(left: Decimal, right: Decimal) -> Result<Decimal, Failure> {
    let exponent = left.exponent.min(right.exponent);
    Ok(Decimal {
        digits: left.digits_at(exponent) + right.digits_at(exponent),
        exponent,
    })
}

/// Divides to 16 decimal places, as Sprig's decimal library does. Halves round away from zero.
fn divide(left: Decimal, right: Decimal) -> Result<Decimal, Failure> {
    if right.digits.sign() == Sign::NoSign {
        return Err(Failure::new("decimal division by 0"));
    }
    let exponent = left.exponent.min(right.exponent);
    let (dividend, divisor) = (
        left.digits_at(exponent - QUOTIENT_PLACES),
        right.digits_at(exponent),
    );
    let magnitude =
        (dividend.magnitude() * 2u8 + divisor.magnitude()) / (divisor.magnitude() * 2u8);
    Ok(Decimal {
        digits: BigInt::from_biguint(dividend.sign() * divisor.sign(), magnitude),
        exponent: -QUOTIENT_PLACES,
    })
}
