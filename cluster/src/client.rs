//! Sends one request: with a deadline, bounded retries, and never a write without the Lease.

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
use crate::failure::{Cause, Failure, Refusal};
use crate::redact::Redactor;

const IN_FLIGHT: usize = 32;
/// Longer than the 30 s that the server gives an admission webhook at most.
const DEADLINE: Duration = Duration::from_secs(40);
const ATTEMPTS: u32 = 5;
/// A busy server is asked more often than a broken one, since it says when to come back.
const ATTEMPTS_WHEN_BUSY: u32 = 10;
const ATTEMPTS_WHEN_SILENT: u32 = 2;
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

pub(crate) struct Call {
    pub(crate) method: Method,
    pub(crate) path: String,
    pub(crate) accept: &'static str,
    pub(crate) body: Option<(&'static str, Bytes)>,
    /// Such as `delete ConfigMap web/settings`.
    pub(crate) attempt: String,
    pub(crate) is_write: bool,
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

#[derive(Clone)]
pub struct Client {
    kube: kube::Client,
    url: Arc<str>,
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

    /// A client that writes only while the fence is open.
    pub fn fenced(&self, fence: Arc<Fence>) -> Self {
        Self {
            fence: Some(fence),
            ..self.clone()
        }
    }

    /// A client that writes without the Lease.
    pub fn unfenced(&self) -> Self {
        Self {
            fence: None,
            ..self.clone()
        }
    }

    /// A client that does not queue behind this one's requests.
    pub fn express(&self) -> Self {
        Self {
            slots: Arc::new(Semaphore::new(2)),
            ..self.clone()
        }
    }

    pub fn redactor(&self) -> &Redactor {
        &self.shared.redactor
    }

    pub fn has_written(&self) -> bool {
        self.shared.wrote.load(Ordering::Relaxed)
    }

    /// The UID and `resourceVersion` that each write has left.
    pub fn versions(&self) -> MutexGuard<'_, Vec<(String, String)>> {
        (self.shared.versions.lock()).unwrap_or_else(PoisonError::into_inner)
    }

    /// The server's time, to within two seconds. Runs on different machines compare by it.
    pub fn now(&self) -> Timestamp {
        let skew = SignedDuration::from_secs(self.shared.skew.load(Ordering::Relaxed));
        let now = Timestamp::now();
        now.checked_add(skew).unwrap_or(now)
    }

    pub(crate) async fn json<T: DeserializeOwned>(&self, call: &Call) -> Result<T, Failure> {
        let body = self.send(call).await?;
        serde_json::from_slice(&body).map_err(|error| unreadable(call, &error))
    }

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

    /// The body of a successful answer, still to be read.
    pub(crate) async fn open(
        &self,
        call: &Call,
        retry_after: &mut Option<Duration>,
    ) -> Result<Body, Failure> {
        let response = self.exchange(call).await?;
        self.set_clock(response.headers());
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
        let mut root: &dyn std::error::Error = error;
        while let Some(source) = root.source() {
            root = source;
        }
        call.failure(Cause::Connection {
            url: self.url.to_string(),
            problem: root.to_string(),
        })
    }

    fn set_clock(&self, headers: &HeaderMap) {
        let parser = jiff::fmt::rfc2822::DateTimeParser::new();
        if let Some(Ok(date)) = text_of(headers, header::DATE).map(|d| parser.parse_timestamp(d)) {
            let skew = date.as_second() - Timestamp::now().as_second();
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

/// Says where and not what, since the parser's message can quote a value.
pub(crate) fn unreadable(call: &Call, error: &serde_json::Error) -> Failure {
    call.failure(Cause::Unreadable(format!(
        "bad JSON at column {}",
        error.column()
    )))
}

fn text_of(headers: &HeaderMap, name: header::HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

/// From 50 ms, doubling up to 3.2 s, and up to as much again at random.
pub(crate) fn backoff(attempt: u32) -> Duration {
    let base = 50 << attempt.saturating_sub(1).min(6);
    let jitter = getrandom::u64().unwrap_or_default() % base;
    Duration::from_millis(base + jitter)
}
