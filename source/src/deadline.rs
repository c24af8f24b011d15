//! The time limits of one fetch. Each transport asks here how long it may wait, so a server that
//! stalls or trickles cannot hold a run for ever.

use std::time::{Duration, Instant};

use crate::error::Symptom;
use crate::{Class, Error, Options, limits};

/// When one whole fetch has to be over, and how long each wait within it may be.
#[derive(Clone, Copy)]
pub(crate) struct Deadline {
    start: Instant,
    allowed: Duration,
    pub(crate) connect: Duration,
    pub(crate) silence: Duration,
}

impl Deadline {
    pub(crate) fn after(allowed: Duration) -> Self {
        Self {
            start: Instant::now(),
            allowed,
            connect: limits::CONNECT_TIME,
            silence: limits::SILENCE_TIME,
        }
    }

    pub(crate) fn of(options: &Options) -> Self {
        Self {
            connect: options.connect_timeout,
            silence: options.silence_timeout,
            ..Self::after(options.timeout)
        }
    }

    /// Never zero, which a socket would take for no limit.
    pub(crate) fn left(self) -> Result<Duration, Error> {
        let left = self.allowed.checked_sub(self.start.elapsed());
        left.filter(|left| !left.is_zero())
            .ok_or_else(|| self.passed())
    }

    /// How long to wait for the server's next bytes.
    pub(crate) fn patience(self) -> Result<Duration, Error> {
        Ok(self.left()?.min(self.silence))
    }

    /// Why a wait of `patience` was the last.
    pub(crate) fn ran_out(self, patience: Duration) -> Error {
        if patience < self.silence {
            return self.passed();
        }
        let message = format!("timed out after {:?} of silence", self.silence);
        Error::new(Class::Timeout, message)
    }

    pub(crate) fn unconnected(self) -> Error {
        let message = format!("timed out after {:?} with no connection", self.connect);
        Error::new(Class::Timeout, message).with(Symptom::Offline)
    }

    pub(crate) fn passed(self) -> Error {
        let message = format!("timed out after {:?} in all", self.allowed);
        Error::new(Class::Timeout, message)
    }
}
