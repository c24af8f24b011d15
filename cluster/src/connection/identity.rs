//! Tells one cluster from another, so that a saved plan is applied where it was made.

use serde_json::Value;

use super::Connection;
use crate::client::Call;
use crate::error::Result;

impl Connection {
    /// The UID of the `kube-system` Namespace, which cannot be deleted and so identifies the
    /// cluster. `None` only if it does not exist, or this user may not read it.
    pub async fn identity(&self) -> Result<Option<String>> {
        let call = Call::get(
            "/api/v1/namespaces/kube-system".to_owned(),
            "application/json",
            "read Namespace kube-system, which tells clusters apart".to_owned(),
        );
        match self.session().json::<Value>(&call).await {
            Ok(namespace) => Ok(namespace["metadata"]["uid"].as_str().map(str::to_owned)),
            Err(failure) if failure.is_forbidden() || failure.is_gone() => Ok(None),
            Err(failure) => Err(failure.into()),
        }
    }
}
