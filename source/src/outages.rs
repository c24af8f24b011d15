//! The servers to which one load could make no connection.
//!
//! A release may name one host a hundred times. Without this, each would wait out its own timeout.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use crate::Error;
use crate::error::Symptom;

/// By default nothing is remembered.
#[derive(Clone, Default)]
pub(crate) struct Outages(Option<Arc<Mutex<HashMap<String, Error>>>>);

impl Outages {
    pub(crate) fn remembering() -> Self {
        Self(Some(Arc::default()))
    }

    /// The error is repeated as it was, so a pinned version still comes from the cache.
    pub(crate) fn attempt<T>(
        &self,
        server: &str,
        connect: impl FnOnce() -> Result<T, Error>,
    ) -> Result<T, Error> {
        let Some(known) = &self.0 else {
            return connect();
        };
        let known = || known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(error) = known().get(server) {
            return Err(error.clone());
        }
        connect().inspect_err(|error| {
            if error.shows(Symptom::Offline) {
                known().insert(server.to_owned(), error.clone());
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Class;

    #[test]
    fn only_a_server_that_took_no_connection_is_not_tried_again() {
        let failure = Error::new(Class::Timeout, "timed out");
        let offline = failure.clone().with(Symptom::Offline);
        for (outages, error, is_tried_again) in [
            (Outages::remembering(), &offline, false),
            (Outages::remembering(), &failure, true),
            (Outages::default(), &offline, true),
        ] {
            assert!(
                outages
                    .attempt("a", || Err::<(), _>(error.clone()))
                    .is_err()
            );
            assert_eq!(
                outages.clone().attempt("a", || Ok(())).is_ok(),
                is_tried_again
            );
            assert!(outages.attempt("b", || Ok(())).is_ok());
        }
    }
}
