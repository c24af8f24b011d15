use futures::channel::mpsc;
use kube::core::DeserializeGuard;
use kube::runtime::reflector::ObjectRef;
use kube::{Resource, ResourceExt};
use secateur_crds::Engine;

/// An Engine as the cluster has it. One that cannot be read must not end the watch on the rest.
pub(crate) type StoredEngine = DeserializeGuard<Engine>;
pub(crate) type Waker = mpsc::UnboundedSender<ObjectRef<StoredEngine>>;

/// Drops what takes most of an Engine's room and is never read.
pub(crate) fn slim(engine: &mut StoredEngine) {
    engine.meta_mut().managed_fields = None;
    (engine.annotations_mut()).remove("kubectl.kubernetes.io/last-applied-configuration");
}
