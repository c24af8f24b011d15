//! Tracks which variables are declared where the parser is, and numbers them, so that the evaluator
//! need not compare names.

use std::collections::BTreeMap;

use crate::model::tree::Variable;

pub(super) struct Scope<'a> {
    numbers: BTreeMap<&'a [u8], Variable>,
    /// For each variable, how many of its declarations are in `declared`.
    counts: Vec<usize>,
    declared: Vec<Variable>,
    pub(super) open_ranges: usize,
}

impl<'a> Scope<'a> {
    pub(super) fn new() -> Self {
        Self {
            numbers: BTreeMap::new(),
            counts: vec![1],
            declared: Vec::new(),
            open_ranges: 0,
        }
    }

    pub(super) fn declare(&mut self, name: &'a [u8]) -> Variable {
        if name == b"$" {
            return Variable::ROOT;
        }
        let variable = *self.numbers.entry(name).or_insert_with(|| {
            self.counts.push(0);
            Variable(self.counts.len() as u32 - 1)
        });
        self.counts[variable.0 as usize] += 1;
        self.declared.push(variable);
        variable
    }

    pub(super) fn find(&self, name: &[u8]) -> Option<Variable> {
        if name == b"$" {
            return Some(Variable::ROOT);
        }
        let variable = *self.numbers.get(name)?;
        (self.counts[variable.0 as usize] > 0).then_some(variable)
    }

    pub(super) fn mark(&self) -> usize {
        self.declared.len()
    }

    pub(super) fn leave(&mut self, mark: usize) {
        for variable in self.declared.drain(mark..) {
            self.counts[variable.0 as usize] -= 1;
        }
    }
}
