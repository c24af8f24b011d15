//! From values files and `--set` to the values that each chart sees.

mod assignments;
mod coalesce;
mod overrides;
pub(crate) mod schema;
mod schema_work;
mod subcharts;

use secateur_gotemplate::Map;
use serde_json::Value;

use crate::convert::JsonMap;
use crate::{Error, yaml};
pub(crate) use coalesce::final_values;
pub use overrides::Overrides;
pub(crate) use subcharts::Instance;

/// Reads a values file. Its later documents override the earlier.
pub(crate) fn read(label: &str, bytes: &[u8], usage: &mut yaml::Usage) -> Result<JsonMap, Error> {
    let documents = yaml::values_documents(bytes, usage);
    let mut values = JsonMap::new();
    for document in documents.map_err(|invalid| Error::Values(invalid.in_file(label)))? {
        match document {
            Value::Object(map) => merge(&mut values, map),
            Value::Null => {}
            _ => return Err(Error::Values(format!("{label} is not a map of values"))),
        }
    }
    Ok(values)
}

/// The value at a dotted path, such as `image.tag`.
pub(crate) fn at_path(values: &Map, path: &str) -> Option<secateur_gotemplate::Value> {
    let mut keys = path.split('.');
    let first = values.get(keys.next()?)?;
    keys.try_fold(first, |value, key| value.as_map()?.get(key))
}

fn merge(base: &mut JsonMap, over: JsonMap) {
    for (key, value) in over {
        match (base.get_mut(&key), value) {
            (Some(Value::Object(base)), Value::Object(over)) => merge(base, over),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}
