//! Keeps a component untouched if the server would refuse one of its changes.
//!
//! The planner has had each change dry-run, and lists the refusals that count. The server is asked
//! about those once more when the component's turn comes, since its dependencies or its hooks may
//! have cured them by then. See rule 29 in docs/safety-rules.md.

use secateur_release::{Object, RenderedComponent};

use super::{Executor, all};
use crate::error::{Fault, Result};
use crate::observe::trial::{self, Route};
use crate::plan::{self, Checkpoint};

impl Executor<'_> {
    /// Whether the plan expects the component to be refused before its first write.
    pub(super) fn is_in_doubt(&self, component: &str) -> bool {
        self.refused(component, Checkpoint::Start).next().is_some()
    }

    fn refused(&self, component: &str, at: Checkpoint) -> impl Iterator<Item = &Object> {
        let refused = self.execution.schedule.refused.iter();
        let refused = refused.filter(move |(_, checkpoint)| **checkpoint == at);
        let objects = refused.filter_map(|(id, _)| self.execution.inputs.desired.objects.get(id));
        objects.filter(move |object| object.component == component)
    }

    pub(super) async fn preflight(
        &self,
        component: &RenderedComponent,
        at: Checkpoint,
    ) -> Result<()> {
        let mut asked = Vec::new();
        for object in self.refused(component.name(), at) {
            asked.push(self.ask_again(object));
        }
        all(asked).await.map_err(|refusal| {
            let component = component.name().to_owned();
            Fault::Refused { component, refusal }.into()
        })
    }

    async fn ask_again(&self, object: &Object) -> Result<()> {
        let step = self.execution.schedule.steps.get(&object.id);
        let intent = self.intent(object, step.map_or(&[], |step| &step.yielded));
        let route = match self
            .read(object)
            .await?
            .filter(|it| !it.metadata.is_terminating())
        {
            Some(live) => trial::of_existing(&self.client, intent, &live).await?,
            None => trial::of_new(&self.client, intent).await?,
        };
        match route {
            Route::Immutable(fields) => Err(plan::immutable(object, fields).into()),
            Route::Refused(refusal)
                if refusal.foretells_a_refusal() && !self.may_be_early(object, &refusal) =>
            {
                Err(self.blame_an_orphan(object, refusal).await)
            }
            _ => Ok(()),
        }
    }
}
