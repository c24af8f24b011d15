//! Sends requests to the API server, with a deadline and a bounded number of retries.
//!
//! The `read`, `write` and `lookup` modules add the public methods of [`Client`]. Each describes
//! its request as a `Call` and sends it from here, so the limit on concurrent requests, the check
//! of the [`Fence`] and the redaction of errors are each written once.

use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, Method, Response, header};
use jiff::{SignedDuration, Timestamp};
use kube::client::Body;
use serde::de::DeserializeOwned;
use tokio::sync::Semaphore;

use crate::Fence;
use crate::failure::{Cause, Failure, Refusal, root_cause};
use crate::warnings::Warnings;
use secateur_secrets::Redactor;

/// How many requests one client may have under way at once.
const IN_FLIGHT: usize = 32;
/// Longer than the 30 s that the server gives an admission webhook at most, so that a slow webhook
/// shows up as the server's error, which names it, and not as our timeout.
const DEADLINE: Duration = Duration::from_secs(40);
const ATTEMPTS: u32 = 5;
/// A busy server is asked more often than a broken one, since it says when to come back.
const ATTEMPTS_WHEN_BUSY: u32 = 10;
/// Kept low because each unanswered attempt takes a whole `DEADLINE`.
const ATTEMPTS_WHEN_SILENT: u32 = 2;
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// One request, in a form that can be sent again.
pub(crate) struct Call {
    pub(crate) method: Method,
    pub(crate) path: String,
    pub(crate) accept: &'static str,
    /// The media type and the bytes.
    pub(crate) body: Option<(&'static str, Bytes)>,
    /// What the request is for, in words for an error, such as `delete ConfigMap web/settings`.
    pub(crate) attempt: String,
    /// Whether it can change the cluster, and so must pass the fence. A dry run cannot.
    pub(crate) is_write: bool,
    /// Whether the body is a Secret. The server's refusal could then quote it, and is withheld.
    pub(crate) sends_secret: bool,
}

impl Call {
    pub(crate) fn get(path: String, accept: &'static str, attempt: String) -> Self {
        Self {
            method: Method::GET,
            path,
            accept,
            body: None,
            attempt,
            is_write: false,
            sends_secret: false,
        }
    }

    pub(crate) fn failure(&self, cause: Cause) -> Failure {
        Failure {
            attempt: self.attempt.clone(),
            cause,
        }
    }
}

/// Reads and writes objects on behalf of one run, that is, one plan or apply of one engine.
///
/// Get one from [`Connection::session`](crate::Connection::session). Its clones share the limit on
/// concurrent requests, the [`Redactor`] and the list of what was written.
#[derive(Clone)]
pub struct Client {
    kube: kube::Client,
    url: Arc<str>,
    /// The user to impersonate, if any.
    user: Option<Arc<str>>,
    slots: Arc<Semaphore>,
    fence: Option<Arc<Fence>>,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    redactor: Redactor,
    /// Seconds that the server's clock is ahead of ours.
    skew: AtomicI64,
    wrote: AtomicBool,
    versions: Mutex<Vec<(String, String)>>,
    warnings: Mutex<Warnings>,
}

impl Client {
    pub(crate) fn new(kube: kube::Client, url: Arc<str>, user: Option<Arc<str>>) -> Self {
        Self {
            kube,
            url,
            user,
            slots: Arc::new(Semaphore::new(IN_FLIGHT)),
            fence: None,
            shared: Arc::default(),
        }
    }

    /// A client that writes only while `fence` is open. Reads and dry runs are not affected.
    pub fn fenced(&self, fence: Arc<Fence>) -> Self {
        Self {
            fence: Some(fence),
            ..self.clone()
        }
    }

    /// A client that ignores the fence, for the few writes that cannot depend on the Lease, such as
    /// creating the Namespace that the Lease is stored in.
    pub fn unfenced(&self) -> Self {
        Self {
            fence: None,
            ..self.clone()
        }
    }

    /// A client that does not queue behind this one's requests. The Lease is renewed through one,
    /// so that a large apply cannot delay a renewal until the Lease expires.
    pub fn express(&self) -> Self {
        Self {
            slots: Arc::new(Semaphore::new(2)),
            ..self.clone()
        }
    }

    /// Knows the values of the Secrets that this client has read, and hides them in text.
    pub fn redactor(&self) -> &Redactor {
        &self.shared.redactor
    }

    /// Whether any write was attempted. One that failed counts too, since it may have landed.
    pub fn has_written(&self) -> bool {
        self.shared.wrote.load(Ordering::Relaxed)
    }

    /// The UID and `resourceVersion` that each successful write returned. They let a watcher tell
    /// this run's own changes from someone else's.
    pub fn versions(&self) -> MutexGuard<'_, Vec<(String, String)>> {
        (self.shared.versions.lock()).unwrap_or_else(PoisonError::into_inner)
    }

    /// What the server has warned of in its answers to writes and dry runs, as notes for the user.
    pub fn warnings(&self) -> Vec<String> {
        self.collected_warnings().notes(self.redactor())
    }

    fn collected_warnings(&self) -> MutexGuard<'_, Warnings> {
        (self.shared.warnings.lock()).unwrap_or_else(PoisonError::into_inner)
    }

    /// The server's time, to within two seconds, going by the `Date` header of its last answer.
    /// Runs on different machines use it to compare times even if their own clocks disagree.
    pub fn now(&self) -> Timestamp {
        let skew = SignedDuration::from_secs(self.shared.skew.load(Ordering::Relaxed));
        let now = Timestamp::now();
        now.checked_add(skew).unwrap_or(now)
    }

    pub(crate) async fn json<T: DeserializeOwned>(&self, call: &Call) -> Result<T, Failure> {
        let body = self.send(call).await?;
        serde_json::from_slice(&body).map_err(|error| unreadable(call, &error))
    }

    /// Returns the body of the answer, and tries again after a failure that may be temporary.
    pub(crate) async fn send(&self, call: &Call) -> Result<Bytes, Failure> {
        let mut attempt = 0;
        loop {
            attempt += 1;
            let mut retry_after = None;
            let failure = match self.send_once(call, &mut retry_after).await {
                Ok(body) => return Ok(body),
                Err(failure) => failure,
            };
            let allowed = match (&failure.cause, failure.code()) {
                (Cause::Deadline(_), _) => ATTEMPTS_WHEN_SILENT,
                (_, Some(429)) => ATTEMPTS_WHEN_BUSY,
                _ => ATTEMPTS,
            };
            if attempt >= allowed || !failure.is_transient() {
                return Err(failure);
            }
            let pause = retry_after.unwrap_or_default() + backoff(attempt);
            tokio::time::sleep(pause.min(LONGEST_PAUSE)).await;
        }
    }

    async fn send_once(
        &self,
        call: &Call,
        retry_after: &mut Option<Duration>,
    ) -> Result<Bytes, Failure> {
        let _slot = self.slots.acquire().await;
        // The fence is checked on every attempt and after the wait for a slot, because the Lease
        // can be lost during either.
        if call.is_write {
            if self.fence.as_ref().is_some_and(|fence| !fence.is_open()) {
                return Err(call.failure(Cause::LeaseLost));
            }
            self.shared.wrote.store(true, Ordering::Relaxed);
        }
        within_deadline(call, async {
            let body = self.open(call, retry_after).await?.collect_bytes().await;
            body.map_err(|error| self.broken(call, &error))
        })
        .await
    }

    /// Sends the request once, and returns the body unread so that a watch can stream it. On a
    /// refusal, `retry_after` is set to the pause that the server asked for.
    pub(crate) async fn open(
        &self,
        call: &Call,
        retry_after: &mut Option<Duration>,
    ) -> Result<Body, Failure> {
        let response = self.exchange(call).await?;
        self.set_clock(response.headers());
        // Listing a deprecated kind is warned of too, but says nothing about the release.
        if call.body.is_some() && call.method != Method::DELETE {
            self.collected_warnings()
                .collect(&call.attempt, call.sends_secret, response.headers());
        }
        let status = response.status();
        if status.is_success() {
            return Ok(response.into_body());
        }
        let seconds = text_of(response.headers(), header::RETRY_AFTER).and_then(|s| s.parse().ok());
        *retry_after = seconds.map(|seconds| Duration::from_secs(seconds).min(LONGEST_PAUSE));
        let body = response
            .into_body()
            .collect_bytes()
            .await
            .unwrap_or_default();
        let refusal = Refusal::parse(status.as_u16(), &body, self.redactor(), call.sends_secret);
        Err(call.failure(Cause::Refused(Box::new(refusal))))
    }

    async fn exchange(&self, call: &Call) -> Result<Response<Body>, Failure> {
        let mut request = http::Request::builder()
            .method(&call.method)
            .uri(&call.path)
            .header(header::ACCEPT, call.accept)
            .header(
                header::USER_AGENT,
                concat!("secateur/", env!("CARGO_PKG_VERSION")),
            );
        if let Some(user) = &self.user {
            request = request.header("Impersonate-User", &**user);
        }
        let request = match &call.body {
            Some((media_type, body)) => {
                (request.header(header::CONTENT_TYPE, *media_type)).body(Body::from(body.clone()))
            }
            None => request.body(Body::empty()),
        };
        let request = request.map_err(|e| call.failure(Cause::Unreadable(e.to_string())))?;
        let response = self.kube.send(request).await;
        response.map_err(|error| self.broken(call, &error))
    }

    fn broken(&self, call: &Call, error: &kube::Error) -> Failure {
        // `login` has put every failure to log in into this form, with no plugin's output in it.
        if let kube::Error::Auth(kube::client::AuthError::AuthExec(problem)) = error {
            return call.failure(Cause::Credentials(problem.clone()));
        }
        call.failure(Cause::Connection {
            url: self.url.to_string(),
            problem: root_cause(error),
        })
    }

    fn set_clock(&self, headers: &HeaderMap) {
        let parser = jiff::fmt::rfc2822::DateTimeParser::new();
        if let Some(Ok(date)) = text_of(headers, header::DATE).map(|d| parser.parse_timestamp(d)) {
            let skew = date.as_second() - Timestamp::now().as_second();
            // The header has whole seconds, so a difference of one can be mere rounding.
            let skew = if skew.abs() <= 1 { 0 } else { skew };
            self.shared.skew.store(skew, Ordering::Relaxed);
        }
    }
}

pub(crate) async fn within_deadline<T>(
    call: &Call,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    let result = tokio::time::timeout(DEADLINE, work).await;
    result.unwrap_or_else(|_| Err(call.failure(Cause::Deadline(DEADLINE.as_secs()))))
}

/// Reports only where the JSON is bad, since the parser's message can quote a Secret's value.
pub(crate) fn unreadable(call: &Call, error: &serde_json::Error) -> Failure {
    call.failure(Cause::Unreadable(format!(
        "bad JSON at column {}",
        error.column()
    )))
}

fn text_of(headers: &HeaderMap, name: header::HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

/// The pause before a retry. It starts at 50 ms and doubles up to 3.2 s. Up to as much again is
/// added at random, so that requests that failed together do not all come back together.
pub(crate) fn backoff(attempt: u32) -> Duration {
    let base = 50 << attempt.saturating_sub(1).min(6);
    let jitter = getrandom::u64().unwrap_or_default() % base;
    Duration::from_millis(base + jitter)
}
