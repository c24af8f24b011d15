//! The state of one render, as template functions reach it through their call.
//!
//! It holds all that a function may know besides its arguments: the time, the seed of random
//! values, and the cluster. Keeping these here is what makes a render repeatable.

mod api_survey;
mod cluster;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::time::SystemTime;

use secateur_gotemplate::{Call, Failure, Parsed, Str};
use sha2::{Digest, Sha256};

pub use api_survey::ApiQuestions;
pub(crate) use api_survey::ApiSurvey;
pub use cluster::Lookup;
pub(crate) use cluster::{Cluster, Forward, LookupRequest};

pub(crate) struct Host {
    now: SystemTime,
    seed: [u8; 32],
    pub(crate) used_seed: Cell<bool>,
    pub(crate) cluster: Cluster,
    pub(crate) api_survey: Rc<ApiSurvey>,
    file: RefCell<String>,
    /// How often each call site has drawn while this file ran.
    draws: RefCell<HashMap<(Str, u32), u64>>,
    pub(crate) nesting: Nesting,
}

/// What `include` and `tpl` keep during one render.
#[derive(Default)]
pub(crate) struct Nesting {
    pub(crate) includes: RefCell<Vec<Str>>,
    pub(crate) tpl_trees: RefCell<foldhash::HashMap<Str, Rc<Parsed>>>,
    pub(crate) tpl_bytes: Cell<usize>,
}

impl Host {
    pub(crate) fn new(now: SystemTime, seed: [u8; 32], cluster: Cluster) -> Self {
        Self {
            now,
            seed,
            used_seed: Cell::new(false),
            cluster,
            api_survey: Rc::default(),
            file: RefCell::default(),
            draws: RefCell::default(),
            nesting: Nesting::default(),
        }
    }

    pub(crate) fn start_file(&self, name: &str) {
        name.clone_into(&mut self.file.borrow_mut());
        self.draws.borrow_mut().clear();
    }
}

/// The release's time.
pub(crate) fn now(call: &Call) -> Result<SystemTime, Failure> {
    Ok(call.state::<Host>()?.now)
}

/// The key for one random draw. It depends on where the draw is made and not on the draws before
/// it, so a branch that a `lookup` turns off leaves every other value as it was.
pub(crate) fn draw(call: &Call) -> Result<[u8; 32], Failure> {
    let host = call.state::<Host>()?;
    host.used_seed.set(true);
    let (source, offset) = call.site();
    let mut draws = host.draws.borrow_mut();
    let count = draws.entry((source.clone(), offset)).or_default();
    *count += 1;
    let mut hash = Sha256::new_with_prefix(host.seed);
    for name in [host.file.borrow().as_bytes(), source] {
        hash.update((name.len() as u64).to_be_bytes());
        hash.update(name);
    }
    hash.update(offset.to_be_bytes());
    hash.update(count.to_be_bytes());
    Ok(hash.finalize().into())
}
