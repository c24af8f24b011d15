//! `.helmignore`.

use crate::Error;
use crate::glob::{Dialect, Glob};

/// Every rule is tried on every file.
const MAX_RULE_BYTES: usize = 16 << 10;

pub(super) struct Ignore(Vec<Rule>);

struct Rule {
    glob: Glob,
    /// Unlike git, Helm reads `!a` as "ignore whatever is not `a`".
    negated: bool,
    folders_only: bool,
    whole_path: bool,
}

impl Ignore {
    pub(super) fn parse(label: &str, text: &[u8]) -> Result<Self, Error> {
        let text = String::from_utf8_lossy(text);
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
        // Helm always leaves out hidden templates.
        let (mut rules, mut bytes) = (Vec::from_iter(Rule::parse("templates/.?*")), 0);
        for (index, line) in lines.enumerate() {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            bytes += line.len();
            let problem = match Rule::parse(line) {
                _ if bytes > MAX_RULE_BYTES => {
                    "the rules are longer than 16 KiB, which is the limit"
                }
                _ if line.contains("**") => {
                    "`**` is not allowed; a rule without `/` matches anywhere"
                }
                None => "a bad pattern; close its `[`, or escape it with `\\`",
                Some(rule) => {
                    rules.push(rule);
                    continue;
                }
            };
            let number = index + 1;
            return Err(Error::Chart(format!(
                "{label}/.helmignore:{number}: {problem}"
            )));
        }
        Ok(Self(rules))
    }

    pub(super) fn hides(&self, path: &str, is_folder: bool) -> bool {
        let name = path.rsplit('/').next().unwrap_or(path);
        self.0.iter().any(|rule| {
            let subject = if rule.whole_path { path } else { name };
            ((is_folder || !rule.folders_only) && rule.glob.matches(subject)) != rule.negated
        })
    }

    pub(super) fn hides_file_or_its_folders(&self, path: &str) -> bool {
        let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        self.hides(path, false) || folders.any(|folder| self.hides(folder, true))
    }
}

impl Rule {
    fn parse(line: &str) -> Option<Self> {
        let pattern = line.strip_prefix('!').unwrap_or(line);
        let pattern = pattern.strip_suffix('/').unwrap_or(pattern);
        Some(Self {
            glob: Glob::new(pattern.strip_prefix('/').unwrap_or(pattern), Dialect::Path)?,
            negated: line.starts_with('!'),
            folders_only: line.ends_with('/'),
            whole_path: pattern.contains('/'),
        })
    }
}
