//! Conditions that forbid applying a release, but not looking at it.
//!
//! A MultiClusterEngine can be planned while its operator runs or its images are unknown. The
//! loader therefore returns these with the release, and whoever is about to write checks them.

use serde_json::Value;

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
    /// The list has no object that `counts`, other than the one named `except`.
    NoneOf {
        list: ObjectRef,
        counts: fn(&Value) -> bool,
        except: String,
    },
    /// Each has a refusal of its own.
    All(Vec<Precondition>),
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

    /// The refusal is shown after the name of the first object that is in the way.
    pub(crate) fn none_of(
        list: ObjectRef,
        counts: fn(&Value) -> bool,
        except: &str,
        refusal: String,
    ) -> Self {
        let except = except.to_owned();
        let test = Test::NoneOf {
            list,
            counts,
            except,
        };
        Self { test, refusal }
    }

    pub(crate) fn all(parts: Vec<Self>) -> Self {
        let (test, refusal) = (Test::All(parts), String::new());
        Self { test, refusal }
    }

    /// [`Error::Refused`] when it does not hold.
    pub async fn check(&self, cluster: &dyn Cluster) -> Result<(), Error> {
        let (mut left, mut refusals) = (vec![self], Vec::new());
        while let Some(Self { test, refusal }) = left.pop() {
            refusals.extend(match test {
                Test::Failed => Some(refusal.clone()),
                Test::Annotated { object, any_of } => {
                    let object = reader::get(cluster, object).await?;
                    let lacks_it = object.is_some_and(|it| !is_annotated(&it, any_of));
                    lacks_it.then(|| refusal.clone())
                }
                Test::NoneOf {
                    list,
                    counts,
                    except,
                } => {
                    let listed = reader::get(cluster, list).await?.unwrap_or_default();
                    let mut items = listed["items"].as_array().into_iter().flatten();
                    let found = items.find(|it| it["metadata"]["name"] != *except && counts(it));
                    found.map(|it| format!("{} exists, {refusal}", item_of(list, it)))
                }
                Test::All(parts) => {
                    left.extend(parts.iter().rev());
                    None
                }
            });
        }
        if refusals.is_empty() {
            Ok(())
        } else {
            Err(Error::Refused(refusals.join("\n")))
        }
    }
}

fn is_annotated(object: &Value, any_of: &[String]) -> bool {
    cluster::strings(&object["metadata"]["annotations"]).any(|(key, value)| {
        any_of.iter().any(|name| name == key) && value.eq_ignore_ascii_case("true")
    })
}

fn item_of(list: &ObjectRef, item: &Value) -> ObjectRef {
    let text = |field: &str| item["metadata"][field].as_str().unwrap_or_default();
    ObjectRef::new(
        &list.api_version,
        &list.kind,
        text("namespace"),
        text("name"),
    )
}
