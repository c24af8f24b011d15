//! Encodes and decodes the few DER and PEM structures that keys and certificates are made of.
//!
//! Each encoder returns finished bytes, so `key` and `certificate` build a structure by nesting
//! calls.

use num_bigint::BigUint;
use yasna::models::{ObjectIdentifier, TaggedDerValue};
use yasna::{Tag, construct_der};

pub(super) const NULL: &[u8] = &[5, 0];

pub(super) fn sequence(parts: &[&[u8]]) -> Vec<u8> {
    construct_der(|writer| {
        writer.write_sequence(|items| parts.iter().for_each(|part| items.next().write_der(part)))
    })
}

pub(super) fn integer(number: &BigUint) -> Vec<u8> {
    construct_der(|writer| writer.write_biguint(number))
}

pub(super) fn integers(numbers: &[&BigUint]) -> Vec<u8> {
    sequence(&[&numbers
        .iter()
        .flat_map(|number| integer(number))
        .collect::<Vec<_>>()])
}

pub(super) fn oid(components: &[u64]) -> Vec<u8> {
    construct_der(|writer| writer.write_oid(&ObjectIdentifier::from_slice(components)))
}

pub(super) fn octets(bytes: &[u8]) -> Vec<u8> {
    construct_der(|writer| writer.write_bytes(bytes))
}

pub(super) fn bits(bytes: &[u8]) -> Vec<u8> {
    construct_der(|writer| writer.write_bitvec_bytes(bytes, 8 * bytes.len()))
}

pub(super) fn primitive(tag: Tag, content: &[u8]) -> Vec<u8> {
    construct_der(|writer| {
        writer.write_tagged_der(&TaggedDerValue::from_tag_and_bytes(tag, content.to_vec()))
    })
}

pub(super) fn explicit(number: u64, inner: &[u8]) -> Vec<u8> {
    construct_der(|writer| {
        writer.write_tagged(Tag::context(number), |writer| writer.write_der(inner))
    })
}

/// The items of a sequence, each still encoded.
pub(super) fn items(sequence: &[u8]) -> Option<Vec<Vec<u8>>> {
    yasna::parse_der(sequence, |reader| {
        reader.collect_sequence_of(|item| item.read_der())
    })
    .ok()
}

/// The content of an encoded value, without its tag and length. `None` if it has another tag.
pub(super) fn content(encoded: &[u8], tag: Tag) -> Option<Vec<u8>> {
    let value = yasna::parse_der(encoded, |reader| reader.read_tagged_der()).ok()?;
    (value.tag() == tag).then(|| value.value().to_vec())
}

pub(super) fn to_pem(label: &str, encoded: &[u8]) -> String {
    let style = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
    pem::encode_config(&pem::Pem::new(label, encoded), style)
}
