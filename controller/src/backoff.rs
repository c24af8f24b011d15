//! How long to wait before trying again, for failed runs, status writes and watches alike.

use std::time::Duration;

/// Pauses that double.
#[derive(Clone, Copy)]
pub(crate) struct Backoff {
    pub(crate) first: Duration,
    pub(crate) longest: Duration,
}

impl Backoff {
    /// The pause after this many tries in a row.
    pub(crate) fn after(self, tries: u32) -> Duration {
        let factor = 2_u32.saturating_pow(tries.saturating_sub(1));
        jittered(self.first.saturating_mul(factor).min(self.longest))
    }
}

/// Up to a tenth shorter, so that what began together does not stay in step.
pub(crate) fn jittered(pause: Duration) -> Duration {
    pause.mul_f64(rand::random_range(0.9..1.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_up_to_the_longest() {
        let backoff = Backoff {
            first: Duration::from_secs(10),
            longest: Duration::from_secs(100),
        };
        for (tries, seconds) in [(1, 9..=10), (3, 36..=40), (u32::MAX, 90..=100)] {
            assert!(seconds.contains(&backoff.after(tries).as_secs()), "{tries}");
        }
    }
}
