//! Template functions for base 64, base 32 and checksums, such as `b64enc` and `sha256sum`.
//!
//! The decoders are written out here because a failed `b64dec` or `b32dec` returns Go's error
//! message as its result, and that text can end up in a manifest.

use data_encoding::{BASE32, BASE64, HEXLOWER};
use ring::digest;
use secateur_gotemplate::Param::String as Text;
use secateur_gotemplate::{Call, Function, Value};

use super::Outcome;

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("b64enc", &[Text], |call| {
        Ok(BASE64.encode(call.bytes(0)).into())
    }),
    Function::new("b32enc", &[Text], |call| {
        Ok(BASE32.encode(call.bytes(0)).into())
    }),
    Function::new("b64dec", &[Text], |call| {
        Ok(data_or_message(decode_base64(call.bytes(0))))
    }),
    Function::new("b32dec", &[Text], |call| {
        Ok(data_or_message(decode_base32(call.bytes(0))))
    }),
    Function::new("sha1sum", &[Text], |call| {
        checksum(call, &digest::SHA1_FOR_LEGACY_USE_ONLY)
    }),
    Function::new("sha256sum", &[Text], |call| checksum(call, &digest::SHA256)),
    Function::new("sha512sum", &[Text], |call| checksum(call, &digest::SHA512)),
    Function::new("adler32sum", &[Text], |call| {
        Ok(adler2::adler32_slice(call.bytes(0)).to_string().into())
    }),
];

/// Sprig returns this message in place of the data, so it has to name the same byte as Go does.
#[derive(Debug, thiserror::Error)]
#[error("illegal base{base} data at input byte {at}")]
pub(super) struct Corrupt {
    base: u8,
    at: usize,
}

fn data_or_message(decoded: Result<Vec<u8>, Corrupt>) -> Value {
    decoded.map_or_else(|error| error.to_string().into(), Value::from)
}

fn checksum(call: &Call, algorithm: &'static digest::Algorithm) -> Outcome {
    call.budget().step(call.bytes(0).len() / 8)?;
    Ok(HEXLOWER
        .encode(digest::digest(algorithm, call.bytes(0)).as_ref())
        .into())
}

fn is_line_break(byte: &u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

/// Packs digits of `width` bits into bytes, and drops the bits that are left over.
fn pack(digits: &[u8], width: u32) -> Vec<u8> {
    let (mut out, mut buffer, mut bits) = (Vec::with_capacity(digits.len()), 0u32, 0);
    for &digit in digits {
        (buffer, bits) = (buffer << width | u32::from(digit), bits + width);
        if bits >= 8 {
            bits -= 8;
            out.push((buffer >> bits) as u8);
        }
    }
    out
}

pub(super) fn decode_base64(text: &[u8]) -> Result<Vec<u8>, Corrupt> {
    let corrupt = |at| Err(Corrupt { base: 64, at });
    let mut symbols = text
        .iter()
        .enumerate()
        .filter(|(_, byte)| !is_line_break(byte));
    let mut digits = Vec::with_capacity(text.len());
    while let Some((at, &byte)) = symbols.next() {
        digits.push(match byte {
            b'A'..=b'Z' => byte - b'A',
            b'a'..=b'z' => byte - b'a' + 26,
            b'0'..=b'9' => byte - b'0' + 52,
            b'+' => 62,
            b'/' => 63,
            b'=' if digits.len() % 4 >= 2 => {
                if digits.len() % 4 == 2 {
                    match symbols.next() {
                        Some((_, b'=')) => {}
                        Some((at, _)) => return corrupt(at - 1),
                        None => return corrupt(text.len()),
                    }
                }
                return symbols
                    .next()
                    .map_or_else(|| Ok(pack(&digits, 6)), |(at, _)| corrupt(at));
            }
            _ => return corrupt(at),
        });
    }
    match digits.len() % 4 {
        0 => Ok(pack(&digits, 6)),
        unfinished => corrupt(text.len() - unfinished),
    }
}

/// Decodes base 32. Unlike for base 64, the position in Go's error does not count line breaks.
fn decode_base32(text: &[u8]) -> Result<Vec<u8>, Corrupt> {
    let corrupt = |at| Err(Corrupt { base: 32, at });
    let text: Vec<u8> = text
        .iter()
        .copied()
        .filter(|byte| !is_line_break(byte))
        .collect();
    let digit = |&byte: &u8| match byte {
        b'A'..=b'Z' => Some(byte - b'A'),
        b'2'..=b'7' => Some(byte - b'2' + 26),
        _ => None,
    };
    let digits: Vec<u8> = text.iter().map_while(digit).collect();
    let (end, unfinished) = (digits.len(), digits.len() % 8);
    match &text[end..] {
        [] if unfinished == 0 => Ok(pack(&digits, 5)),
        [] => corrupt(end - unfinished),
        [b'=', after @ ..] if unfinished >= 2 && after.len() < 8 => {
            match after.get(..7 - unfinished) {
                None => corrupt(text.len()),
                Some(padding) => match padding.iter().position(|&byte| byte != b'=') {
                    Some(offset) => corrupt(end + offset),
                    None if matches!(unfinished, 3 | 6) => corrupt(end),
                    None => Ok(pack(&digits, 5)),
                },
            }
        }
        _ => corrupt(end),
    }
}
