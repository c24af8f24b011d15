//! Kubernetes' rules for names, so that a bad one is refused before the API server would refuse it
//! in the middle of a release. Also the "did you mean" of our errors.

use super::FieldError;

/// Checks the name of a ConfigMap or Secret that an Engine reads.
pub(crate) fn of_input(path: &str, kind: &str, name: &str) -> Result<(), FieldError> {
    if is_subdomain(name) {
        return Ok(());
    }
    let problem = format!("`{name}` cannot be the name of a {kind}");
    let advice = "give the name alone; it is read from targetNamespace";
    Err(FieldError::new(path, problem, advice))
}

pub(crate) fn is_label(name: &str) -> bool {
    name.len() <= 63 && is_dns_part(name)
}

pub(crate) fn is_subdomain(name: &str) -> bool {
    name.len() <= 253 && name.split('.').all(is_dns_part)
}

pub(crate) fn is_label_value(text: &str) -> bool {
    let is_edge = |c: char| c.is_ascii_alphanumeric();
    text.len() <= 63
        && text.starts_with(is_edge)
        && text.ends_with(is_edge)
        && text.chars().all(|c| is_edge(c) || "-_.".contains(c))
}

pub(crate) fn is_label_key(key: &str) -> bool {
    match key.split_once('/') {
        Some((prefix, name)) => is_subdomain(prefix) && is_label_value(name),
        None => is_label_value(key),
    }
}

fn is_dns_part(part: &str) -> bool {
    let is_edge = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    part.starts_with(is_edge)
        && part.ends_with(is_edge)
        && part.chars().all(|c| is_edge(c) || c == '-')
}

/// Suggests the nearest of `known`, or lists them when none is near.
pub(crate) fn suggest<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    // The distance takes memory for each pair of letters, and no known name is this long.
    let wrong = wrong[..wrong.floor_char_boundary(256)].to_lowercase();
    let distance = |name: &str| strsim::damerau_levenshtein(&wrong, &name.to_lowercase());
    let nearest = known.iter().min_by_key(|name| distance(name));
    match nearest {
        Some(name) if distance(name) <= name.len().div_ceil(3) => format!("did you mean `{name}`?"),
        Some(_) => format!("expected one of: {}", known.join(", ")),
        None => "remove it".to_owned(),
    }
}
