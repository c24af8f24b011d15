//! Replays the one-line templates in `tests/cases/`, whose answers `scripts/record-cases` got from Helm.

use crate::fixture::{render, text_files};

/// The answer in the form in which it is recorded, or the error.
fn answer(template: &str) -> Result<String, String> {
    let file = format!(
        r#"{{{{ define "1" }}}}{template}{{{{ end }}}}#=> {{{{ include "1" . | printf "%q" }}}}"#
    );
    let values = include_str!("../cases/values.yaml");
    let output = render(&[("templates/cases.yaml", &file), ("values.yaml", values)]);
    let output = output.map_err(|error| error.to_string())?;
    let answer = output.lines().find_map(|line| line.strip_prefix("#=> "));
    Ok(answer.expect("the answer is printed").to_owned())
}

#[test]
fn one_line_templates_give_helms_answers() {
    let mut differences = Vec::new();
    for (path, text) in text_files("cases") {
        let lines = (1..).zip(text.lines());
        let mut lines = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
        while let Some((number, template)) = lines.next() {
            let place = format!("{}:{number}", path.display());
            let expected = lines.next().and_then(|(_, line)| line.strip_prefix("=> "));
            let expected = expected.unwrap_or_else(|| panic!("{place}: run scripts/record-cases"));
            let actual = answer(template);
            let panicked = actual
                .as_ref()
                .is_err_and(|error| error.contains("panicked"));
            if panicked || actual.as_deref().unwrap_or("refused") != expected {
                let actual = actual.unwrap_or_else(|error| error);
                differences.push(format!(
                    "{place}\n{template}\nhelm: {expected}\nours: {actual}"
                ));
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n\n"));
}
