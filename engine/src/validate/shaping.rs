//! Checks the fields that choose a component's files and objects, and its keys.

use secateur_crds::{Component, Decryption, PatchTarget};
use secateur_kustomize::patches::Selection;

use super::{FieldError, label, names};
use crate::glob::Glob;

pub(super) fn check(at: &str, component: &Component) -> Result<(), FieldError> {
    omit(at, &component.omit)?;
    decryption(at, component.decryption.as_ref())?;
    if component.source.is_some() && !component.copy.is_empty() {
        let (problem, advice) = (
            "`copy` and `source` both say where its files are",
            "move the source into each rule",
        );
        return Err(FieldError::new(&format!("{at}.copy"), problem, advice));
    }
    for (index, rule) in component.copy.iter().enumerate() {
        let check = |it| super::sources::source(&format!("{at}.copy.{index}.source"), it);
        rule.source.iter().try_for_each(check)?;
    }
    let files = component.files.iter();
    for pattern in files.flat_map(|it| it.include.iter().chain(&it.exclude)) {
        if Glob::new(pattern).is_err() {
            let problem = format!("`{pattern}` is not a glob");
            let advice = "close each `[` and `{`, or put a `\\` before it";
            return Err(FieldError::new(&format!("{at}.files"), problem, advice));
        }
    }
    Ok(())
}

pub(super) fn omit(at: &str, targets: &[PatchTarget]) -> Result<(), FieldError> {
    let path = format!("{at}.omit");
    if targets.contains(&PatchTarget::default()) {
        let problem = "an empty entry would leave out every object";
        return Err(FieldError::new(&path, problem, "give it a group or a kind"));
    }
    let invalid = |error: secateur_kustomize::Error| {
        FieldError::new(&path, error.to_string(), "write it as a patch's target")
    };
    Selection::new(targets).map(drop).map_err(invalid)
}

pub(super) fn decryption(at: &str, decryption: Option<&Decryption>) -> Result<(), FieldError> {
    let Some(decryption) = decryption else {
        return Ok(());
    };
    if let Some(namespace) = &decryption.namespace {
        label(
            &format!("{at}.decryption.namespace"),
            "namespace",
            namespace,
        )?;
    }
    let path = format!("{at}.decryption.secretRef.name");
    names::of_input(&path, "Secret", &decryption.secret_ref.name)
}
