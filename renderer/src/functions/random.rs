//! Template functions such as `randAlphaNum`. Their results depend only on the render's seed and on
//! where they are called, so a generated password survives the next render.

use data_encoding::{BASE64, HEXLOWER};
use secateur_gotemplate::Param::{Int, String as Text};
use secateur_gotemplate::{Call, Failure, Function, Value};

use super::entropy::Entropy;
use super::{Outcome, count};
use crate::runes;

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("randAlphaNum", &[Int], |call| {
        string(call, u8::is_ascii_alphanumeric)
    }),
    Function::new("randAlpha", &[Int], |call| {
        string(call, u8::is_ascii_alphabetic)
    }),
    Function::new("randNumeric", &[Int], |call| {
        string(call, u8::is_ascii_digit)
    }),
    Function::new("randAscii", &[Int], |call| {
        string(call, |byte| matches!(byte, b' '..=b'~'))
    }),
    Function::new("randBytes", &[Int], |call| {
        let length = count(call.int(0))?;
        call.budget().step(length)?;
        call.budget().fits(length.saturating_mul(4))?;
        Ok(BASE64.encode(&Entropy::draw(call)?.bytes(length)).into())
    }),
    Function::new("randInt", &[Int, Int], |call| {
        match call.int(1).checked_sub(call.int(0)) {
            Some(span @ 1..) => Ok(Value::Int(
                call.int(0) + Entropy::draw(call)?.below(span as u64) as i64,
            )),
            _ => Err(Failure::new(
                "the upper bound must be greater than the lower",
            )),
        }
    }),
    Function::new("uuidv4", &[], uuid),
    Function::new("shuffle", &[Text], shuffle),
];

fn string(call: &Call, allows: fn(&u8) -> bool) -> Outcome {
    let length = count(call.int(0)).unwrap_or(0);
    call.budget().step(length.saturating_mul(4))?;
    call.budget().fits(length)?;
    let mut entropy = Entropy::draw(call)?;
    Ok(std::iter::repeat_with(|| entropy.byte() & 0x7f)
        .filter(allows)
        .take(length)
        .collect::<Vec<_>>()
        .into())
}

fn uuid(call: &Call) -> Outcome {
    let mut bytes: [u8; 16] = Entropy::draw(call)?.array();
    // These bits say that the UUID is of version 4, in the standard variant.
    bytes[6] = bytes[6] & 0x0f | 0x40;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    Ok([0..4, 4..6, 6..8, 8..10, 10..16]
        .map(|group| HEXLOWER.encode(&bytes[group]))
        .join("-")
        .into())
}

fn shuffle(call: &Call) -> Outcome {
    call.budget().step(call.bytes(0).len() * 8)?;
    let mut entropy = Entropy::draw(call)?;
    let mut text: Vec<_> = runes::runes(call.bytes(0)).collect();
    for last in (1..text.len()).rev() {
        text.swap(last, entropy.below(last as u64 + 1) as usize);
    }
    Ok(String::from_iter(text).into())
}
