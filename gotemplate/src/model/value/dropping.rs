//! Frees the values that reference counting alone cannot: maps that hold themselves, and values so
//! deep that dropping them would overflow the stack. In Go the garbage collector does this.

use std::cell::{Cell, RefCell};

use super::Value;
use super::map::WeakMap;

/// Drops nested deeper than this are queued, so that no value can overflow the stack as it dies.
const DROP_DEPTH: usize = 64;

thread_local! {
    static DROPS_RUNNING: Cell<usize> = const { Cell::new(0) };
    static DROPS_QUEUED: RefCell<Vec<Value>> = const { RefCell::new(Vec::new()) };
    static CYCLE_SUSPECTS: RefCell<Vec<WeakMap>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn drop_children(children: impl Iterator<Item = Value>) {
    let depth = DROPS_RUNNING.get();
    if depth == DROP_DEPTH {
        return DROPS_QUEUED.with_borrow_mut(|queue| queue.extend(children));
    }
    DROPS_RUNNING.set(depth + 1);
    children.for_each(drop);
    while depth == 0 && DROPS_QUEUED.with_borrow_mut(Vec::pop).is_some() {}
    DROPS_RUNNING.set(depth);
}

pub(super) fn suspect_cycle(map: WeakMap) {
    CYCLE_SUSPECTS.with_borrow_mut(|suspects| {
        if suspects.len() == suspects.capacity() {
            suspects.retain(|suspect| suspect.upgrade().is_some());
            suspects.reserve(suspects.len());
        }
        suspects.push(map);
    });
}

pub(super) fn break_cycles() {
    for map in CYCLE_SUSPECTS.take().iter().filter_map(WeakMap::upgrade) {
        map.clear();
    }
}
