//! Reads an Engine as it is written, for the commands that have to work while its source is down.

use secateur_crds::Engine;
use tokio::task::spawn_blocking;

use super::{Loader, Request};
use crate::formats::Definition;

impl Loader {
    /// The Engine with its `include` left as it is. `None` unless it can be read, and says by itself
    /// what it is called and where it is installed.
    pub async fn outline(&self, request: &Request) -> Option<Engine> {
        let context = self.context(request);
        let root = spawn_blocking(move || context.root()).await.ok()?.ok()?;
        let Definition::Engine(engine) = root.definition else {
            return None;
        };
        let is_named = engine
            .metadata
            .name
            .as_ref()
            .is_some_and(|it| !it.is_empty());
        (is_named && !engine.spec.target_namespace.is_empty()).then_some(*engine)
    }
}
