use std::time::Duration;

use secateur_crds::{ChartRef, EngineSpec, InternalEngineComponent, PruneMode};
use serde_json::{from_value, json};

#[test]
fn record_tells_an_absent_list_from_an_empty_one() {
    for (fields, expected) in [
        (json!({}), None),
        (json!({"spec": null}), None),
        (json!({"spec": {}}), None),
        (json!({"spec": {"managedResources": []}}), Some(vec![])),
    ] {
        let mut record = fields.clone();
        record["metadata"] = json!({"name": "console"});
        let record: InternalEngineComponent = from_value(record).unwrap();
        assert_eq!(record.spec.managed_resources, expected, "{fields}");
    }
}

#[test]
fn unset_fields_have_defaults_and_stay_unset() {
    let written = json!({"targetNamespace": "hub", "components": [{"name": "web"}]});
    let spec: EngineSpec = from_value(written.clone()).unwrap();
    assert_eq!(spec.owner_label(), "backplaneconfig.name");
    assert_eq!(spec.prune_mode(), PruneMode::Automatic);
    assert_eq!(spec.interval(), Some(Duration::from_secs(300)));
    let web = &spec.components[0];
    assert_eq!(
        (web.enabled(), web.release_name(), web.namespace("hub")),
        (true, "web", "hub")
    );
    assert_eq!(serde_json::to_value(&spec).unwrap(), written);
}

#[test]
fn interval_is_a_positive_duration() {
    for (text, seconds) in [
        ("1h30m", Some(5400)),
        ("45s", Some(45)),
        ("0s", None),
        ("5", None),
    ] {
        let spec = EngineSpec {
            interval: Some(text.into()),
            ..EngineSpec::default()
        };
        assert_eq!(spec.interval(), seconds.map(Duration::from_secs), "{text}");
    }
}

#[test]
fn unknown_field_of_a_chart_is_named() {
    let chart = json!({"name": "a", "repository": "https://example.com", "versoin": "1"});
    let error = from_value::<ChartRef>(chart).unwrap_err();
    assert!(
        error.to_string().contains("unknown field `versoin`"),
        "{error}"
    );
}
