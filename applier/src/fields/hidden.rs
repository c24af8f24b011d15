//! Remembers which fields of an object hold a secret value.
//!
//! A plan hides the values that the run has read from Secrets. Once a release stops reading one,
//! only the live object still has the value, and nothing would tell that it is secret. So a record
//! keeps the names of those fields. See rule 23 in docs/safety-rules.md.

use std::collections::{BTreeMap, BTreeSet};

use secateur_cluster::Finder;
use secateur_inventory::{ObjectId, kinds};
use secateur_release::diff::Difference;
use serde_json::Value;

/// The keys of the fields, by the key of the object.
pub(crate) type Hidden = BTreeMap<String, BTreeSet<String>>;

/// Stands for every field of every object.
const EVERYTHING: &str = "*";
/// All of a record's annotations together may have 256 KiB.
const MOST_BYTES: usize = 48 << 10;

/// For when it is not known, or too much to store, which fields are secret.
pub(crate) fn everything() -> Hidden {
    [(EVERYTHING.to_owned(), BTreeSet::new())].into()
}

/// The fields of these objects that hold a value which `finder` knows to be secret.
pub(crate) fn find<'a>(
    objects: impl Iterator<Item = (&'a ObjectId, &'a Value)>,
    finder: &Finder,
) -> Hidden {
    let mut hidden = Hidden::new();
    // A Secret's own values are hidden whatever they are.
    for (id, body) in objects.filter(|(id, _)| !finder.is_idle && id.kind.pair() != kinds::SECRET) {
        let mut keys = BTreeSet::new();
        each_scalar("", body, &mut |key, value| {
            if finder.finds(value) {
                keys.insert(key.to_owned());
            }
        });
        hidden.extend((!keys.is_empty()).then(|| (id.key(), keys)));
    }
    bounded(hidden)
}

/// The texts and numbers in these objects that `is_secret` picks, as text.
pub(crate) fn texts<'a>(
    objects: impl Iterator<Item = &'a Value>,
    is_secret: impl Fn(&Value) -> bool,
) -> BTreeSet<String> {
    let mut texts = BTreeSet::new();
    for object in objects {
        each_scalar("", object, &mut |_, value| {
            if is_secret(value) {
                texts.insert(
                    value
                        .as_str()
                        .map_or_else(|| value.to_string(), str::to_owned),
                );
            }
        });
    }
    texts
}

pub(crate) fn united(mut all: Hidden, more: &Hidden) -> Hidden {
    for (object, keys) in more {
        all.entry(object.clone()).or_default().extend(keys.clone());
    }
    bounded(all)
}

fn bounded(hidden: Hidden) -> Hidden {
    let texts = hidden
        .iter()
        .flat_map(|(object, keys)| keys.iter().chain([object]));
    if texts.map(String::len).sum::<usize>() > MOST_BYTES {
        everything()
    } else {
        hidden
    }
}

/// Whether what the object had before this change may be, or contain, a secret value.
pub(crate) fn covers(hidden: &Hidden, id: &ObjectId, change: &Difference) -> bool {
    let mut is_covered = hidden.contains_key(EVERYTHING);
    if let Some((keys, before)) = hidden.get(&id.key()).zip(change.before.as_ref()) {
        each_scalar(&change.key, before, &mut |key, _| {
            is_covered |= keys.contains(key)
        });
    }
    is_covered
}

/// Whether the scalars under this key, in the object of this [`ObjectId::key`], may be secret.
pub(crate) fn has_field(hidden: &Hidden, object: &str, key: &str) -> bool {
    hidden.contains_key(EVERYTHING) || hidden.get(object).is_some_and(|keys| keys.contains(key))
}

/// Visits each scalar with the key of the field or list that it is in. Unlike a path, that key
/// stays the same when items are renamed or reordered.
fn each_scalar(key: &str, value: &Value, visit: &mut impl FnMut(&str, &Value)) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| each_scalar(key, item, visit)),
        Value::Object(fields) => (fields.iter()).for_each(|(key, it)| each_scalar(key, it, visit)),
        scalar => visit(key, scalar),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use secateur_cluster::Redactor;
    use secateur_release::diff;

    #[test]
    fn rule_23_a_field_that_held_a_secret_is_covered_however_it_changes() {
        let id = kinds::kind(kinds::POD).object(Some("shop"), "web");
        let before =
            json!({"image": "web:1", "env": [{"name": "A", "value": "db://hunter2@host"}]});
        let redactor = Redactor::default();
        redactor.learn("hunter2");
        let hidden = find([(&id, &before)].into_iter(), &redactor.finder());
        for (after, expected) in [
            (json!({"image": "web:2", "env": before["env"]}), false),
            (
                json!({"image": "web:1", "env": [{"name": "A", "value": "none"}]}),
                true,
            ),
            (json!({"image": "web:1", "env": []}), true),
            (json!({"image": "web:1"}), true),
        ] {
            let changes = diff::between(&before, &after);
            assert_eq!(covers(&hidden, &id, &changes[0]), expected, "{after}");
        }
    }
}
