//! Files as people save them. What YAML means is in `tests/cases/yaml.txt`.

use secateur_renderer::yaml::documents;
use serde_json::json;

use crate::fixture::refusal;

#[test]
fn every_encoding_gives_the_same_documents() {
    let clean = "a: é\ntext: |\n  one\n  two\n---\nb: [1]\n";
    let utf16 = |unit: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{clean}")
            .encode_utf16()
            .flat_map(unit)
            .collect()
    };
    for (case, bytes) in [
        ("clean", Vec::from(clean)),
        ("BOM", format!("\u{feff}{clean}").into()),
        ("CRLF", clean.replace('\n', "\r\n").into()),
        ("UTF-16LE", utf16(u16::to_le_bytes)),
        ("UTF-16BE", utf16(u16::to_be_bytes)),
        ("no final newline", clean.trim_end().into()),
        (
            "empty documents",
            format!("# c\n---\n---\n{clean}...\n---\n# c").into(),
        ),
        (
            "JSON",
            "{\n\t\"a\": \"\\u00e9\",\n\t\"text\":\"one\\ntwo\\n\"\n}\n---\n{\"b\":[1]}".into(),
        ),
        ("merge", clean.replace("a: é", "<<: &x {a: é}").into()),
    ] {
        let expected = [json!({"a": "é", "text": "one\ntwo\n"}), json!({"b": [1]})];
        assert_eq!(documents("f", &bytes).unwrap(), expected, "{case}");
    }
}

#[test]
fn fault_names_its_place_and_cause() {
    for (text, place, cause) in [
        (&b"a:\n\tb: 1"[..], "f:2:1", "a tab"),
        (b"a: 1\nb: \xff", "f:2:4", "not UTF-8"),
        (b"\xff\xfea", "f:1:1", "UTF-16"),
        (b"a: b: c", "f:1:5", "quote a value"),
        (b"a: 'b\n", "f:1:4", "never closed"),
        (b"a: *b", "f:1:6", "no anchor"),
        (b"  a: 1\nb: 2", "f:2:1", "outside the document"),
    ] {
        let error = refusal(documents("f", text));
        assert!(error.starts_with(place) && error.contains(cause), "{error}");
    }
}
