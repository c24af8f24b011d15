//! One request by which the simulation changes the cluster.
//!
//! The simulation's view may lag, so each names the version or the UID of the object that it was
//! decided from. The server then refuses a write that is out of date.

use http::Method;
use kube::Client;
use serde_json::{Value, json};

use super::world::{Kind, name, namespace};

#[derive(Debug)]
pub(super) struct Write {
    pub(super) method: Method,
    pub(super) path: String,
    pub(super) body: Value,
}

impl Write {
    /// Of a cluster-scoped object.
    pub(super) fn create(kind: Kind, body: Value) -> Self {
        let (method, path) = (Method::POST, kind.folder(""));
        Self { method, path, body }
    }

    /// A JSON merge patch.
    pub(super) fn patch(kind: Kind, object: &Value, mut body: Value) -> Self {
        body["metadata"]["resourceVersion"] = object["metadata"]["resourceVersion"].clone();
        Self::to(Method::PATCH, kind, object, body)
    }

    /// `None` if the status has these fields already.
    pub(super) fn status(kind: Kind, object: &Value, status: Value) -> Option<Self> {
        let mut fields = status.as_object().into_iter().flatten();
        let differs = fields.any(|(field, value)| object["status"][field] != *value);
        differs.then(|| Self::patch(kind, object, json!({"status": status})).under("status"))
    }

    /// With no grace period.
    pub(super) fn delete(kind: Kind, object: &Value) -> Self {
        let uid = &object["metadata"]["uid"];
        let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": uid}});
        Self::to(Method::DELETE, kind, object, options)
    }

    pub(super) fn to(method: Method, kind: Kind, object: &Value, body: Value) -> Self {
        let path = format!("{}/{}", kind.folder(namespace(object)), name(object));
        Self { method, path, body }
    }

    pub(super) fn under(mut self, subresource: &str) -> Self {
        self.path = format!("{}/{subresource}", self.path);
        self
    }

    /// An error is a line for the log.
    pub(super) async fn send(self, client: &Client) -> Result<(), String> {
        let Self { method, path, body } = self;
        let media = match method {
            Method::PATCH => "application/merge-patch+json",
            _ => "application/json",
        };
        let request = http::Request::builder()
            .method(&method)
            .uri(format!("{path}?fieldManager=sandbox"))
            .header("Content-Type", media)
            .body(body.to_string().into_bytes())
            .map_err(|error| format!("{method} {path}: {error}"))?;
        match client.request_text(request).await {
            // The object has changed or gone, and the watch is about to say so.
            Err(kube::Error::Api(status)) if matches!(status.code, 404 | 409) => Ok(()),
            Err(error) => Err(format!("{method} {path}: {error}")),
            Ok(_) => Ok(()),
        }
    }
}
