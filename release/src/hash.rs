//! Computes the hash that each applied object carries in an annotation.
//!
//! The applier compares it with the live object's to tell whether the manifest has changed. Since
//! it is stored on clusters, a change to how it is computed would rewrite every object.

use secateur_inventory::hex;
use serde_json::Value;
use sha2::{Digest, Sha256};

/// The SHA-256 of a manifest as JSON with sorted keys, in hexadecimal.
///
/// `yielded` are the paths of fields that are left to other writers, such as an autoscaler. They
/// are hashed too, so that starting or ceasing to yield a field counts as a change.
pub fn hash(body: &Value, yielded: &[String]) -> String {
    let mut text = Vec::with_capacity(1024);
    write_sorted(&mut text, body);
    text.extend(
        yielded
            .iter()
            .flat_map(|path| ["\n", path])
            .flat_map(str::bytes),
    );
    hex(&Sha256::digest(text))
}

fn write_sorted(text: &mut Vec<u8>, value: &Value) {
    match value {
        Value::Object(map) => {
            let mut fields: Vec<_> = map.iter().collect();
            fields.sort_unstable_by_key(|(key, _)| *key);
            text.push(b'{');
            for (index, (key, field)) in fields.into_iter().enumerate() {
                text.extend((index > 0).then_some(b','));
                write_json(text, key);
                text.push(b':');
                write_sorted(text, field);
            }
            text.push(b'}');
        }
        Value::Array(items) => {
            text.push(b'[');
            for (index, item) in items.iter().enumerate() {
                text.extend((index > 0).then_some(b','));
                write_sorted(text, item);
            }
            text.push(b']');
        }
        scalar => write_json(text, scalar),
    }
}

fn write_json(text: &mut Vec<u8>, scalar: &impl serde::Serialize) {
    // Writing to a `Vec` cannot fail, and neither can serialising a scalar.
    let _ = serde_json::to_writer(text, scalar);
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The hash is stored on objects: a new one would rewrite every object of every install.
    #[test]
    fn the_hash_is_the_sha256_of_compact_json_with_sorted_keys() {
        let body = serde_json::from_str(r#"{"b": [1, "x\n"], "a": {"d": null, "c": true}}"#);
        let expected = Sha256::digest(r#"{"a":{"c":true,"d":null},"b":[1,"x\n"]}"#);
        assert_eq!(hash(&body.expect("JSON"), &[]), hex(&expected));
    }
}
