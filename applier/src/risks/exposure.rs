//! Finds what becomes reachable from outside the cluster.

use std::collections::BTreeSet;

use secateur_inventory::GroupKind;
use serde_json::Value;

use super::{INGRESS, ROUTE, SERVICE, items, listed, quoted, text, texts};

const GATEWAY_API: &str = "gateway.networking.k8s.io";
/// Stands for a rule that names no host, and so answers for all.
const ANY_HOST: &str = "*";

pub(super) fn applies_to(kind: &GroupKind) -> bool {
    matches!(
        kind.pair(),
        SERVICE | INGRESS | ROUTE | (GATEWAY_API, "HTTPRoute" | "GRPCRoute" | "TLSRoute")
    )
}

/// `before` is null for a new object. `served` has the hosts that the old release answered for, so
/// that a host which only moves to another object is not flagged.
pub(crate) fn of_write(
    kind: &GroupKind,
    [before, after]: [&Value; 2],
    served: &BTreeSet<&str>,
) -> Option<String> {
    if kind.pair() == SERVICE {
        return of_service(before, after);
    }
    if kind.pair() == ROUTE && before.is_null() && hosts(kind, after).is_empty() {
        return Some("answers from outside, at a host that the router chooses".to_owned());
    }
    let (old, new) = (hosts(kind, before), hosts(kind, after));
    let gained = new
        .difference(&old)
        .filter(|host| **host == ANY_HOST || !served.contains(*host));
    let gained = gained.map(|host| {
        if *host == ANY_HOST {
            "any host".to_owned()
        } else {
            quoted(host)
        }
    });
    Some(format!("now answers for {}", listed(gained)?))
}

pub(crate) fn hosts<'a>(kind: &GroupKind, object: &'a Value) -> BTreeSet<&'a str> {
    let spec = &object["spec"];
    let named = |host: &'a Value| host.as_str().filter(|it| !it.is_empty());
    match kind.pair() {
        INGRESS => {
            let rules = items(&spec["rules"]).map(|rule| named(&rule["host"]).unwrap_or(ANY_HOST));
            rules
                .chain(spec["defaultBackend"].is_object().then_some(ANY_HOST))
                .collect()
        }
        ROUTE => named(&spec["host"]).into_iter().collect(),
        (GATEWAY_API, _) => texts(&spec["hostnames"]).collect(),
        _ => BTreeSet::new(),
    }
}

fn of_service(before: &Value, after: &Value) -> Option<String> {
    let (old, new) = (&before["spec"], &after["spec"]);
    let addresses =
        texts(&new["externalIPs"]).filter(|ip| texts(&old["externalIPs"]).all(|it| it != *ip));
    let is_open = |spec: &Value| {
        let mut ranges = texts(&spec["loadBalancerSourceRanges"]).peekable();
        ranges.peek().is_none() || ranges.any(|range| range.ends_with("/0"))
    };
    let is_old_port = |port: &&Value| {
        let key = |it: &Value| {
            (
                it["port"].clone(),
                it["protocol"].as_str().unwrap_or("TCP").to_owned(),
            )
        };
        items(&old["ports"]).any(|it| key(it) == key(port))
    };
    let ports = items(&new["ports"])
        .filter(|it| !is_old_port(it))
        .map(|it| &it["port"]);
    let widened = match (text(&old["type"]), text(&new["type"])) {
        ("LoadBalancer", "LoadBalancer") if is_open(new) && !is_open(old) => Some(
            "its load balancer now admits every address; `loadBalancerSourceRanges` limited it"
                .to_owned(),
        ),
        ("LoadBalancer", "LoadBalancer") if is_internal(before) && !is_internal(after) => {
            Some("its load balancer is no longer marked as internal".to_owned())
        }
        ("LoadBalancer", "LoadBalancer" | "NodePort") | ("NodePort", "NodePort") => {
            listed(ports).map(|ports| format!("also opens port {ports} to the outside"))
        }
        (_, "LoadBalancer") if is_internal(after) => {
            Some("becomes reachable through an internal load balancer".to_owned())
        }
        (_, "LoadBalancer") => {
            Some("becomes reachable from outside, through a load balancer".to_owned())
        }
        (_, "NodePort") => {
            Some("becomes reachable from outside, on a port of every node".to_owned())
        }
        _ => None,
    };
    widened.or_else(|| {
        Some(format!(
            "becomes reachable from outside, at {}",
            listed(addresses)?
        ))
    })
}

/// Each cloud has its own annotation, and all have the word in their key or their value.
fn is_internal(service: &Value) -> bool {
    let annotations = service["metadata"]["annotations"].as_object();
    annotations.into_iter().flatten().any(|(key, value)| {
        key.contains("load-balancer")
            && (text(value).eq_ignore_ascii_case("internal")
                || (key.contains("internal") && value != "false"))
    })
}

#[cfg(test)]
mod tests {
    use secateur_inventory::kinds;

    use super::super::yaml;
    use super::*;

    #[test]
    fn only_a_wider_reach_is_flagged() {
        let balancer = "spec: {type: LoadBalancer}";
        let internal = "{metadata: {annotations: {networking.gke.io/load-balancer-type: Internal}}, spec: {type: LoadBalancer}}";
        for (kind, before, after, expected) in [
            (SERVICE, "{}", balancer, "through a load balancer"),
            (SERVICE, "null", "spec: {type: NodePort}", "every node"),
            (
                SERVICE,
                "{}",
                "spec: {externalIPs: [192.0.2.1]}",
                "at 192.0.2.1",
            ),
            (
                SERVICE,
                "spec: {type: LoadBalancer, loadBalancerSourceRanges: [10.0.0.0/8]}",
                balancer,
                "every address",
            ),
            (SERVICE, internal, balancer, "no longer marked as internal"),
            (
                SERVICE,
                balancer,
                "spec: {type: LoadBalancer, ports: [{port: 22}]}",
                "port 22",
            ),
            (SERVICE, "{}", "spec: {ports: [{port: 22}]}", ""),
            (SERVICE, balancer, "spec: {type: NodePort}", ""),
            (SERVICE, balancer, "{}", ""),
            (
                INGRESS,
                "spec: {rules: [{host: a}]}",
                "spec: {rules: [{host: a}, {host: b}]}",
                "for `b`",
            ),
            (
                INGRESS,
                "spec: {rules: [{host: a}]}",
                "spec: {rules: [{}]}",
                "any host",
            ),
            (INGRESS, "null", "spec: {rules: [{host: moved}]}", ""),
            (ROUTE, "null", "spec: {}", "router chooses"),
            (ROUTE, "spec: {host: chosen}", "spec: {}", ""),
        ] {
            let found = of_write(
                &kinds::kind(kind),
                [&yaml(before), &yaml(after)],
                &["moved"].into(),
            );
            let found = found.unwrap_or_default();
            assert!(
                found.contains(expected) && found.is_empty() == expected.is_empty(),
                "{after}: {found}"
            );
        }
    }
}
