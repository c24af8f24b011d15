//! Checks a source, of an Engine or of a component, and every `verify`.

use secateur_crds::{ChartRef, Component, OciSource, Source, Verify};
use secateur_renderer::VersionRange;

use super::{FieldError, names};

pub(super) fn of_component(at: &str, component: &Component) -> Result<(), FieldError> {
    if let Some(own) = &component.source {
        source(&format!("{at}.source"), own)?;
    }
    let Some(ChartRef::Repository(chart)) = &component.chart else {
        return Ok(());
    };
    if chart.verify.is_some() && !chart.repository.starts_with("oci://") {
        let problem = "only a chart in a registry can be verified";
        let advice = "give an `oci://` repository, or remove `verify`";
        return Err(FieldError::new(
            &format!("{at}.chart.verify"),
            problem,
            advice,
        ));
    }
    verify(&format!("{at}.chart"), chart.verify.as_ref())
}

pub(super) fn source(at: &str, source: &Source) -> Result<(), FieldError> {
    let git = &source.git;
    if source.oci.is_some() == (*git != Default::default()) {
        let advice = "give one of `git` and `oci`, with a `url`";
        return Err(FieldError::new(
            at,
            "the source is not one repository",
            advice,
        ));
    }
    let (at, revisions, fields, semver) = match &source.oci {
        Some(oci) => {
            let at = format!("{at}.oci");
            artifact(&at, oci)?;
            let given = vec![&oci.tag, &oci.digest, &oci.semver];
            (at, given, "tag, digest and semver", &oci.semver)
        }
        None => {
            let given = vec![&git.branch, &git.tag, &git.commit, &git.semver];
            (
                format!("{at}.git"),
                given,
                "branch, tag, commit and semver",
                &git.semver,
            )
        }
    };
    if revisions.into_iter().flatten().count() > 1 {
        let advice = format!("give at most one of {fields}");
        return Err(FieldError::new(
            &at,
            "the source names several revisions",
            advice,
        ));
    }
    if let Some(Err(error)) = semver.as_deref().map(VersionRange::parse) {
        let advice = "use a range such as `^2.1`";
        return Err(FieldError::new(
            &format!("{at}.semver"),
            error.to_string(),
            advice,
        ));
    }
    verify(&at, source.verify())
}

fn artifact(at: &str, oci: &OciSource) -> Result<(), FieldError> {
    let place = oci
        .url
        .strip_prefix("oci://")
        .and_then(|it| it.split_once('/'));
    if place.is_none_or(|(_, path)| path.is_empty() || path.contains([':', '@'])) {
        let advice = "write `oci://HOST/PATH`, and put a tag in `tag` or a digest in `digest`";
        let problem = "this is not the URL of a repository in a registry";
        return Err(FieldError::new(&format!("{at}.url"), problem, advice));
    }
    let is_hex = |text: &str| text.len() == 64 && text.bytes().all(|it| it.is_ascii_hexdigit());
    let is_digest = |text: &String| text.strip_prefix("sha256:").is_some_and(is_hex);
    if !oci.digest.as_ref().is_none_or(is_digest) {
        let advice = "write `sha256:` and 64 hex digits";
        return Err(FieldError::new(
            &format!("{at}.digest"),
            "this is not a digest",
            advice,
        ));
    }
    Ok(())
}

fn verify(at: &str, verify: Option<&Verify>) -> Result<(), FieldError> {
    let path = format!("{at}.verify.secretRef.name");
    verify.map_or(Ok(()), |it| {
        names::of_input(&path, "Secret", &it.secret_ref.name)
    })
}
