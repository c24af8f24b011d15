//! Finds where a map is in the data, so that an error can name the key to set.

use std::collections::VecDeque;

use crate::Value;

/// Maps can hold themselves, so the search has to give up at some point.
const MAX_VISITS: usize = 100_000;
const MAX_PATH_BYTES: usize = 256;

/// The shortest path from `root` to the very map `target`, such as `.Values.hosts[0]`.
pub(super) fn path_to(target: &Value, root: &Value) -> Option<String> {
    let target = target.as_map()?;
    let mut queue = VecDeque::from([(String::new(), root.clone())]);
    let mut visits = 0;
    while let Some((path, value)) = queue.pop_front() {
        let children: Box<dyn Iterator<Item = (String, Value)>> = match &value {
            Value::Map(map) if map.is(target) => return Some(path),
            _ if visits >= MAX_VISITS => continue,
            Value::Map(map) => {
                let entries = map.entries().into_iter();
                let short = entries.filter(|(key, _)| key.len() < MAX_PATH_BYTES);
                Box::new(short.map(|(key, child)| (format!("{path}.{key}"), child)))
            }
            Value::List(list) => {
                let items = list.iter().cloned().enumerate();
                Box::new(items.map(|(index, child)| (format!("{path}[{index}]"), child)))
            }
            _ => continue,
        };
        let children = children.take(MAX_VISITS).inspect(|_| visits += 1);
        queue.extend(children.filter(|(path, _)| path.len() < MAX_PATH_BYTES));
    }
    None
}
