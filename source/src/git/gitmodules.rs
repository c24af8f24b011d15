//! Parses `.gitmodules`, for the URLs of submodules. libgit2 is not used, since it reads
//! configuration only from disk, and would follow `include` lines in a file that we do not trust.

/// One submodule.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Submodule {
    pub(super) name: String,
    pub(super) path: String,
    pub(super) url: String,
}

pub(super) fn parse(text: &str) -> Vec<Submodule> {
    let mut modules = Vec::new();
    for line in text.trim_start_matches('\u{feff}').lines().map(str::trim) {
        if let Some(header) = line.strip_prefix('[') {
            let name = header.split('"').nth(1).unwrap_or_default().to_owned();
            modules.push(Submodule {
                name,
                ..Submodule::default()
            });
        } else if let (Some(module), Some((key, rest))) = (modules.last_mut(), line.split_once('='))
        {
            match key.trim().to_ascii_lowercase().as_str() {
                "path" => module.path = value(rest).trim_end_matches('/').to_owned(),
                "url" => module.url = value(rest),
                _ => {}
            }
        }
    }
    modules.retain(|module| !module.name.split('/').any(|n| matches!(n, "" | "..")));
    modules
}

fn value(text: &str) -> String {
    let (mut value, mut quoted, mut characters) = (String::new(), false, text.chars());
    while let Some(character) = characters.next() {
        match character {
            '"' => quoted = !quoted,
            '\\' => value.extend(characters.next()),
            '#' | ';' if !quoted => break,
            _ => value.push(character),
        }
    }
    value.trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gitmodules_is_read_with_quotes_and_comments() {
        let text = "# top\n[submodule \"a b\"]\r\n\tPath = \"x;y\" ; why\n\turl=../a.git\n\
                    [submodule \"../up\"]\npath = up\nurl = u\n[core]\npath = z\n";
        let expected = Submodule {
            name: "a b".into(),
            path: "x;y".into(),
            url: "../a.git".into(),
        };
        assert_eq!(parse(text), [expected]);
    }
}
