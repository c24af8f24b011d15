//! Checks `substitute` and `substituteFrom`, of an Engine or of a component.

use std::collections::BTreeMap;

use secateur_crds::SubstituteFrom;

use super::{FieldError, names};

pub(super) fn check(
    at: &str,
    inline: &BTreeMap<String, String>,
    sources: &[SubstituteFrom],
) -> Result<(), FieldError> {
    let is_name = |name: &&String| {
        name.starts_with(|it: char| !it.is_ascii_digit())
            && name
                .chars()
                .all(|it| it.is_ascii_alphanumeric() || it == '_')
    };
    if let Some(name) = inline.keys().find(|name| !is_name(name)) {
        let problem = format!("`{name}` cannot be the name of a variable");
        let advice = "use letters, digits and `_`, and do not start with a digit";
        return Err(FieldError::new(
            &format!("{at}.substitute.{name}"),
            problem,
            advice,
        ));
    }
    if inline.contains_key("true") || inline.contains_key("false") {
        let problem = "YAML reads the name of a variable as a boolean";
        let advice = "put a name such as N, YES or OFF in quotes";
        return Err(FieldError::new(
            &format!("{at}.substitute"),
            problem,
            advice,
        ));
    }
    for (index, source) in sources.iter().enumerate() {
        let path = format!("{at}.substituteFrom.{index}.name");
        names::of_input(&path, source.kind.as_str(), &source.name)?;
    }
    Ok(())
}
