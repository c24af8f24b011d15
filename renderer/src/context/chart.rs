//! Builds `.Chart` from a chart's metadata, under the names of Helm's Go fields.

use secateur_gotemplate::{List, Map, Value};

use crate::chart::metadata::{Import, Maintainer, Requirement};
use crate::values::Instance;

pub(super) fn describe(instance: &Instance, is_root: bool) -> Map {
    let metadata = &instance.chart.0.metadata;
    let annotations = match &metadata.annotations {
        Some(all) => string_map(all.iter().map(|(key, value)| (key.as_str(), value))),
        None => Map::nil(Map::STRINGS).into(),
    };
    let requirements = instance.requirements.as_deref().unwrap_or_default();
    Map::from_iter([
        ("APIVersion", text(&metadata.api_version)),
        ("Annotations", annotations),
        ("AppVersion", text(&metadata.app_version)),
        ("Condition", text(&metadata.condition)),
        ("Dependencies", list(requirements, dependency)),
        ("Deprecated", metadata.deprecated.into()),
        ("Description", text(&metadata.description)),
        ("Home", text(&metadata.home)),
        ("Icon", text(&metadata.icon)),
        ("IsRoot", is_root.into()),
        ("Keywords", texts(&metadata.keywords)),
        ("KubeVersion", text(&metadata.kube_version)),
        ("Maintainers", list(&metadata.maintainers, maintainer)),
        ("Name", text(&instance.name)),
        ("Sources", texts(&metadata.sources)),
        ("Tags", text(&metadata.tags)),
        ("Type", text(&metadata.chart_type)),
        ("Version", text(&metadata.version)),
    ])
}

fn maintainer(maintainer: &Maintainer) -> Value {
    Value::Map(Map::from_iter([
        ("Email", text(&maintainer.email)),
        ("Name", text(&maintainer.name)),
        ("URL", text(&maintainer.url)),
    ]))
}

fn dependency(requirement: &Requirement) -> Value {
    let import =
        |Import { child, parent }: &Import| string_map([("child", child), ("parent", parent)]);
    Value::Map(Map::from_iter([
        ("Alias", text(&requirement.alias)),
        ("Condition", text(&requirement.condition)),
        ("Enabled", requirement.enabled.into()),
        ("ImportValues", list(&requirement.imports, import)),
        ("Name", text(&requirement.name)),
        ("Repository", text(&requirement.repository)),
        ("Tags", texts(&requirement.tags)),
        ("Version", text(&requirement.version)),
    ]))
}

fn text(text: &str) -> Value {
    text.into()
}

fn texts(items: &[String]) -> Value {
    list(items, |item| text(item))
}

fn list<T>(items: &[T], convert: impl Fn(&T) -> Value) -> Value {
    items.iter().map(convert).collect::<List>().into()
}

fn string_map<'a>(entries: impl IntoIterator<Item = (&'a str, &'a String)>) -> Value {
    let entries = entries.into_iter().map(|(key, value)| (key, text(value)));
    entries.collect::<Map>().as_type(Map::STRINGS).into()
}
