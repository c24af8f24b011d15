//! An Engine as the controller's watch holds it, and as `reconcile` reads it.

use kube::core::DeserializeGuard;
use kube::{Resource, ResourceExt};
use secateur_crds::Engine;

/// An Engine, or the reason why it cannot be parsed. One malformed Engine must not end the watch on
/// all the others.
pub(crate) type StoredEngine = DeserializeGuard<Engine>;

/// Drops the two large parts of an Engine's metadata that are never read, since every Engine of the
/// shard is kept in memory.
pub(crate) fn slim(engine: &mut StoredEngine) {
    engine.meta_mut().managed_fields = None;
    (engine.annotations_mut()).remove("kubectl.kubernetes.io/last-applied-configuration");
}
