//! Checks one rule of `healthChecks`, so that a mistake is found before a release waits on it.

use secateur_crds::{HealthCheck, HealthTest};
use secateur_expressions::Expression;

use super::FieldError;

pub(super) fn check(at: &str, component: &str, check: &HealthCheck) -> Result<(), FieldError> {
    let subject = format!("a health check of component `{component}`");
    if !check.ready.iter().chain(&check.failed).all(is_one_test) {
        let advice = "give `condition`, with a `status` of \"True\", \"False\" or \"Unknown\", \
             a `path` like `/status/phase` with `equals` or `equalsPath`, or an `expression`";
        return Err(FieldError::new(
            at,
            format!("{subject} has an unclear test"),
            advice,
        ));
    }
    if check.kind.is_empty() && check.group().is_none() {
        let advice = "add `kind`, or `group` for all the kinds of one";
        return Err(FieldError::new(
            at,
            format!("{subject} has no kind"),
            advice,
        ));
    }
    if check.group.is_some() && check.api_version.is_some() {
        let problem = format!("{subject} has both `group` and `apiVersion`");
        return Err(FieldError::new(at, problem, "remove one"));
    }
    let own = [
        ("current", &check.current),
        ("inProgress", &check.in_progress),
    ];
    let ready = check.ready.iter().map(|it| ("ready", &it.expression));
    let failed = check.failed.iter().map(|it| ("failed", &it.expression));
    for (field, text) in own.into_iter().chain(ready).chain(failed) {
        if let Some(Err(error)) = text.as_deref().map(Expression::parse) {
            let problem =
                format!("{subject} has a CEL expression in `{field}` that cannot be used");
            return Err(FieldError::new(
                &format!("{at}.{field}"),
                problem,
                error.to_string(),
            ));
        }
    }
    Ok(())
}

fn is_one_test(test: &HealthTest) -> bool {
    let is_pointer = |path: &String| path.starts_with('/');
    let is_expression = test.expression.is_some();
    match (&test.condition, &test.path, &test.equals, &test.equals_path) {
        (None, None, None, None) => is_expression && test.status.is_none(),
        _ if is_expression => false,
        (Some(_), None, None, None) => matches!(test.status(), "True" | "False" | "Unknown"),
        _ if test.status.is_some() => false,
        (None, Some(path), Some(_), None) => is_pointer(path),
        (None, Some(path), None, Some(other)) => is_pointer(path) && is_pointer(other),
        _ => false,
    }
}
