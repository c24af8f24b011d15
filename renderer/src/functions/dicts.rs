//! Template functions on maps, such as `dict` and `set`. Go lists a map's keys in random order;
//! here they are sorted, so that renders repeat.

use secateur_gotemplate::Param::{Any, Map as Dict, String as Text};
use secateur_gotemplate::{Budget, Call, Failure, Function, List, Map, Value};

use super::cast::to_string;
use super::{Outcome, reserve_values};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::variadic("dict", &[], Any, dict),
    Function::new("get", &[Dict, Text], |call| {
        Ok(call.map(0).get(call.bytes(1)).unwrap_or_else(|| "".into()))
    }),
    Function::new("set", &[Dict, Text, Any], set),
    Function::new("unset", &[Dict, Text], |call| {
        call.map(0).remove(call.bytes(1));
        Ok(call.map(0).as_type(Map::ANY).into())
    }),
    Function::new("hasKey", &[Dict, Text], |call| {
        Ok(call.map(0).contains_key(call.bytes(1)).into())
    }),
    Function::variadic("pluck", &[Text], Dict, |call| {
        Ok(maps(call)
            .filter_map(|map| map.get(call.bytes(0)))
            .collect::<List>()
            .into())
    }),
    Function::variadic("keys", &[], Dict, |call| {
        reserve_values(call.budget(), maps(call).map(Map::len).sum())?;
        Ok(List::strings(maps(call).flat_map(Map::keys)).into())
    }),
    Function::new("values", &[Dict], |call| {
        Ok(call
            .map(0)
            .entries()
            .into_iter()
            .map(|(_, value)| value)
            .collect::<List>()
            .into())
    }),
    Function::variadic("pick", &[Dict], Text, |call| {
        let (map, keys) = (call.map(0), call.args().iter().filter_map(Value::as_string));
        Ok(keys
            .filter_map(|key| Some((key.clone(), map.get(key)?)))
            .collect::<Map>()
            .into())
    }),
    Function::variadic("omit", &[Dict], Text, |call| {
        let map = call.map(0).shallow_copy(Map::ANY);
        for key in call.args().iter().filter_map(Value::as_string) {
            map.remove(key);
        }
        Ok(map.into())
    }),
    Function::variadic("dig", &[], Any, dig),
    Function::variadic("merge", &[Dict], Dict, |call| merge(call, Winner::Target)),
    Function::variadic("mustMerge", &[Dict], Dict, |call| {
        merge(call, Winner::Target)
    }),
    Function::variadic("mergeOverwrite", &[Dict], Dict, |call| {
        merge(call, Winner::Source)
    }),
    Function::variadic("mustMergeOverwrite", &[Dict], Dict, |call| {
        merge(call, Winner::Source)
    }),
];

fn maps<'a>(call: &Call<'a>) -> impl Iterator<Item = &'a Map> {
    call.args().iter().filter_map(Value::as_map)
}

fn dict(call: &Call) -> Outcome {
    let map = Map::new();
    for pair in call.args().chunks(2) {
        let value = pair.get(1).cloned().unwrap_or_else(|| "".into());
        map.insert(to_string(&pair[0], call.budget())?, value);
    }
    Ok(map.into())
}

fn set(call: &Call) -> Outcome {
    let map = call.map(0);
    if map.is_nil() {
        return Err(Failure::new("assignment to entry in nil map"));
    }
    map.insert(call.string(1), call.arg(2).clone());
    Ok(map.as_type(Map::ANY).into())
}

fn dig(call: &Call) -> Outcome {
    let (keys, fallback, root) = match call.args() {
        [keys @ .., fallback, root] if !keys.is_empty() => (keys, fallback, root),
        _ => return Err(Failure::new("dig needs at least three arguments")),
    };
    let mismatch = |found: &Value, wanted| {
        Failure::new(format!(
            "interface conversion: interface {{}} is {}, not {wanted}",
            found.type_name()
        ))
    };
    if let Some(key) = keys.iter().find(|key| key.as_string().is_none()) {
        return Err(mismatch(key, "string"));
    }
    let mut found = root.clone();
    for key in keys.iter().filter_map(Value::as_string) {
        let map = found
            .as_map()
            .filter(|map| map.go_type().name == Map::ANY.name);
        match map.ok_or_else(|| mismatch(&found, Map::ANY.name))?.get(key) {
            Some(value) => found = value,
            None => return Ok(fallback.clone()),
        }
    }
    Ok(found)
}

/// Which map's value stays when both have one: `merge` keeps the target's unless it is empty, and
/// `mergeOverwrite` takes the source's.
#[derive(Clone, Copy, PartialEq)]
enum Winner {
    Target,
    Source,
}

fn merge(call: &Call, winner: Winner) -> Outcome {
    let mut target = call.map(0);
    for source in call.args().iter().skip(1).filter_map(Value::as_map) {
        if target.is_nil() && !source.is_nil() {
            target = Map::new();
        }
        merge_into(&target, source, winner, call.budget())?;
    }
    Ok(target.as_type(Map::ANY).into())
}

/// Merges `source` into `target` in place. As in Sprig, nothing is copied: the target ends up
/// sharing the source's inner maps, and charts rely on that.
fn merge_into(target: &Map, source: &Map, winner: Winner, budget: &Budget) -> Result<(), Failure> {
    reserve_values(budget, 2 * source.len())?;
    for (key, new) in source.entries() {
        let old = target.get(&key).unwrap_or_default();
        if let (Value::Map(old), Value::Map(new)) = (&old, &new)
            && !old.is_nil()
        {
            budget.descend(|| merge_into(old, new, winner, budget))?;
            if !old.is_empty() {
                continue;
            }
        }
        if winner == Winner::Source || !old.is_true() && !new.is_nil() {
            if target.go_type().name == Map::STRINGS.name
                && source.go_type().name != Map::STRINGS.name
            {
                return Err(Failure::new(
                    "a map[string]string can only be merged with another",
                ));
            }
            target.insert(key, new);
        }
    }
    Ok(())
}
