//! Reads the durations that an Engine's fields hold as text, such as `1h30m`.

use std::time::Duration;

use k8s_openapi::jiff::SignedDuration;

/// `None` for anything but a duration of zero or more.
pub(crate) fn parse(text: &str) -> Option<Duration> {
    text.parse::<SignedDuration>().ok()?.try_into().ok()
}

pub(crate) fn positive(text: &str) -> Option<Duration> {
    parse(text).filter(|duration| !duration.is_zero())
}
