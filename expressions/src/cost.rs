//! Bounds one evaluation.
//!
//! The library counts the rounds of loops, but a few rounds can double a value until no memory is
//! left. So each value that an expression copies is first passed through a function of ours, which
//! charges its size.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use cel::common::ast::{CallExpr, EntryExpr, Expr, operators};
use cel::objects::Key;
use cel::{Deadline, ExecutionError, IdedExpr, Interrupt, Value};

pub(crate) const MOST_ITERATIONS: u64 = 10_000;
/// No expression can spell this name.
pub(crate) const METER: &str = "@meter";
const MOST_BYTES: usize = 16 << 20;
/// For what neither count sees, such as comparing large values in a loop.
const LONGEST_TIME: Duration = Duration::from_secs(2);
const DEEPEST: usize = 48;
/// None of these gives a result much larger than its arguments.
const FUNCTIONS: [&str; 25] = [
    "bool",
    "bytes",
    "charAt",
    "contains",
    "double",
    "dyn",
    "endsWith",
    "hasValue",
    "int",
    "lowerAscii",
    "matches",
    "none",
    "of",
    "ofNonZeroValue",
    "or",
    "orValue",
    "size",
    "split",
    "startsWith",
    "string",
    "substring",
    "trim",
    "type",
    "uint",
    "upperAscii",
];

pub(crate) struct Meter {
    spent: AtomicUsize,
    object_size: usize,
    deadline: Deadline,
}

impl Meter {
    pub(crate) fn new(object_size: usize) -> Self {
        Self {
            spent: AtomicUsize::new(0),
            object_size,
            deadline: Deadline::after(LONGEST_TIME),
        }
    }

    pub(crate) fn charge(&self, value: Value) -> Result<Value, ExecutionError> {
        let largest = self.object_size + self.spent.load(Ordering::Relaxed);
        self.spent
            .fetch_add(size(&value, largest).min(MOST_BYTES + 1), Ordering::Relaxed);
        if self.is_interrupted() {
            return Err(ExecutionError::function_error(METER, "spent"));
        }
        Ok(value)
    }

    pub(crate) fn is_spent(&self) -> bool {
        self.spent.load(Ordering::Relaxed) > MOST_BYTES
    }
}

impl Interrupt for Meter {
    fn is_interrupted(&self) -> bool {
        if self.deadline.is_interrupted() {
            self.spent.store(MOST_BYTES + 1, Ordering::Relaxed);
        }
        self.is_spent()
    }
}

/// An optional value cannot be looked into, so it counts as `opaque`.
pub(crate) fn size(value: &Value, opaque: usize) -> usize {
    let key_size = |key: &Key| {
        if let Key::String(text) = key {
            text.len()
        } else {
            0
        }
    };
    size_of::<Value>()
        + match value {
            Value::String(text) => text.len(),
            Value::Bytes(bytes) => bytes.len(),
            Value::List(items) => items.iter().map(|it| size(it, opaque)).sum(),
            Value::Map(it) => it
                .map
                .iter()
                .map(|(key, it)| key_size(key) + size(it, opaque))
                .sum(),
            Value::Opaque(_) => opaque,
            _ => 0,
        }
}

/// Also refuses what is nested too deep, and the functions whose cost is not bounded.
pub(crate) fn add_meters(node: &mut IdedExpr, depth: usize) -> Result<(), String> {
    if depth > DEEPEST {
        return Err(format!("it is nested past the limit of {DEEPEST} levels"));
    }
    let (mut copied, mut read) = (Vec::<&mut IdedExpr>::new(), Vec::<&mut IdedExpr>::new());
    match &mut node.expr {
        Expr::Call(call) => {
            let name = call.func_name.as_str();
            let is_named = name.starts_with(|it: char| it.is_ascii_alphabetic());
            if is_named && !FUNCTIONS.contains(&name) {
                return Err(format!("the function `{name}` is not supported"));
            }
            read.extend(call.target.as_deref_mut());
            let copies = name == operators::ADD || name == "matches";
            if copies { &mut copied } else { &mut read }.extend(&mut call.args);
        }
        Expr::Comprehension(it) => read.extend([
            &mut it.iter_range,
            &mut it.accu_init,
            &mut it.loop_cond,
            &mut it.loop_step,
            &mut it.result,
        ]),
        Expr::List(list) => copied.extend(&mut list.elements),
        Expr::Map(map) => {
            for entry in &mut map.entries {
                if let EntryExpr::MapEntry(entry) = &mut entry.expr {
                    copied.extend([&mut entry.key, &mut entry.value]);
                }
            }
        }
        Expr::Select(select) => read.push(&mut select.operand),
        Expr::Struct(_) => return Err("messages are not supported".to_owned()),
        Expr::Ident(_) | Expr::Literal(_) | Expr::Unspecified => {}
    }
    for child in read {
        add_meters(child, depth + 1)?;
    }
    for child in copied {
        add_meters(child, depth + 1)?;
        // A list's items are charged already, and so are those that a loop has gathered.
        let is_gathered = matches!(&child.expr, Expr::Ident(name) if name.starts_with('@'));
        if !is_gathered && !matches!(child.expr, Expr::List(_)) {
            let args = vec![std::mem::take(child)];
            child.expr = Expr::Call(CallExpr {
                func_name: METER.to_owned(),
                target: None,
                args,
            });
        }
    }
    Ok(())
}
