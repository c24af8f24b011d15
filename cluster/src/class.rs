//! Sorts errors into a few fixed classes, for use as a metric label.
//!
//! An error's text names objects, so using it as a label would create an unbounded number of time
//! series. The errors of this crate and of the crates above it have a `class` method instead.

/// The broad sort of an error. Metrics are labelled with it, so the set is closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Class {
    NotFound,
    /// Another writer changed the object first, or the run lost its Lease.
    Conflict,
    AlreadyExists,
    Timeout,
    /// The user could not log in, or lacks a permission.
    Forbidden,
    /// The input is at fault, so trying again will not help until it is corrected.
    Invalid,
    RateLimited,
    /// Everything else, including a server that fails or cannot be reached.
    Internal,
}

impl Class {
    /// Every class, in the order of declaration.
    pub const ALL: [Self; 8] = [
        Self::NotFound,
        Self::Conflict,
        Self::AlreadyExists,
        Self::Timeout,
        Self::Forbidden,
        Self::Invalid,
        Self::RateLimited,
        Self::Internal,
    ];

    /// Classifies an API server's refusal by its HTTP status code and its `reason` field.
    pub fn of_status(code: u16, reason: &str) -> Self {
        match (code, reason) {
            (404, _) => Self::NotFound,
            (409, "AlreadyExists") => Self::AlreadyExists,
            (409, _) => Self::Conflict,
            (401 | 403, _) => Self::Forbidden,
            (408 | 504, _) | (_, "ServerTimeout") => Self::Timeout,
            (429, _) => Self::RateLimited,
            (400 | 405 | 413 | 415 | 422, _) => Self::Invalid,
            _ => Self::Internal,
        }
    }

    /// The value of the metric label.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::NotFound => "not_found",
            Self::Conflict => "conflict",
            Self::AlreadyExists => "already_exists",
            Self::Timeout => "timeout",
            Self::Forbidden => "forbidden",
            Self::Invalid => "invalid",
            Self::RateLimited => "rate_limited",
            Self::Internal => "internal",
        }
    }
}
