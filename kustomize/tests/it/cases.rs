//! The folders in `tests/cases`. A case starts at `=== name`, and each of its files at `-- path --`.
//!
//! Its last part is `built`, which is what `kustomize build --enable-helm` 5.8.1 prints for it, or
//! `refused`, which is our message for a folder that Kustomize refuses too.

use crate::folder::Files;

pub(crate) struct Case {
    name: &'static str,
    pub(crate) files: Files,
    expected: Result<String, String>,
}

pub(crate) fn all() -> Vec<Case> {
    let texts = [
        include_str!("../cases/generators.txt"),
        include_str!("../cases/patches.txt"),
        include_str!("../cases/reading.txt"),
        include_str!("../cases/replacements.txt"),
        include_str!("../cases/transformers.txt"),
    ];
    texts
        .iter()
        .flat_map(|text| text.split("=== ").skip(1))
        .map(parse)
        .collect()
}

fn parse(text: &'static str) -> Case {
    let mut lines = text.lines();
    let name = lines.next().expect("a case has a name");
    let mut parts: Vec<(&str, String)> = Vec::new();
    for line in lines {
        match line
            .strip_prefix("-- ")
            .and_then(|it| it.strip_suffix(" --"))
        {
            Some(path) => parts.push((path, String::new())),
            None => parts
                .last_mut()
                .expect("a file has a path")
                .1
                .extend([line, "\n"]),
        }
    }
    let expected = match parts.pop() {
        Some(("built", text)) => Ok(text),
        Some(("refused", text)) => Err(text.trim_end().to_owned()),
        _ => panic!("{name} has no answer"),
    };
    let mut files = Files::default();
    for (path, text) in parts {
        files.put(path, text);
    }
    Case {
        name,
        files,
        expected,
    }
}

#[test]
fn each_folder_is_built_or_refused_as_by_kustomize() {
    let cases = all();
    assert!(cases.len() > 90);
    for case in cases {
        assert_eq!(case.files.build(), case.expected, "{}", case.name);
    }
}
