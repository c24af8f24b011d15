//! Calls the release crate to render the charts with what this run knows of the cluster.
//!
//! Rendering is synchronous, takes CPU time, and blocks on the cluster when a template calls
//! `lookup`. So it runs on a blocking thread. `run` and `stand_in` both render through here.

use std::sync::Arc;

use secateur_cluster::Discovery;
use secateur_inventory::Seal;
use secateur_release::{Desired, History, Lookups, Memo, Output, Release, Seed, Setting};

use super::Run;
use crate::error::{Fault, Result};

/// The inputs that every render of one run shares, so that repeated renders agree.
pub(super) struct Renderer<'a> {
    pub(super) run: &'a Run<'a>,
    pub(super) discovery: &'a Arc<Discovery>,
    pub(super) seed: Seed,
    pub(super) now: i64,
    /// What the renders of the run's own release have in common.
    pub(super) own: Arc<Memory>,
}

/// What several renders of one release share.
pub(super) struct Memory {
    lookups: Lookups,
    /// `None` where the release is sure to be rendered once, since remembering costs a copy.
    memo: Option<Memo>,
}

impl Memory {
    pub(super) fn new(run: &Run, discovery: &Arc<Discovery>, memo: Option<Memo>) -> Arc<Self> {
        let lookups = Lookups::new(run.client.clone(), discovery.clone());
        Arc::new(Self { lookups, memo })
    }
}

impl Renderer<'_> {
    /// The objects of the run's own release.
    pub(super) async fn desired(&self, history: History) -> Result<Desired> {
        let (release, discovery) = (self.run.release.clone(), self.discovery.clone());
        let seal = Seal::of_seed(&self.seed.bytes);
        let own = self.own.clone();
        let assemble = move |outputs| {
            let mut desired = Desired::assemble(&release, outputs, &discovery)?;
            desired.mark_earlier_draws(&seal);
            desired.looked_up = own.lookups.found();
            Ok(desired)
        };
        self.render(
            self.run.release.clone(),
            history,
            self.own.clone(),
            assemble,
        )
        .await
    }

    /// Renders `release` and passes the output to `finish`. That runs on the same blocking thread,
    /// since assembling the objects can be as much work as rendering them.
    pub(super) async fn render<T: Send + 'static>(
        &self,
        release: Release,
        history: History,
        memory: Arc<Memory>,
        finish: impl FnOnce(Vec<Output>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (client, discovery) = (self.run.client.clone(), self.discovery.clone());
        let find_unknown = self.run.diffs || self.run.options.expected.is_some();
        let (seed, now, cache) = (self.seed, self.now, self.run.options.renders.clone());
        let work = tokio::task::spawn_blocking(move || {
            let mut setting = Setting::new(client.redactor(), seed);
            (setting.history, setting.now, setting.find_unknown) = (&history, now, find_unknown);
            setting.discovery = Some(&*discovery);
            setting.lookup = Some(&memory.lookups);
            (setting.memo, setting.cache) = (memory.memo.as_ref(), cache.as_ref());
            let outputs = secateur_release::render(&release, &setting)?;
            finish(outputs)
        });
        let abrupt = |_| Fault::Internal("rendering ended abruptly".to_owned());
        work.await.map_err(abrupt)?
    }
}
