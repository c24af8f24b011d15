//! A whole Engine as `import` prints it: components after those that they depend on, the fields of
//! each in the order in which one reads them, and short ones on one line.

use secateur_crds::dependency_order;
use secateur_engine::Imported;
use secateur_report::text::clean;
use secateur_report::yaml;
use serde_json::{Map, Value};

use super::scalar;

const WIDTH: usize = 100;
/// Any other field comes between the two lists.
const FIRST: [&str; 19] = [
    "kind",
    "name",
    "targetNamespace",
    "namespace",
    "releaseName",
    "url",
    "repository",
    "version",
    "source",
    "path",
    "chart",
    "externallyManaged",
    "suspend",
    "createNamespace",
    "dependsOn",
    "prune",
    "files",
    "kustomize",
    "target",
];
const LAST: [&str; 3] = ["valuesFiles", "valuesFrom", "values"];

pub(crate) fn imported(imported: &Imported) -> String {
    let (spec, mut text) = (&imported.engine.spec, String::new());
    for note in &imported.notes {
        comment(&mut text, note, 0);
    }
    let name = scalar(imported.engine.metadata.name.as_deref().unwrap_or_default());
    text += &format!(
        "apiVersion: secateur.dev/v1alpha1\nkind: Engine\nmetadata:\n  name: {name}\nspec:\n"
    );
    let mut own = fields_of(spec);
    own.remove("components");
    text += &indented(&block(&own), "  ", "  ");
    if !spec.components.is_empty() {
        text += "  components:\n";
    }
    let ordered = dependency_order(&spec.components);
    let ordered = ordered.unwrap_or_else(|_| spec.components.iter().collect());
    for (index, component) in ordered.into_iter().enumerate() {
        text += if index == 0 { "" } else { "\n" };
        for line in imported.comments.get(&component.name).into_iter().flatten() {
            comment(&mut text, line, 2);
        }
        let mut fields = fields_of(component);
        let is_path = |it: &Value| it.as_str().is_some_and(|it| !it.starts_with("oci://"));
        if fields.get("chart").is_some_and(is_path) && component.release_name.is_none() {
            let path = fields.remove("chart").unwrap_or_default();
            fields.insert("path".to_owned(), path);
        }
        text += &indented(&block(&fields), "  - ", "    ");
    }
    text
}

fn fields_of(value: &impl serde::Serialize) -> Map<String, Value> {
    match serde_json::to_value(value) {
        Ok(Value::Object(fields)) => fields,
        _ => Map::new(),
    }
}

fn ordered(fields: &Map<String, Value>) -> Vec<(&String, &Value)> {
    let mut fields = Vec::from_iter(fields);
    fields.sort_by_key(|(key, _)| {
        let place = |list: &[&str]| list.iter().position(|it| it == key);
        (place(&LAST), place(&FIRST).unwrap_or(FIRST.len()))
    });
    fields
}

fn block(fields: &Map<String, Value>) -> String {
    let mut text = String::new();
    for (key, value) in ordered(fields) {
        // Values are the user's own, and are easier to edit as a block.
        let is_ours = key != "values" && scalar(key) == *key;
        let maps = value.as_array().map(|it| it.iter().map(Value::as_object));
        let maps = maps.and_then(Option::<Vec<_>>::from_iter);
        match (line(value).filter(|_| is_ours), value.as_object(), maps) {
            (Some(line), ..) => text += &format!("{key}: {line}\n"),
            (_, Some(inner), _) if is_ours => {
                text += &format!("{key}:\n{}", indented(&block(inner), "  ", "  "));
            }
            (.., Some(items)) if is_ours => {
                text += &format!("{key}:\n");
                for item in items {
                    let short = line(&item.clone().into()).map(|it| it + "\n");
                    text += &indented(&short.unwrap_or_else(|| block(item)), "- ", "  ");
                }
            }
            _ => {
                let field = Map::from_iter([(key.clone(), value.clone())]);
                let document = yaml::document("", &field.into());
                text.extend(document.split_inclusive('\n').skip(2));
            }
        }
    }
    text
}

/// A short list or map of simple values, on one line.
fn line(value: &Value) -> Option<String> {
    let simple = |value: &Value| match value {
        Value::String(text) if text.chars().all(|it| it.is_ascii_graphic() || it == ' ') => {
            Some(match scalar(text) {
                bare if bare == *text => bare,
                _ => format!("'{}'", text.replace('\'', "''")),
            })
        }
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        _ => None,
    };
    let text = match value {
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(simple).collect::<Option<_>>()?;
            format!("[{}]", items.join(", "))
        }
        Value::Object(fields) => {
            let pair = |(key, value): (&String, _)| {
                let key = simple(&key.as_str().into())?;
                Some(format!("{key}: {}", simple(value)?))
            };
            let pairs = ordered(fields).into_iter().map(pair);
            format!("{{{}}}", pairs.collect::<Option<Vec<_>>>()?.join(", "))
        }
        _ => return None,
    };
    (text.len() <= WIDTH - 10).then_some(text)
}

fn indented(text: &str, first: &str, others: &str) -> String {
    let lines = text.split_inclusive('\n').enumerate();
    String::from_iter(lines.flat_map(|(index, line)| match (index, line) {
        (0, _) => [first, line],
        (_, "\n") => ["", line],
        _ => [others, line],
    }))
}

/// Wraps the text. None of it can end the comment.
fn comment(out: &mut String, text: &str, indent: usize) {
    let mut line = format!("{:indent$}#", "");
    for word in text.split_whitespace().map(clean) {
        if line.len() + word.len() >= WIDTH && line.len() > indent + 3 {
            *out += &format!("{line}\n");
            line = format!("{:indent$}#  ", "");
        }
        line += &format!(" {word}");
    }
    *out += &format!("{line}\n");
}
