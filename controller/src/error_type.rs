//! The closed set of values for the `error_type` label, which also picks a condition's reason.

use secateur_applier::Class;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ErrorType {
    Class(Class),
    /// A git server, registry or chart repository is unreachable or failing. The applier fetches
    /// nothing, so it has no class for this.
    Unavailable,
}

impl ErrorType {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        Class::ALL
            .map(Self::Class)
            .into_iter()
            .chain([Self::Unavailable])
    }

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Class(class) => class.as_str(),
            Self::Unavailable => "unavailable",
        }
    }
}
