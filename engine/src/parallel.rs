//! Runs one blocking function on many items side by side.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// More than most machines have cores, since an item may be waiting for a server.
const THREADS: usize = 8;

/// The results, in the order of the items.
pub(crate) fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take_turns = || {
        let turns = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        Vec::from_iter(turns.map_while(|index| Some((index, work(items.get(index)?)))))
    };
    let mut results = thread::scope(|scope| {
        let others = (1..items.len().min(THREADS)).map(|_| scope.spawn(take_turns));
        let (others, mut results) = (Vec::from_iter(others), take_turns());
        for other in others {
            results.extend((other.join()).unwrap_or_else(|it| std::panic::resume_unwind(it)));
        }
        results
    });
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
