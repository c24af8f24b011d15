//! An Engine as the controller's watch holds it, and as `reconcile` reads it.

use kube::core::DeserializeGuard;
use kube::{Resource, ResourceExt};
use secateur_crds::Engine;

/// An Engine, or the reason why it cannot be parsed. One malformed Engine must not end the watch on
/// all the others.
pub(crate) type StoredEngine = DeserializeGuard<Engine>;

/// Drops what an Engine need not hold, since every Engine of the shard is kept in memory: the two
/// large parts of its metadata that are never read, and the spare room in its lists.
pub(crate) fn slim(engine: &mut StoredEngine) {
    engine.meta_mut().managed_fields = None;
    (engine.annotations_mut()).remove("kubectl.kubernetes.io/last-applied-configuration");
    // A parsed list has room for at least four items, and a copy has room for just its own.
    *engine = engine.clone();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kept_engine_has_no_room_for_more_components() {
        let text = r#"{"metadata": {"name": "shop"},
            "spec": {"targetNamespace": "shop", "components": [{"name": "web"}]}}"#;
        let mut stored = DeserializeGuard(Ok(serde_json::from_str(text).unwrap()));
        slim(&mut stored);
        assert_eq!(stored.0.unwrap().spec.components.capacity(), 1);
    }
}
