//! The few requests by which a starting sandbox tells that its API server and its controllers
//! work, and makes its first objects.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use ureq::Agent;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use crate::identity::Identity;

const PROBE_FOLDER: &str = "/api/v1/namespaces/kube-system/configmaps";
const PROBE: &str = "sandbox-probe";

pub(crate) struct Client {
    agent: Agent,
    url: String,
    authorization: String,
}

#[expect(
    deprecated,
    reason = "ring is the one TLS provider of the whole binary"
)]
pub(crate) fn tls(roots: RootCerts) -> TlsConfig {
    TlsConfig::builder()
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
        .root_certs(roots)
        .build()
}

impl Client {
    /// Trusts only this sandbox's authority, so whoever else has the port never looks ready.
    pub(crate) fn new(url: &str, identity: &Identity) -> Self {
        let authority = Certificate::from_pem(identity.authority.as_bytes());
        let config = Agent::config_builder()
            .tls_config(tls(RootCerts::from(authority)))
            .proxy(None)
            .http_status_as_error(false)
            .timeout_global(Some(Duration::from_secs(5)))
            .build();
        Self {
            agent: config.new_agent(),
            url: url.to_owned(),
            authorization: format!("Bearer {}", identity.token),
        }
    }

    pub(crate) fn is_ready(&self) -> bool {
        let paths = [
            "/readyz",
            "/api/v1/namespaces/default",
            "/api/v1/namespaces/kube-system",
        ];
        paths.iter().all(|path| self.get(path) == Some(200))
    }

    /// Makes an object whose owner does not exist, for the garbage collector to find.
    pub(crate) fn leave_garbage(&self) -> bool {
        let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "absent", "uid": "0"});
        let object = json!({"metadata": {"name": PROBE, "ownerReferences": [owner]}});
        self.create(PROBE_FOLDER, &object)
    }

    /// Whether the object exists afterwards.
    pub(crate) fn create(&self, folder: &str, object: &Value) -> bool {
        let request = self.agent.post(format!("{}{folder}", self.url));
        let response = request
            .header("Authorization", &self.authorization)
            .content_type("application/json")
            .send(object.to_string());
        matches!(status(response), Some(201 | 409))
    }

    pub(crate) fn is_garbage_collected(&self) -> bool {
        self.get(&format!("{PROBE_FOLDER}/{PROBE}")) == Some(404)
    }

    /// The API server refuses a pod until its namespace has a service account.
    pub(crate) fn admits_pods(&self) -> bool {
        self.get("/api/v1/namespaces/default/serviceaccounts/default") == Some(200)
    }

    fn get(&self, path: &str) -> Option<u16> {
        let request = self.agent.get(format!("{}{path}", self.url));
        status(request.header("Authorization", &self.authorization).call())
    }
}

fn status(response: Result<ureq::http::Response<ureq::Body>, ureq::Error>) -> Option<u16> {
    let mut response = response.ok()?;
    // A connection is used again only once its answer has been read.
    response.body_mut().read_to_vec().ok()?;
    Some(response.status().as_u16())
}
