//! A Kubernetes version that the user asks for, and whether a program that was found has it.

use std::fmt;
use std::path::Path;
use std::process::Command;

use crate::Error;

/// Installed when none is asked for and none is found.
const DEFAULT: &str = "1.34.3";

/// A Kubernetes version without its `v`; the patch number may be left out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Version(String);

impl Version {
    pub(super) fn parse(text: &str) -> Result<Self, Error> {
        let bare = text.strip_prefix('v').unwrap_or(text);
        let is_number = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
        if !matches!(bare.split('.').count(), 2 | 3) || !bare.split('.').all(is_number) {
            return Err(Error::Version(text.to_owned()));
        }
        Ok(Self(bare.to_owned()))
    }

    pub(super) fn has_patch(&self) -> bool {
        self.0.split('.').count() == 3
    }

    pub(super) fn is_of(&self, program: &Path) -> bool {
        let output = Command::new(program).arg("--version").output();
        output.is_ok_and(|output| self.is_in(&String::from_utf8_lossy(&output.stdout)))
    }

    fn is_in(&self, banner: &str) -> bool {
        let rest = banner
            .strip_prefix("Kubernetes v")
            .and_then(|v| v.strip_prefix(&self.0));
        rest.is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()))
    }
}

impl Default for Version {
    fn default() -> Self {
        Self(DEFAULT.to_owned())
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_matches_whole_numbers_only() {
        for (wanted, banner, expected) in [
            ("1.34", "Kubernetes v1.34.3\n", true),
            ("v1.34.3", "Kubernetes v1.34.3+build\n", true),
            ("1.3", "Kubernetes v1.34.3\n", false),
            ("1.34.1", "Kubernetes v1.34.10\n", false),
        ] {
            let matches = Version::parse(wanted).unwrap().is_in(banner);
            assert_eq!(matches, expected, "{wanted} in {banner}");
        }
    }

    #[test]
    fn other_text_is_no_version() {
        for text in ["", "1", "latest", "1.34.", "1.34.3.1", "../1.34", "1.x"] {
            assert!(Version::parse(text).is_err(), "{text}");
        }
    }
}
