//! Bounds on the time, memory and stack that templates may take.
//!
//! The parser, the evaluator and the host's functions all pay from one [`Budget`]. Time is counted
//! in steps and not by the clock, so a slow machine does not fail a chart that a fast one renders.

use std::cell::Cell;

use crate::Failure;
use crate::memory;

/// Copying this many bytes costs about as much as evaluating one node.
const BYTES_PER_STEP: usize = 32;

/// The most that one render may take.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Work in all. A step is a node evaluated or a value visited: some tens of nanoseconds.
    pub steps: u64,
    /// Bytes that the thread's values and unfinished output may hold at one time.
    pub memory: usize,
    /// How deep templates may call templates, and how deep a value may be when it is walked.
    pub depth: usize,
    /// Bytes of stack that may be used below the frame that made the budget.
    pub stack: usize,
}

/// What is left of the [`Limits`].
#[derive(Debug)]
pub struct Budget {
    limits: Limits,
    steps: Cell<u64>,
    depth: Cell<usize>,
    stack_start: usize,
}

impl Budget {
    /// Make it on the thread that will use it, since the stack is measured from this call.
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            steps: Cell::new(0),
            depth: Cell::new(0),
            stack_start: stack_position(),
        }
    }

    /// Pays for work that is about to be done.
    #[inline]
    pub fn step(&self, steps: usize) -> Result<(), Failure> {
        self.steps
            .set(self.steps.get().saturating_add(steps as u64));
        if self.steps.get() > self.limits.steps {
            return Err(exceeded("take more than", self.limits.steps, "steps"));
        }
        Ok(())
    }

    /// What the thread's values and unfinished output hold now.
    pub fn live_bytes(&self) -> usize {
        memory::live_bytes()
    }

    /// Checks that a buffer of this size fits beside the values that are alive.
    #[inline]
    pub fn fits(&self, bytes: usize) -> Result<(), Failure> {
        if memory::live_bytes().saturating_add(bytes) > self.limits.memory {
            return Err(exceeded(
                "need more than",
                self.limits.memory as u64 >> 20,
                "MiB of memory",
            ));
        }
        Ok(())
    }

    /// Checks that a buffer of this size fits, and pays for filling it.
    #[inline]
    pub fn reserve(&self, bytes: usize) -> Result<(), Failure> {
        self.fits(bytes)?;
        self.step(1 + bytes / BYTES_PER_STEP)
    }

    #[inline]
    pub(crate) fn check_stack(&self) -> Result<(), Failure> {
        if self.stack_start.abs_diff(stack_position()) > self.limits.stack {
            let limit = self.limits.stack as u64 >> 20;
            return Err(exceeded("nest too deep for", limit, "MiB of stack"));
        }
        Ok(())
    }

    /// Runs one level of a recursion. Maps can hold themselves, so every walk of a value needs this.
    #[inline]
    pub fn descend<T, E: From<Failure>>(
        &self,
        level: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let depth = self.depth.get();
        self.check_stack()?;
        if depth >= self.limits.depth {
            return Err(exceeded("nest more than", depth as u64, "levels deep").into());
        }
        self.reserve(0)?;
        self.depth.set(depth + 1);
        let result = level();
        self.depth.set(depth);
        result
    }
}

#[inline]
fn stack_position() -> usize {
    let marker = 0u8;
    (&raw const marker).addr()
}

#[cold]
fn exceeded(verb: &str, limit: u64, unit: &str) -> Failure {
    Failure::limit(format!(
        "the templates {verb} {limit} {unit}, which is the limit"
    ))
}
