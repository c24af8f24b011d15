//! Why a notification was not delivered. No text here holds an address, a token or a reply.

use std::time::Duration;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(super) enum Failure {
    #[error("its Secret cannot be read: {0}")]
    Unreadable(String),
    #[error("its Secret does not exist; create it in targetNamespace")]
    NoSecret,
    #[error("its Secret has no `{0}`; add that key")]
    NoKey(&'static str),
    #[error("the `{key}` in its Secret is not {expected}")]
    BadKey {
        key: &'static str,
        expected: &'static str,
    },
    #[error("{0}")]
    Unreachable(&'static str),
    #[error("it answered {status}{}", advice(*.status))]
    Answer {
        status: u16,
        retry_after: Option<Duration>,
    },
}

impl Failure {
    /// Whether the notification itself is refused, so that it would hold up the others for ever. A
    /// wrong address or token can be mended, and then nothing is lost.
    pub(super) fn is_final(&self) -> bool {
        matches!(
            self,
            Self::Answer {
                status: 400 | 413 | 422,
                ..
            }
        )
    }

    pub(super) fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::Answer { retry_after, .. } => *retry_after,
            _ => None,
        }
    }
}

fn advice(status: u16) -> &'static str {
    match status {
        300..=399 => "; redirects are not followed, so give the final address",
        401 | 403 | 404 | 410 => "; check the address and the token",
        _ => "",
    }
}
