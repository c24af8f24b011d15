//! The values of the `error_type` label of the error metric. The same value picks the reason of a
//! failing Engine's conditions.
//!
//! The set is closed, so that no name or message can add series to the metric.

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
