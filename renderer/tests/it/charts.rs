//! Replays the charts in `tests/charts/`, whose expected output `scripts/record-charts` got from Helm.
//!
//! `=== title` starts a chart and `>>> path` one of its files. `$ flags` starts a run, and the
//! lines after it are what Helm prints, or `refused`.

use secateur_renderer::{
    Capabilities, Chart, Context, Error, Files, Listing, ListingOptions, Overrides,
};

use crate::fixture::{chart_files, context, helm, text_files};

const REFUSED: &str = "refused\n";

/// Passes each run to `answer`, and returns the text with those answers in it.
fn replay(text: &str, mut answer: impl FnMut(&str, &Files, &[&str], &str) -> String) -> String {
    let (mut out, mut title, mut files) = (String::new(), "", Files::new());
    let mut lines = text.split_inclusive('\n').peekable();
    while let Some(heading) = lines.next() {
        let is_body = |line: &&str| {
            !["=== ", ">>> ", "$"]
                .iter()
                .any(|mark| line.starts_with(mark))
        };
        let mut body: String = std::iter::from_fn(|| lines.next_if(is_body)).collect();
        if let Some(name) = heading.strip_prefix("=== ") {
            (title, files) = (name.trim(), chart_files(&[]));
        } else if let Some(path) = heading.strip_prefix(">>> ") {
            files.insert(path.trim().to_owned(), body.clone().into());
        } else {
            let flags: Vec<_> = heading.split_whitespace().skip(1).collect();
            body = answer(title, &files, &flags, &body);
        }
        out.extend([heading, &body]);
    }
    out
}

pub(crate) fn template(files: &Files, flags: &[&str]) -> Result<String, Error> {
    let (mut overrides, mut options) = (Overrides::default(), ListingOptions::default());
    let (mut capabilities, mut context, mut shown) =
        (Capabilities::default(), context(), Vec::new());
    for flag in flags {
        match flag.split_once('=').unwrap_or((flag, "")) {
            ("--set", text) => overrides.set(text)?,
            ("--set-string", text) => overrides.set_string(text)?,
            ("--set-json", text) => overrides.set_json(text)?,
            ("--set-literal", text) => overrides.set_literal(text)?,
            ("--kube-version", text) => capabilities = capabilities.with_kube_version(text)?,
            ("--api-versions", text) => {
                capabilities = capabilities.with_api_versions([text.into()])
            }
            ("--show-only", pattern) => shown.push(pattern.to_owned()),
            ("--is-upgrade", _) => context.is_upgrade = true,
            ("--include-crds", _) => options.include_crds = true,
            ("--no-hooks", _) => options.no_hooks = true,
            ("--skip-tests", _) => options.skip_tests = true,
            ("--skip-schema-validation", _) => options.skip_schema_validation = true,
            _ => panic!("{flag} is not known to this test"),
        }
    }
    let chart = Chart::from_files("cases", files.clone())?;
    let context = Context {
        capabilities: &capabilities,
        ..context
    };
    let listing = Listing::render(&chart, &overrides, &context, options)?;
    let text = if shown.is_empty() {
        listing.text()
    } else {
        listing.text_of(&shown)?
    };
    Ok(String::from_utf8_lossy(&text).into())
}

#[test]
fn charts_render_as_in_helm() {
    let mut differences = Vec::new();
    for (_, text) in text_files("charts") {
        replay(&text, |title, files, flags, expected| {
            let actual = template(files, flags);
            if actual.as_deref().unwrap_or(REFUSED) != expected {
                let actual = actual.unwrap_or_else(|error| error.to_string());
                differences.push(format!(
                    "{title} {flags:?}\nhelm:\n{expected}ours:\n{actual}"
                ));
            }
            String::new()
        });
    }
    assert!(differences.is_empty(), "{}", differences.join("\n\n"));
}

#[test]
#[ignore = "rewrites the expected output; scripts/record-charts runs it"]
fn record() {
    for (path, text) in text_files("charts") {
        let ask = |_: &str, files: &Files, flags: &[&str], _: &str| {
            helm(files, flags).unwrap_or(REFUSED.into())
        };
        std::fs::write(path, replay(&text, ask)).unwrap();
    }
}
