//! What all requests share.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use secateur_applier::{Fingerprint, Outcome, Stop};
use secateur_crds::PendingPrune;
use secateur_operations::status::Status;
use tokio::sync::{RwLock, watch};

use crate::address::Address;
use crate::options::{Options, PlanOf};
use crate::problem::{Problem, Result};
use crate::shelf::Shelf;
use crate::site::Site;

pub(crate) struct App {
    pub(crate) sites: Vec<Arc<Site>>,
    pub(crate) plan: Option<PlanOf>,
    pub(crate) is_read_only: bool,
    pub(crate) stop: Stop,
    /// Each rollback holds this for reading, so that the server can wait for them before it ends.
    pub(crate) writing: Arc<RwLock<()>>,
    /// What became of an action, for the page that it leads to.
    pub(crate) notices: Shelf<Result<String>, 32>,
    /// Each set of deletions that was offered for approval, by Engine and digest.
    pub(crate) offered: Shelf<Arc<[PendingPrune]>, 64>,
    pub(crate) proposals: Shelf<Arc<Proposal>, 16>,
    pub(crate) rollbacks: Shelf<watch::Sender<Progress>, 16>,
    /// An Engine's last status, to show while a large one is read again.
    pub(crate) statuses: Shelf<(Instant, Arc<Status>), 8>,
}

/// The plan of a rollback, as it was shown.
pub(crate) struct Proposal {
    /// The address of its Engine.
    pub(crate) engine: Address,
    pub(crate) to: u32,
    pub(crate) basis: Fingerprint,
}

/// How far a rollback has come.
#[derive(Default)]
pub(crate) struct Progress {
    pub(crate) to: u32,
    /// How many changes it has carried out.
    pub(crate) done: usize,
    /// What each component waits for.
    pub(crate) waits: BTreeMap<String, Vec<String>>,
    pub(crate) outcome: Option<Result<Outcome>>,
}

impl App {
    pub(crate) fn new(options: Options) -> Self {
        let is_alone = options.contexts.len() == 1;
        let sites = options.contexts.into_iter();
        Self {
            sites: sites.map(|it| Arc::new(Site::new(it, is_alone))).collect(),
            plan: options.plan,
            is_read_only: options.is_read_only,
            stop: options.stop,
            writing: Arc::default(),
            notices: Shelf::default(),
            offered: Shelf::default(),
            proposals: Shelf::default(),
            rollbacks: Shelf::default(),
            statuses: Shelf::default(),
        }
    }

    /// The cluster that an address is about. Where there are several, it has to name one.
    pub(crate) fn site(&self, address: &Address) -> Result<Arc<Site>> {
        let context = address.get("context");
        let site = self
            .sites
            .iter()
            .find(|it| it.key == context || it.name == context);
        site.cloned().ok_or_else(Problem::no_page)
    }
}
