//! Reads a file of values, and merges one set of values into another. A chart's defaults,
//! `--values` and an Engine's values all use this one merge.

use serde_json::Value;

use crate::convert::JsonMap;
use crate::{Error, yaml};

/// Reads a values file. Its later documents override the earlier.
pub(crate) fn read(label: &str, bytes: &[u8], usage: &mut yaml::Usage) -> Result<JsonMap, Error> {
    let documents = yaml::values_documents(bytes, usage);
    let mut values = JsonMap::new();
    for document in documents.map_err(|invalid| Error::Values(invalid.in_file(label)))? {
        match document {
            Value::Object(map) => merge_values(&mut values, map),
            Value::Null => {}
            _ => return Err(Error::Values(format!("{label} is not a map of values"))),
        }
    }
    Ok(values)
}

/// Lays `over` on `base`, as Helm lays one values file on another: maps merge at every depth, and
/// anything else replaces. A null is kept, since it is what later removes a chart's own default.
pub fn merge_values(base: &mut JsonMap, over: JsonMap) {
    for (key, value) in over {
        match (base.get_mut(&key), value) {
            (Some(Value::Object(base)), Value::Object(over)) => merge_values(base, over),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}
