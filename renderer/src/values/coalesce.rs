//! Lays the given values over the defaults of a chart and its subcharts.
//!
//! Maps are shared exactly where Helm shares them, since a template can change one and see the
//! change elsewhere.

use secateur_gotemplate::{Budget, Failure, List, Map, Value};

use super::Instance;

/// What a null means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Nulls {
    /// A given null removes the default, and a null default is as good as none.
    Remove,
    /// They are kept for a later pass.
    Keep,
}

pub(crate) fn final_values(chart: &Instance, given: &Map, budget: &Budget) -> Result<Map, Failure> {
    over_defaults(chart, given, Nulls::Remove, budget)
}

pub(super) fn over_defaults(
    chart: &Instance,
    given: &Map,
    nulls: Nulls,
    budget: &Budget,
) -> Result<Map, Failure> {
    let values = copy_map(given, Nulls::Keep, budget)?;
    fill_chart(&values, chart, nulls, budget)?;
    Ok(values)
}

fn fill_chart(
    values: &Map,
    chart: &Instance,
    nulls: Nulls,
    budget: &Budget,
) -> Result<(), Failure> {
    for (key, mut default) in chart.defaults.entries() {
        match (values.get(&key), &default) {
            (None, Value::Nil) if nulls == Nulls::Remove => {}
            (None, _) => {
                unshare(&mut default, nulls, budget)?;
                values.insert(key, default);
            }
            (Some(Value::Nil), _) if nulls == Nulls::Remove => drop(values.remove(&key)),
            (Some(Value::Map(given)), Value::Map(default)) => {
                // A null meant for a subchart has to last until that chart's defaults are laid under it.
                let is_subchart = chart
                    .subcharts
                    .iter()
                    .any(|sub| sub.name.as_bytes() == &*key);
                let nulls = if is_subchart { Nulls::Keep } else { nulls };
                fill(&given, &copy_map(default, nulls, budget)?, nulls, budget)?;
            }
            _ => {}
        }
    }
    for subchart in &chart.subcharts {
        let name = &subchart.name;
        let Value::Map(inner) = values.get(name).unwrap_or_else(|| Map::new().into()) else {
            return Err(Failure::new(format!(
                "the value `{name}` must be a map, since it holds the values of that subchart"
            )));
        };
        values.insert(name.as_str(), inner.clone());
        pass_globals(values, &inner, budget)?;
        fill_chart(&inner, subchart, nulls, budget)?;
    }
    Ok(())
}

/// Adds to `values` what only `defaults` has, at any depth.
pub(super) fn fill(
    values: &Map,
    defaults: &Map,
    nulls: Nulls,
    budget: &Budget,
) -> Result<(), Failure> {
    budget.step(values.len() + defaults.len())?;
    for (key, default) in defaults.entries() {
        match (values.get(&key), default) {
            (None, default) => values.insert(key, default),
            (Some(Value::Nil), default) if nulls == Nulls::Remove && !default.is_nil() => {
                values.remove(&key);
            }
            (Some(Value::Map(inner)), Value::Map(default)) => {
                budget.descend(|| fill(&inner, &default, nulls, budget))?;
            }
            _ => {}
        }
    }
    Ok(())
}

/// The parent's globals win, except that a map and a scalar never replace each other.
fn pass_globals(parent: &Map, child: &Map, budget: &Budget) -> Result<(), Failure> {
    let globals = |values: &Map| values.get("global").unwrap_or_else(|| Map::new().into());
    let (Value::Map(from), Value::Map(to)) = (globals(parent), globals(child)) else {
        return Ok(());
    };
    for (key, value) in from.entries() {
        match (value, to.get(&key)) {
            (Value::Map(table), None) => to.insert(key, table.shallow_copy(Map::ANY)),
            (Value::Map(table), Some(Value::Map(own))) => {
                let table = table.shallow_copy(Map::ANY);
                fill(&table, &own, Nulls::Keep, budget)?;
                to.insert(key, table);
            }
            (Value::Map(_), Some(_)) | (_, Some(Value::Map(_))) => {}
            (value, _) => to.insert(key, value),
        }
    }
    child.insert("global", to);
    budget.reserve(0)
}

/// Replaces a map or a list with a deep copy.
fn unshare(value: &mut Value, nulls: Nulls, budget: &Budget) -> Result<(), Failure> {
    match value {
        Value::Map(map) => *map = copy_map(map, nulls, budget)?,
        Value::List(list) if !list.is_empty() => {
            budget.step(list.len())?;
            let mut items = list.to_vec();
            budget.descend(|| {
                items
                    .iter_mut()
                    .try_for_each(|item| unshare(item, Nulls::Keep, budget))
            })?;
            *list = List::new(items);
        }
        _ => {}
    }
    Ok(())
}

pub(super) fn copy_map(map: &Map, nulls: Nulls, budget: &Budget) -> Result<Map, Failure> {
    budget.step(4 * map.len())?;
    let mut entries = map.entries();
    entries.retain(|(_, value)| nulls == Nulls::Keep || !value.is_nil());
    budget.descend(|| {
        for (_, value) in &mut entries {
            unshare(value, nulls, budget)?;
        }
        Ok(Map::from_iter(entries))
    })
}
