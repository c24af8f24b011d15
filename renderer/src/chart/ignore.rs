//! Applies `.helmignore`, by Helm's rules and not git's. An ignored file is neither rendered nor
//! seen in `.Files`.

use super::Files;
use crate::Error;
use crate::glob::{Dialect, Glob};
use crate::limits::{IGNORE_BYTES, IGNORE_STEPS};

pub(super) struct Ignore {
    file: String,
    rules: Vec<Rule>,
    steps: usize,
}

struct Rule {
    glob: Glob,
    /// Unlike git, Helm reads `!a` as "ignore whatever is not `a`".
    negated: bool,
    folders_only: bool,
    whole_path: bool,
}

impl Ignore {
    pub(super) fn parse(label: &str, text: &[u8]) -> Result<Self, Error> {
        let (file, text) = (
            format!("{label}/.helmignore"),
            String::from_utf8_lossy(text),
        );
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
        // Helm always leaves out hidden templates.
        let (mut rules, mut bytes) = (Vec::from_iter(Rule::parse("templates/.?*")), 0);
        for (index, line) in lines.enumerate() {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            bytes += line.len();
            let problem = match Rule::parse(line) {
                _ if bytes > IGNORE_BYTES => "the rules are longer than 16 KiB, which is the limit",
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
            return Err(Error::Chart(format!("{file}:{number}: {problem}")));
        }
        Ok(Self {
            file,
            rules,
            steps: 0,
        })
    }

    pub(super) fn hides(&mut self, path: &str, is_folder: bool) -> Result<bool, Error> {
        let name = path.rsplit('/').next().unwrap_or(path);
        for rule in &self.rules {
            let subject = if rule.whole_path { path } else { name };
            self.steps += rule.glob.cost(subject);
            if self.steps > IGNORE_STEPS {
                return Err(Error::Chart(format!(
                    "{}: matching takes more than {IGNORE_STEPS} steps, which is the limit",
                    self.file
                )));
            }
            if ((is_folder || !rule.folders_only) && rule.glob.matches(subject)) != rule.negated {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The files that are not hidden, nor in a folder that is.
    pub(super) fn kept(&mut self, files: Files) -> Result<Files, Error> {
        let mut kept = Files::new();
        'files: for (path, contents) in files {
            for (end, _) in path.match_indices('/') {
                if self.hides(&path[..end], true)? {
                    continue 'files;
                }
            }
            if !self.hides(&path, false)? {
                kept.insert(path, contents);
            }
        }
        Ok(kept)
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
