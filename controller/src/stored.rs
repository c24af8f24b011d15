//! An Engine as the controller's watch holds it. `watch` names Engines by this type in order to
//! wake them, and `reconcile` reads them.

use futures::channel::mpsc;
use kube::core::DeserializeGuard;
use kube::runtime::reflector::ObjectRef;
use kube::{Resource, ResourceExt};
use secateur_crds::Engine;

/// An Engine, or the reason why it cannot be parsed. One malformed Engine must not end the watch on
/// all the others.
pub(crate) type StoredEngine = DeserializeGuard<Engine>;
/// Asks kube's controller loop to reconcile an Engine.
pub(crate) type Waker = mpsc::UnboundedSender<ObjectRef<StoredEngine>>;

/// Drops the two large parts of an Engine's metadata that are never read, since every Engine of the
/// shard is kept in memory.
pub(crate) fn slim(engine: &mut StoredEngine) {
    engine.meta_mut().managed_fields = None;
    (engine.annotations_mut()).remove("kubectl.kubernetes.io/last-applied-configuration");
}
