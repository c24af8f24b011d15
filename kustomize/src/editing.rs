//! Lays further fields over a kustomization, as Flux and `kustomize edit` do.

use secateur_crds::Values;
use serde_json::Value;

/// Texts replace, maps merge and lists grow. An image or a count of replicas changes the entry that
/// has its name, if there is one.
pub fn lay_over(own: &mut Values, over: Values) {
    for (field, value) in over {
        match (field.as_str(), own.get_mut(&field), value) {
            ("images" | "replicas", Some(Value::Array(entries)), Value::Array(more)) => {
                more.into_iter().for_each(|it| set_by_name(entries, it));
            }
            ("buildMetadata", Some(below), value) => *below = value,
            (_, Some(Value::Array(items)), Value::Array(more)) => items.extend(more),
            (_, Some(Value::Object(pairs)), Value::Object(more)) => pairs.extend(more),
            (.., value) => _ = own.insert(field, value),
        }
    }
}

fn set_by_name(entries: &mut Vec<Value>, new: Value) {
    let same = entries.iter_mut().find(|it| it["name"] == new["name"]);
    match (same, new) {
        (Some(Value::Object(entry)), Value::Object(mut fields)) => {
            fields.retain(|_, it| !it.is_null() && it != "");
            // A digest that stayed beside a new tag would decide what is pulled.
            if fields.contains_key("newTag") || fields.contains_key("digest") {
                entry.retain(|key, _| key != "newTag" && key != "digest");
            }
            entry.extend(fields);
        }
        (_, new) => entries.push(new),
    }
}

/// One line that YAML reads back as this value.
pub fn as_yaml(value: &Value) -> String {
    let json = value.to_string();
    // JSON leaves these as they are, and YAML would refuse them or take them for breaks.
    let needs_escape = |letter: char| {
        matches!(
            letter,
            '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
    };
    if !json.contains(needs_escape) {
        return json;
    }
    let mut text = String::new();
    for letter in json.chars() {
        if needs_escape(letter) {
            text += &format!("\\u{:04x}", u32::from(letter));
        } else {
            text.push(letter);
        }
    }
    text
}
