//! Why a file could not be decrypted.

/// Names a file or a key's place, and never holds a value or a key.
#[derive(Debug, thiserror::Error)]
#[error("{name} {problem}")]
pub struct Error {
    name: String,
    problem: Problem,
}

impl Error {
    pub(crate) fn new(name: &str, problem: Problem) -> Self {
        let name = name.to_owned();
        Self { name, problem }
    }

    /// Whether the file may be sound, and no key of the kind that it needs was given.
    pub fn is_keyless(&self) -> bool {
        matches!(self.problem, Problem::NoKey | Problem::NeedsSops(_))
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Problem {
    #[error(
        "is encrypted with SOPS, and there is no key; set the Engine's decryption.secretRef, or \
         SOPS_AGE_KEY_FILE on the command line"
    )]
    NoKey,
    #[error("is encrypted with SOPS for other keys than those given; it needs the key of {0}")]
    WrongKey(String),
    #[error("is encrypted with SOPS for a kind of key that needs the `sops` program, {0}")]
    NeedsSops(&'static str),
    #[error(
        "is encrypted with SOPS, but {0}, so it was changed afterwards; restore it, and edit it \
         only with `sops`"
    )]
    Changed(String),
    #[error("is encrypted with SOPS, but {0}; restore it, or encrypt it again")]
    Malformed(String),
    #[error("is encrypted with SOPS, and past the limit of {0}; split it")]
    TooLarge(&'static str),
    #[error("{0}")]
    BadKeys(String),
}

impl Problem {
    pub(crate) fn malformed(what: &str) -> Self {
        Self::Malformed(what.to_owned())
    }

    pub(crate) fn wrong_mac() -> Self {
        Self::Changed("its MAC does not match".to_owned())
    }
}
