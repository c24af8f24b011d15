//! Decides whether a busy or failing server is asked again, and after how long.
//!
//! Every request of a fetch only reads, git's POST and a request for a token included, so any of
//! them is safe to repeat.

use std::time::{Duration, SystemTime};

use super::Response;
use crate::deadline::Deadline;
use crate::limits;

const FIRST_PAUSE: Duration = Duration::from_millis(250);

/// The pause after the `attempt`th answer, counted from 1. `None` makes that answer final.
pub(super) fn pause(response: &Response, attempt: u32, deadline: Deadline) -> Option<Duration> {
    if attempt >= limits::ATTEMPTS || !may_pass(response.status()) {
        return None;
    }
    // Runs that were turned away together should not all come back together.
    let backoff = (FIRST_PAUSE * 2_u32.pow(attempt - 1)).mul_f64(0.5 + fastrand::f64() / 2.0);
    let pause = asked_pause(response).unwrap_or_default().max(backoff);
    // Asking sooner than the server allows is pointless, so a long wait fails at once.
    (pause <= limits::RETRY_PAUSE && pause < deadline.left().ok()?).then_some(pause)
}

/// What `Retry-After` asks for, as seconds or as a date.
pub(super) fn asked_pause(response: &Response) -> Option<Duration> {
    let value = response.header("retry-after")?.trim();
    if let Ok(seconds) = value.parse() {
        return Some(Duration::from_secs(seconds));
    }
    let date = |text| httpdate::parse_http_date(text).ok();
    // The date is by the server's clock, which may differ from ours.
    let now = response.header("date").and_then(date);
    let now = now.unwrap_or_else(SystemTime::now);
    date(value)?.duration_since(now).ok()
}

/// 501 and 505 say that the server lacks a feature, which waiting does not change.
fn may_pass(status: u16) -> bool {
    matches!(status, 408 | 429 | 500 | 502..=504 | 506..=599)
}
