//! Bounds what the patches of one component may do.
//!
//! A patch is applied to every object that it matches, and each `copy` can double an object, so a
//! few lines could take any amount of memory. Every change is charged here before it is made.

use json_patch::PatchOperation;
use secateur_renderer::Weight;
use serde_json::Value;

const MOST_MIB: usize = 128;
const MOST_TRIES: usize = 10_000_000;
/// As for the YAML that objects are read from. Code that walks an object recurses.
const MOST_LEVELS: usize = 200;

#[derive(Debug, thiserror::Error)]
pub(super) enum Exceeded {
    #[error("takes what the patches write past the limit of {MOST_MIB} MiB; narrow their targets")]
    Bytes,
    #[error("takes patches times objects past the limit of {MOST_TRIES}; split the component")]
    Tries,
    #[error("nests an object past the limit of {MOST_LEVELS} levels; correct its `path`")]
    Levels,
}

#[derive(Default)]
pub(super) struct Budget {
    bytes: usize,
    tries: usize,
}

impl Budget {
    /// For comparing one patch's target with this many objects.
    pub(super) fn charge_tries(&mut self, objects: usize) -> Result<(), Exceeded> {
        self.tries += objects;
        (self.tries <= MOST_TRIES)
            .then_some(())
            .ok_or(Exceeded::Tries)
    }

    pub(super) fn charge_value(&mut self, written: &Value) -> Result<(), Exceeded> {
        self.charge_bytes(written.weight())
    }

    pub(super) fn charge_operation(
        &mut self,
        operation: &PatchOperation,
        object: &Value,
    ) -> Result<(), Exceeded> {
        let written = match operation {
            PatchOperation::Add(it) => Some(&it.value),
            PatchOperation::Replace(it) => Some(&it.value),
            PatchOperation::Copy(it) => object.pointer(it.from.as_str()),
            PatchOperation::Move(it) => object.pointer(it.from.as_str()),
            PatchOperation::Remove(_) | PatchOperation::Test(_) => None,
        };
        let path = operation.path();
        if written.is_some_and(|value| path.count() + levels(value) > MOST_LEVELS) {
            return Err(Exceeded::Levels);
        }
        self.charge_bytes(path.as_str().len() + written.unwrap_or(&Value::Null).weight())
    }

    fn charge_bytes(&mut self, bytes: usize) -> Result<(), Exceeded> {
        self.bytes += bytes;
        (self.bytes <= MOST_MIB << 20)
            .then_some(())
            .ok_or(Exceeded::Bytes)
    }
}

fn levels(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(levels).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(levels).max().unwrap_or(0),
        _ => 0,
    }
}
