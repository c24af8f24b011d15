//! Works out the values that each chart of a render sees.
//!
//! `overrides` gathers those of a command line. `subcharts` decides which subcharts they enable,
//! `coalesce` lays them over the charts' defaults, and `schema` checks the result.

mod assignments;
mod coalesce;
mod overrides;
pub(crate) mod schema;
mod schema_work;
mod subcharts;

use secateur_gotemplate::Map;

pub(crate) use coalesce::final_values;
pub use overrides::Overrides;
pub(crate) use subcharts::Instance;

/// The value at a dotted path, such as `image.tag`.
pub(crate) fn at_path(values: &Map, path: &str) -> Option<secateur_gotemplate::Value> {
    let mut keys = path.split('.');
    let first = values.get(keys.next()?)?;
    keys.try_fold(first, |value, key| value.as_map()?.get(key))
}
