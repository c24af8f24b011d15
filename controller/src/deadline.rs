//! A time limit for the controller's own requests: to Engines, Events and its Leases.
//!
//! Without one, a connection that hangs would block an Engine for ever. Requests for an Engine's
//! objects go through the applier instead.

use std::time::Duration;

use crate::error::{Error, Result};

/// How long the controller's own requests may take.
const DEADLINE: Duration = Duration::from_secs(20);

/// Sends one of the controller's own requests, with a deadline.
pub(crate) async fn request<T>(
    attempt: &'static str,
    call: impl Future<Output = kube::Result<T>>,
) -> Result<T> {
    // Boxed, or every waiting Engine would hold room for a request.
    let answer = tokio::time::timeout(DEADLINE, Box::pin(call)).await;
    let failed = |cause| Error::Request {
        attempt,
        cause: Box::new(cause),
    };
    answer.or(Err(Error::Deadline(attempt)))?.map_err(failed)
}
