//! Deals with dropped fields that the server puts back with the value that they had.
//!
//! That is right where the value is the default. But the server also fills a field from its mirror,
//! as `serviceAccountName` from `serviceAccount`, and silently keeps some, as a headless Service's
//! `clusterIP`. A dry run that creates the manifest under another name tells these apart: it shows
//! what the object would be if it had no past.

use secateur_cluster::{Failure, Mode};
use serde_json::Value;

use super::clashes::Settled;
use super::{Trial, answer};
use crate::fields::path::{Path, Step};

const OTHER_NAME: &str = "secateur-dry-run";

impl Trial<'_> {
    /// `settled` with each of the `dropped` fields as a new object would have it. The inner error
    /// names those that the server will not let go.
    pub(super) async fn without_comebacks(
        &self,
        dropped: &[Path],
        settled: Settled,
    ) -> Result<Result<Settled, String>, Failure> {
        let is_as_before = |path: &Path, object: &Value| {
            let value = path.get(object);
            value.is_some() && value == path.get(&self.live.body)
        };
        let mut back = Vec::from_iter(dropped.iter().filter(|path| {
            is_as_before(path, &settled.result)
                && !path.is_in("metadata")
                && !self.is_allocated(path)
        }));
        if back.is_empty() {
            return Ok(Ok(settled));
        }
        let Some(fresh) = self.as_if_new().await? else {
            return Ok(Ok(settled));
        };
        back.retain(|path| !is_as_before(path, &fresh));
        if back.is_empty() {
            return Ok(Ok(settled));
        }
        let mut sent = settled.sent;
        for path in &back {
            match path.get(&fresh) {
                Some(default) => path.set(&mut sent, default.clone()),
                None => self.remove_mirrors(path, &fresh, &mut sent),
            }
        }
        if let Ok(result) = self.ask(&sent).await? {
            back.retain(|path| is_as_before(path, &result));
            if back.is_empty() {
                return Ok(Ok(Settled { sent, result }));
            }
        }
        Ok(Err(
            Vec::from_iter(back.iter().map(|it| it.to_string())).join(", ")
        ))
    }

    /// Whether it is an address or a port of a Service. A manifest without one asks for any that is
    /// free, so the one that the Service has will do.
    fn is_allocated(&self, path: &Path) -> bool {
        let names = ["clusterIP", "clusterIPs", "nodePort", "healthCheckNodePort"];
        self.intent.object.id.kind.pair() == ("", "Service")
            && names.contains(&path.last_field())
            && !(path.last_field().starts_with("clusterIP")
                && self.live.body["spec"]["clusterIP"] == "None")
    }

    /// `None` if the server will not say, as for a kind whose names are not free.
    async fn as_if_new(&self) -> Result<Option<Value>, Failure> {
        let (resource, mut id) = (&self.intent.object.resource, self.intent.object.id.clone());
        let mut manifest = self.manifest.clone();
        manifest["metadata"]["name"] = OTHER_NAME.into();
        id.name = OTHER_NAME.to_owned();
        let created = self
            .client
            .create_strictly(resource, &id, &manifest, Mode::DryRun);
        Ok(answer(created.await)?.ok().map(|live| live.body))
    }

    /// Removes the fields beside `path` that have its value, and that a new object would not have.
    fn remove_mirrors(&self, path: &Path, fresh: &Value, object: &mut Value) {
        let (parent, value) = (path.parent(), path.get(&self.live.body));
        let siblings = parent.get(&self.live.body).and_then(Value::as_object);
        for (name, _) in siblings
            .into_iter()
            .flatten()
            .filter(|it| Some(it.1) == value)
        {
            let mirror = parent.with(Step::Field(name.clone()));
            if mirror.get(fresh).is_none() {
                mirror.remove(object);
            }
        }
    }
}
