//! Bounds one build. Bases that each name the next twice, or a patch that copies a field into
//! itself, double the output at every step. docs/kustomize.md lists these.

use std::cell::Cell;

use crate::error::Result;
use crate::node::Node;

pub(crate) const MOST_LEVELS: usize = 200;
pub(crate) const MOST_NESTED_BASES: usize = 64;
pub(crate) const MOST_OUTPUT_MIB: usize = 256;
const MOST_MIB: usize = 512;
const MOST_OBJECTS: usize = 200_000;
const MOST_FOLDERS: usize = 20_000;
const MOST_FETCHES: usize = 1_000;
const MOST_STEPS: usize = 200_000_000;

#[derive(Default)]
pub(crate) struct Budget {
    bytes: Cell<usize>,
    objects: Cell<usize>,
    folders: Cell<usize>,
    fetches: Cell<usize>,
    steps: Cell<usize>,
}

fn charge(used: &Cell<usize>, more: usize, limit: usize, unit: (usize, &str)) -> Result<()> {
    used.set(used.get().saturating_add(more));
    if used.get() <= limit * unit.0 {
        return Ok(());
    }
    Err(format!(
        "the build goes past the limit of {limit} {}; split it",
        unit.1
    )
    .into())
}

impl Budget {
    pub(crate) fn bytes(&self, bytes: usize) -> Result<()> {
        charge(
            &self.bytes,
            bytes,
            MOST_MIB,
            (1 << 20, "MiB read and written"),
        )
    }

    pub(crate) fn objects(&self, count: usize) -> Result<()> {
        charge(&self.objects, count, MOST_OBJECTS, (1, "objects"))
    }

    pub(crate) fn folder(&self) -> Result<()> {
        charge(&self.folders, 1, MOST_FOLDERS, (1, "folders"))
    }

    pub(crate) fn fetch(&self) -> Result<()> {
        charge(
            &self.fetches,
            1,
            MOST_FETCHES,
            (1, "charts, remote bases and remote files"),
        )
    }

    /// A step is about one node visited or one name compared.
    pub(crate) fn steps(&self, count: usize) -> Result<()> {
        charge(&self.steps, count, MOST_STEPS, (1, "steps of work"))
    }

    /// For a value that is about to be put this many levels down in an object.
    pub(crate) fn write(&self, value: &Node, below: usize) -> Result<()> {
        let (bytes, levels) = value.measure();
        if levels + below > MOST_LEVELS {
            return Err(format!("it nests past the limit of {MOST_LEVELS} levels").into());
        }
        self.bytes(bytes)
    }
}
