//! Keeps a local view of some objects up to date, by listing them and then watching them.
//!
//! The applier starts a [`Feed`] when it waits for objects to become ready or to disappear, and
//! looks at the [`View`] each time that it changes. The web page follows the Engines with one, and
//! learns from others when to read an engine again.

use std::collections::BTreeMap;
use std::time::Duration;

use http_body_util::BodyExt;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::client::{Call, backoff, within_deadline};
use crate::read::describe;
use crate::resource::encode;
use crate::{Client, Failure, Form, Live, Resource, Selector};

/// We ask the server to end each watch after this long. A connection that stays silent for clearly
/// longer is therefore dead, and is opened again.
const WATCH_SECONDS: u64 = 60;
const FAILURES_IN_A_ROW: u32 = 8;

/// What a [`Feed`] knows so far. Its objects lack `managedFields` and `spec.template`.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct View {
    /// Whether the first list has arrived. Until then, an empty view does not mean "no objects".
    pub is_listed: bool,
    /// The objects that match the selector, by name.
    pub objects: BTreeMap<String, Live>,
    /// The last state of each object that the watch reported as deleted, by UID. The server also
    /// reports that for an object that merely stopped matching the selector.
    pub deleted: BTreeMap<String, Live>,
    /// Why the view is no longer kept current.
    pub failure: Option<Failure>,
    /// Why it is out of date for the moment, while the feed tries again.
    pub interruption: Option<Failure>,
}

/// A background task that keeps a [`View`] up to date. It stops when this is dropped.
#[non_exhaustive]
pub struct Feed {
    pub view: watch::Receiver<View>,
    task: JoinHandle<()>,
}

struct Feeder {
    client: Client,
    resource: Resource,
    namespace: Option<String>,
    selector: Selector,
    /// With [`Form::Metadata`] no object is kept, and the view only tells that something changed.
    form: Form,
    view: watch::Sender<View>,
}

#[derive(Deserialize)]
struct Event<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

impl Feed {
    /// Starts to follow the matching objects. Call it inside a tokio runtime.
    pub fn start(
        client: &Client,
        resource: &Resource,
        namespace: Option<&str>,
        selector: Selector,
    ) -> Self {
        Self::spawn(client, resource, namespace, selector, Form::Whole)
    }

    /// Like [`start`](Self::start), for a caller that only has to know when something changes. The
    /// view holds no objects, so this is cheap however many there are.
    pub fn of_changes(
        client: &Client,
        resource: &Resource,
        namespace: Option<&str>,
        selector: Selector,
    ) -> Self {
        Self::spawn(client, resource, namespace, selector, Form::Metadata)
    }

    fn spawn(
        client: &Client,
        resource: &Resource,
        namespace: Option<&str>,
        selector: Selector,
        form: Form,
    ) -> Self {
        let (sender, view) = watch::channel(View::default());
        let feeder = Feeder {
            client: client.clone(),
            resource: resource.clone(),
            namespace: namespace.map(str::to_owned),
            selector,
            form,
            view: sender,
        };
        let task = tokio::spawn(async move {
            let failure = feeder.run().await;
            feeder.view.send_modify(|view| view.failure = Some(failure));
        });
        Self { view, task }
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Feeder {
    /// Lists and watches until a failure that retrying does not cure, and returns that failure.
    async fn run(&self) -> Failure {
        let (mut position, mut failures) = (None, 0);
        loop {
            let step = match position.take() {
                None => self.list().await.map(Some),
                Some(position) => self.watch(position).await.inspect(|_| failures = 0),
            };
            match step {
                Ok(next) => position = next,
                // 410 Gone means that our position is too old to resume from, so list again.
                Err(failure) if failure.code() == Some(410) => {}
                Err(failure) if failure.is_transient() && failures < FAILURES_IN_A_ROW => {
                    failures += 1;
                    self.view
                        .send_modify(|view| view.interruption = Some(failure));
                    tokio::time::sleep(backoff(failures)).await;
                }
                Err(failure) => return failure,
            }
            // Without this pause, a server that ends each watch at once would be asked in a tight
            // loop.
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    async fn list(&self) -> Result<String, Failure> {
        let (resource, namespace) = (&self.resource, self.namespace.as_deref());
        let (keeps, selector) = (self.form == Form::Whole, &self.selector);
        // One object is enough to learn where to watch from.
        let most = if keeps { usize::MAX } else { 1 };
        let listing = self
            .client
            .list_up_to(most, resource, namespace, selector, self.form);
        let mut listing = listing.await?;
        listing.items.retain(|_| keeps);
        self.view.send_modify(|view| {
            let named = |live: Live| (live.metadata.name.clone(), trimmed(live));
            view.objects = listing.items.into_iter().map(named).collect();
            (view.is_listed, view.interruption) = (true, None);
        });
        Ok(listing.resource_version)
    }

    /// Follows one watch to its end. Returns the `resourceVersion` to resume from, or `None` if the
    /// objects must be listed again.
    async fn watch(&self, mut position: String) -> Result<Option<String>, Failure> {
        let namespace = self.namespace.as_deref();
        let path = format!(
            "{}?watch=true&allowWatchBookmarks=true&timeoutSeconds={WATCH_SECONDS}&resourceVersion={}{}",
            self.resource.collection(namespace),
            encode(&position),
            self.selector.query(),
        );
        let call = Call::get(
            path,
            self.form.accept(),
            describe("watch", &self.resource, namespace),
        );
        let mut body = within_deadline(&call, self.client.open(&call, &mut None)).await?;
        let silence = Duration::from_secs(WATCH_SECONDS + 10);
        let mut buffer = Vec::new();
        while let Ok(Some(Ok(frame))) = tokio::time::timeout(silence, body.frame()).await {
            let data = frame.into_data().unwrap_or_default();
            for piece in data.split_inclusive(|byte| *byte == b'\n') {
                buffer.extend_from_slice(piece);
                if piece.ends_with(b"\n") {
                    let Some(next) = self.take(&std::mem::take(&mut buffer)) else {
                        return Ok(None);
                    };
                    position = next;
                }
            }
        }
        Ok(Some(position))
    }

    /// Applies one event to the view, and returns its `resourceVersion`. Returns `None` for an
    /// unreadable event or an error event, such as the one for an expired position.
    fn take(&self, line: &[u8]) -> Option<String> {
        let event: Event = serde_json::from_slice(line).ok()?;
        let live = trimmed(Live::parse(event.object.get().as_bytes(), self.form).ok()?);
        let position = live.metadata.resource_version.clone();
        match event.r#type {
            "ADDED" | "MODIFIED" | "DELETED" if self.form != Form::Whole => {
                self.view.send_modify(|_| {});
            }
            "ADDED" | "MODIFIED" => self.view.send_modify(|view| {
                view.objects.insert(live.metadata.name.clone(), live);
            }),
            "DELETED" => self.view.send_modify(|view| {
                view.objects.remove(&live.metadata.name);
                view.deleted.insert(live.metadata.uid.clone(), live);
            }),
            "BOOKMARK" => {}
            _ => return None,
        }
        Some(position)
    }
}

/// Drops the large fields that no readiness rule reads, to save memory.
fn trimmed(mut live: Live) -> Live {
    live.metadata.managed_fields = Vec::new();
    if let Some(Value::Object(spec)) = live.body.get_mut("spec") {
        spec.remove("template");
    }
    live
}
