//! Finds the keys of a Secret whose values change.

use secateur_inventory::{GroupKind, kinds};
use secateur_release::diff::Difference;

use super::{listed, quoted};

/// A key that is added or removed is no rotation: nothing holds an outdated copy of it.
pub(crate) fn of_update(kind: &GroupKind, differences: &[Difference]) -> Option<String> {
    let is_rotated = |it: &&Difference| {
        let had_value = it.before.as_ref().is_some_and(|value| value != "");
        kind.pair() == kinds::SECRET
            && it.path.starts_with("data")
            && had_value
            && it.after.is_some()
    };
    let keys = listed(
        differences
            .iter()
            .filter(is_rotated)
            .map(|it| quoted(&it.key)),
    )?;
    Some(format!(
        "changes the value of {keys}; whatever has the old one must be given the new"
    ))
}

#[cfg(test)]
mod tests {
    use secateur_release::diff;

    use super::super::yaml;
    use super::*;

    #[test]
    fn only_an_existing_value_of_a_secret_rotates() {
        for (kind, before, after, expected) in [
            (
                "Secret",
                "data: {a.b: eA==, c: eA==}",
                "data: {a.b: eQ==, c: eA==}",
                Some("`a.b`;"),
            ),
            (
                "Secret",
                "data: {a: eA==}",
                "data: {a: eA==, b: eQ==}",
                None,
            ),
            (
                "Secret",
                "data: {a: eA==, b: eQ==}",
                "data: {a: eA==}",
                None,
            ),
            ("Secret", "data: {a: ''}", "data: {a: eA==}", None),
            (
                "Secret",
                "metadata: {labels: {v: a}}",
                "metadata: {labels: {v: b}}",
                None,
            ),
            ("ConfigMap", "data: {a: x}", "data: {a: z}", None),
        ] {
            let found = of_update(
                &GroupKind::of("v1", kind),
                &diff::between(&yaml(before), &yaml(after)),
            );
            let keys = found.as_deref().and_then(|it| it.split(' ').nth(4));
            assert_eq!(keys, expected, "{after}");
        }
    }
}
