//! Why a page cannot be shown or an action was not taken, and what to do about it.

use axum::http::StatusCode;
use secateur_applier::Class;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Problem {
    pub(crate) status: StatusCode,
    pub(crate) title: String,
    /// The error in its own words.
    pub(crate) detail: String,
    /// Backticks mark code.
    pub(crate) advice: &'static str,
}

pub(crate) type Result<T, E = Problem> = std::result::Result<T, E>;

impl Problem {
    pub(crate) fn new(status: StatusCode, title: impl ToString, advice: &'static str) -> Self {
        let (title, detail) = (title.to_string(), String::new());
        Self {
            status,
            title,
            detail,
            advice,
        }
    }

    pub(crate) fn of(class: Class, detail: impl ToString) -> Self {
        let (status, title, advice) = match class {
            Class::Forbidden => (
                StatusCode::FORBIDDEN,
                "You are not allowed to do this",
                "This page has the rights of your kubeconfig and no others. Log in again, or ask for a role that allows it; `kubectl auth can-i --list` shows yours.",
            ),
            Class::NotFound => (
                StatusCode::NOT_FOUND,
                "Not found",
                "It may have been deleted, or belong to another context.",
            ),
            Class::Timeout | Class::RateLimited | Class::Internal => (
                StatusCode::BAD_GATEWAY,
                "The cluster does not answer",
                "Check your network, and that `kubectl get engines` works. This page keeps trying.",
            ),
            Class::Invalid | Class::Conflict | Class::AlreadyExists => (
                StatusCode::UNPROCESSABLE_ENTITY,
                "This cannot be done as it stands",
                "",
            ),
        };
        let detail = detail.to_string();
        Self {
            detail,
            ..Self::new(status, title, advice)
        }
    }

    pub(crate) fn no_page() -> Self {
        let advice = "Check the address, or start again from the first page.";
        Self::new(StatusCode::NOT_FOUND, "There is no such page", advice)
    }

    pub(crate) fn read_only() -> Self {
        let advice = "To change anything, start `secateur ui` without `--read-only`.";
        Self::new(StatusCode::FORBIDDEN, "This page is read-only", advice)
    }

    /// Whether it says nothing about what was asked for, so that the last answer is still the best.
    pub(crate) fn is_outage(&self) -> bool {
        self.status == StatusCode::BAD_GATEWAY
    }
}

impl From<secateur_operations::Error> for Problem {
    fn from(error: secateur_operations::Error) -> Self {
        Self::of(error.class(), error)
    }
}

impl From<secateur_applier::Error> for Problem {
    fn from(error: secateur_applier::Error) -> Self {
        Self::of(error.class(), error)
    }
}
