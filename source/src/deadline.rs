use std::time::{Duration, Instant};

use crate::{Class, Error, limits};

/// When one whole fetch has to be over.
#[derive(Clone, Copy)]
pub(crate) struct Deadline {
    start: Instant,
    allowed: Duration,
}

impl Deadline {
    pub(crate) fn after(allowed: Duration) -> Self {
        let start = Instant::now();
        Self { start, allowed }
    }

    /// Never zero, which a socket would take for no limit.
    pub(crate) fn left(self) -> Result<Duration, Error> {
        let left = self.allowed.checked_sub(self.start.elapsed());
        left.filter(|left| !left.is_zero())
            .ok_or_else(|| self.passed())
    }

    /// How long to wait for the server's next bytes.
    pub(crate) fn patience(self) -> Result<Duration, Error> {
        Ok(self.left()?.min(limits::SILENCE_TIME))
    }

    pub(crate) fn passed(self) -> Error {
        let message = format!("timed out after {:?}", self.allowed);
        Error::new(Class::Timeout, message)
    }
}
