//! Gives the output of a component from a snapshot, where `component` would render its chart.

use secateur_inventory::kinds;

use super::component::ComponentRender;
use crate::desired::{Output, Scaling, facts};
use crate::error::Result;
use crate::{Replayed, manifest};

impl ComponentRender<'_> {
    pub(super) fn replay(&self, replayed: &Replayed) -> Result<Output> {
        let (redactor, particulars) = (self.setting.redactor, &replayed.particulars);
        let mut output = Output::new(self.component.clone(), replayed.manifests.clone());
        let (component, digest) = (&mut output.component, &particulars.input_digest);
        let (past, before) = self.past(digest);
        component.facts = match self.release.rollback {
            Some(_) => facts::restored(before.as_ref(), particulars, self.setting.now),
            None => facts::next(before.as_ref(), digest.clone(), self.setting.now),
        };
        component.has_secret_values = !particulars.secrets.is_empty();
        component.is_sensitive = component.has_secret_values;
        particulars.secrets.iter().for_each(|it| redactor.learn(it));
        let objects = replayed.manifests.iter().map(|manifest| &manifest.object);
        for secret in objects.filter(|object| manifest::kind_of(object).pair() == kinds::SECRET) {
            redactor.learn_secret(secret);
            component.is_sensitive = true;
        }
        if let Some(past) = past {
            let stays =
                |key| (particulars.install_only.as_ref()).is_none_or(|it| it.contains(&key));
            component.install_only = past.hooks.clone();
            component.install_only.retain(|id, _| stays(id.key()));
            let tests = self.tests_run(past, &component.facts, &replayed.manifests);
            component.install_only.extend(tests);
        }
        if let Some(mut scaling) = self.scaling(&replayed.manifests)? {
            scaling.source_replicas = particulars.source_replicas.unwrap_or(scaling.replicas);
            if component.facts.source_replicas == Some(scaling.source_replicas)
                && let Some(replicas) = past.and_then(|past| past.replicas)
            {
                self.rescale(&mut scaling, replicas, &mut output.manifests);
            }
            output.component.scaling = Some(scaling);
        }
        Ok(output)
    }

    /// With no chart to render the replicas that an autoscaler asks for, they go into the workload.
    fn rescale(
        &self,
        scaling: &mut Scaling,
        replicas: i32,
        manifests: &mut [secateur_renderer::Manifest],
    ) {
        let mut workloads = manifests.iter_mut();
        let workload = workloads.find(|it| self.is_manifest_of(&scaling.workload, it));
        if let Some(count) = workload.and_then(|it| it.object.pointer_mut("/spec/replicas")) {
            (*count, scaling.replicas) = (replicas.into(), replicas);
        }
    }
}
