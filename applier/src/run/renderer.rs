//! Calls the release crate to render the charts with what this run knows of the cluster.
//!
//! Rendering is synchronous, takes CPU time, and blocks on the cluster when a template calls
//! `lookup`. So it runs on a blocking thread. `run` and `stand_in` both render through here.

use std::sync::Arc;

use secateur_cluster::Discovery;
use secateur_inventory::Seal;
use secateur_release::{Desired, History, Lookups, Output, Release, Seed, Setting};

use super::Run;
use crate::error::{Fault, Result};

/// The inputs that every render of one run shares, so that repeated renders agree.
pub(super) struct Renderer<'a> {
    pub(super) run: &'a Run<'a>,
    pub(super) discovery: &'a Arc<Discovery>,
    pub(super) seed: Seed,
    pub(super) now: i64,
}

impl Renderer<'_> {
    /// The objects of the run's own release.
    pub(super) async fn desired(&self, history: History) -> Result<Desired> {
        let (release, discovery) = (self.run.release.clone(), self.discovery.clone());
        let seal = Seal::of_seed(&self.seed.bytes);
        let assemble = move |outputs, lookups: &Lookups| {
            let mut desired = Desired::assemble(&release, outputs, &discovery)?;
            desired.mark_earlier_draws(&seal);
            desired.looked_up = lookups.found();
            Ok(desired)
        };
        self.render(self.run.release.clone(), history, assemble)
            .await
    }

    /// Renders `release` and passes the output to `finish`. That runs on the same blocking thread,
    /// since assembling the objects can be as much work as rendering them.
    pub(super) async fn render<T: Send + 'static>(
        &self,
        release: Release,
        history: History,
        finish: impl FnOnce(Vec<Output>, &Lookups) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (client, discovery) = (self.run.client.clone(), self.discovery.clone());
        let lookups = Lookups::new(client.clone(), discovery.clone());
        let find_unknown = self.run.diffs || self.run.options.expected.is_some();
        let (seed, now) = (self.seed, self.now);
        let work = tokio::task::spawn_blocking(move || {
            let mut setting = Setting::new(client.redactor(), seed);
            (setting.history, setting.now, setting.find_unknown) = (&history, now, find_unknown);
            setting.discovery = Some(&*discovery);
            setting.lookup = Some(&lookups);
            let outputs = secateur_release::render(&release, &setting)?;
            finish(outputs, &lookups)
        });
        let abrupt = |_| Fault::Internal("rendering ended abruptly".to_owned());
        work.await.map_err(abrupt)?
    }
}
