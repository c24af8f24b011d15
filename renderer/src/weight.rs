//! Estimates the memory that values, objects and charts take.
//!
//! The limits in this crate hold for one chart. A release has many, and patches that add to them, so
//! its callers keep totals of their own, in the units that the YAML reader counts in.

use serde_json::{Map, Value};

use crate::yaml::{MAP_BYTES, NODE_BYTES};
use crate::{Chart, Files};

/// About how many bytes of memory something takes. Parsed YAML can take a hundred times its text.
pub trait Weight {
    fn weight(&self) -> usize;
}

impl Weight for Value {
    fn weight(&self) -> usize {
        match self {
            Self::Object(map) => map.weight(),
            Self::Array(items) => NODE_BYTES + items.iter().map(Self::weight).sum::<usize>(),
            Self::String(text) => NODE_BYTES + text.len(),
            Self::Null | Self::Bool(_) | Self::Number(_) => NODE_BYTES,
        }
    }
}

impl Weight for Map<String, Value> {
    fn weight(&self) -> usize {
        let entry = |(key, value): (&String, &Value)| NODE_BYTES + key.len() + value.weight();
        MAP_BYTES + self.iter().map(entry).sum::<usize>()
    }
}

impl Weight for Files {
    fn weight(&self) -> usize {
        let files = self.iter();
        files
            .map(|(path, bytes)| 2 * NODE_BYTES + path.len() + bytes.len())
            .sum()
    }
}

impl Weight for Chart {
    fn weight(&self) -> usize {
        let subcharts: usize = self.0.subcharts.iter().map(Self::weight).sum();
        self.0.files.weight() + self.0.values.weight() + subcharts
    }
}
