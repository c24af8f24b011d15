/// The closed set of error types that metrics are labelled with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Class {
    NotFound,
    Conflict,
    AlreadyExists,
    Timeout,
    Forbidden,
    Invalid,
    RateLimited,
    Internal,
}

impl Class {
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

    /// Of an API server's answer, by its status code and `reason`.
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
