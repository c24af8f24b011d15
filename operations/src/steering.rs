//! Asks an Engine's controller to run, to pause, or to delete what it holds.
//!
//! Each function returns the Engine as the request left it, for [`engines::answer`] to wait on. An
//! approval is the digest of the set that was shown. If the set changes meanwhile, the controller
//! deletes nothing.

use kube::ResourceExt;
use secateur_applier::Cluster;
use secateur_crds::{APPROVE_ANNOTATION, Engine, EngineStatus, PendingPrune, RECONCILE_ANNOTATION};
use serde_json::json;

use crate::engines::{self, Verdict};
use crate::error::{Error, Result};

/// What the controller is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Request {
    Reconcile,
    Suspend,
    Resume,
}

/// Sends the request. A suspended Engine cannot be reconciled.
pub async fn steer(cluster: &Cluster, engine: &Engine, request: Request) -> Result<Engine> {
    let now = json!({"annotations": {RECONCILE_ANNOTATION: token()}});
    let patch = match request {
        Request::Reconcile => {
            refuse_if_suspended(engine)?;
            json!({"metadata": now})
        }
        Request::Suspend => json!({"spec": {"suspend": true}}),
        Request::Resume => {
            // `false` would overrule the included Engine from now on.
            let suspend = engine.spec.include.is_none().then_some(false);
            json!({"metadata": now, "spec": {"suspend": suspend}})
        }
    };
    engines::ask(cluster, &engine.name_any(), patch).await
}

/// Approves the set that has this digest, provided that it is the one that the Engine holds.
pub async fn approve(cluster: &Cluster, engine: &Engine, digest: &str) -> Result<Engine> {
    check_approval(engine, digest)?;
    let annotations = json!({APPROVE_ANNOTATION: digest, RECONCILE_ANNOTATION: token()});
    let patch = json!({"metadata": {"annotations": annotations}});
    engines::ask(cluster, &engine.name_any(), patch).await
}

/// Fails as [`approve`] would before it sends anything.
pub fn check_approval(engine: &Engine, digest: &str) -> Result<()> {
    refuse_if_suspended(engine)?;
    let current = [listed_digest(engine), requested_digest(engine)];
    if current.iter().flatten().any(|it| it == digest) {
        return Ok(());
    }
    let (name, digest) = (engine.name_any(), digest.to_owned());
    Err(Error::StaleDigest { name, digest })
}

/// The controller looks at no request while the Engine is suspended.
pub fn refuse_if_suspended(engine: &Engine) -> Result<()> {
    if !engine.spec.suspend() {
        return Ok(());
    }
    let name = engine.name_any();
    Err(Error::Message(format!(
        "Engine {name} is suspended; `secateur resume {name}` ends that"
    )))
}

/// What the status lists as held, or as still to be pruned.
pub fn pending(engine: &Engine) -> &[PendingPrune] {
    engine.status.as_ref().map_or(&[], |it| &it.pending_prune)
}

/// Those of [`pending`] that are held.
pub fn held(engine: &Engine) -> Vec<&PendingPrune> {
    Vec::from_iter(pending(engine).iter().filter(|it| it.action == "hold"))
}

/// Whether there may be more than [`pending`] lists. An approval covers those too.
pub fn is_cut_off(engine: &Engine) -> bool {
    pending(engine).len() >= EngineStatus::MOST_PENDING
}

/// The digest of what the status lists, if any of that is held.
pub fn listed_digest(engine: &Engine) -> Option<String> {
    let digest = engine.status.as_ref()?.prune_digest.clone();
    digest.filter(|_| !held(engine).is_empty())
}

/// The digest that the controller's message asks for. A held replace stops the whole release, so its
/// digest is nowhere else.
pub fn requested_digest(engine: &Engine) -> Option<String> {
    let message = Verdict::of(engine).message;
    let (_, rest) = message.rsplit_once(&format!("{APPROVE_ANNOTATION}="))?;
    let digest = rest.split(|it: char| !it.is_ascii_hexdigit()).next()?;
    (!digest.is_empty()).then(|| digest.to_owned())
}

/// The approval that the controller is working on. It takes the annotation away once it has used it,
/// or found it stale.
pub fn approval(engine: &Engine) -> Option<&str> {
    let digest = engine.annotations().get(APPROVE_ANNOTATION);
    digest.map(String::as_str)
}

/// A value that no earlier request for a run had.
fn token() -> String {
    jiff::Timestamp::now().to_string()
}
