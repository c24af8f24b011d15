//! Conditions that forbid applying a release, but not looking at it.
//!
//! A MultiClusterEngine can be planned while its operator runs or its images are unknown. The
//! loader therefore returns these with the release, and whoever is about to write checks them.

use crate::cluster::{self, Cluster, ObjectRef};
use crate::{Error, reader};

/// Something that must hold before a release is applied.
#[derive(Clone, Debug)]
pub struct Precondition {
    test: Test,
    refusal: String,
}

#[derive(Clone, Debug)]
enum Test {
    Failed,
    /// The object is absent, or has one of these annotations set to `true`.
    Annotated {
        object: ObjectRef,
        any_of: Vec<String>,
    },
}

impl Precondition {
    pub(crate) fn failed(refusal: String) -> Self {
        let test = Test::Failed;
        Self { test, refusal }
    }

    pub(crate) fn annotated(object: ObjectRef, any_of: Vec<String>, refusal: String) -> Self {
        let test = Test::Annotated { object, any_of };
        Self { test, refusal }
    }

    /// [`Error::Refused`] when it does not hold.
    pub async fn check(&self, cluster: &dyn Cluster) -> Result<(), Error> {
        let holds = match &self.test {
            Test::Failed => false,
            Test::Annotated { object, any_of } => {
                reader::get(cluster, object).await?.is_none_or(|object| {
                    cluster::strings(&object["metadata"]["annotations"]).any(|(key, value)| {
                        any_of.iter().any(|name| name == key) && value.eq_ignore_ascii_case("true")
                    })
                })
            }
        };
        holds
            .then_some(())
            .ok_or_else(|| Error::Refused(self.refusal.clone()))
    }
}
