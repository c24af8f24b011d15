//! Gives each LoadBalancer Service an address, as a cloud would.

use serde_json::{Value, json};

use super::world::Kind;
use super::write::Write;

/// Reserved for documentation, so it leads nowhere.
const ADDRESS: &str = "192.0.2.1";

pub(super) fn next(service: &Value) -> Option<Write> {
    let has_address = !service["status"]["loadBalancer"]["ingress"].is_null();
    if service["spec"]["type"] != "LoadBalancer" || has_address {
        return None;
    }
    let status = json!({"loadBalancer": {"ingress": [{"ip": ADDRESS}]}});
    Write::status(Kind::Service, service, status)
}
