//! Copies the replica count and selector of a component's workload to its record's status. An
//! autoscaler that targets the record reads them there.

use secateur_crds::RecordStatus;
use secateur_release::RenderedComponent;
use serde_json::Value;

use super::Executor;
use crate::error::Result;

impl Executor<'_> {
    pub(super) async fn publish_scale(
        &self,
        home: &str,
        component: &RenderedComponent,
    ) -> Result<()> {
        let Some(scaling) = &component.scaling else {
            return Ok(());
        };
        let workload = self.execution.inputs.desired.objects.get(&scaling.workload);
        let mut status = Value::Null;
        if let Some(workload) = workload.filter(|it| !it.is_blocked) {
            // Only its own `/scale` knows where a custom kind keeps these. One that has none, or a user
            // who may not read it, leaves the usual fields of the status.
            let scale = match self
                .client
                .get_scale(&workload.resource, &workload.id)
                .await
            {
                Err(failure) if failure.code().is_some() => self.read(workload).await?,
                scale => Some(scale?),
            };
            status = scale
                .map(|mut it| it.body["status"].take())
                .unwrap_or_default();
        }
        let selector = status["selector"].as_str().filter(|it| !it.is_empty());
        let replicas = status["replicas"]
            .as_i64()
            .and_then(|it| it.try_into().ok());
        let status = RecordStatus {
            replicas: Some(replicas.unwrap_or(0)),
            selector: selector.or(scaling.selector.as_deref()).map(str::to_owned),
        };
        self.publish_status(home, status).await
    }
}
