//! `POST /hooks/git`: a git server's signed notice that a repository has moved.
//!
//! A genuine notice is passed to the leaders through the [`Relay`]. It only makes Engines ask their
//! own source again, so nothing in its body is trusted, and a replayed one costs one fetch.

mod payload;
mod signature;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use prometheus::IntCounterVec;
use tokio::sync::Semaphore;
use tokio::time::{Duration, timeout};

use crate::metrics::Metrics;
use crate::watch::Relay;
use crate::{StartError, Webhook};

/// A body must be read before its signature can be checked, so anyone can make us hold one. Both
/// their size and their number are therefore limited.
const LARGEST_BODY: usize = 5 << 20;
const MOST_BODIES: usize = 8;
const PATIENCE: Duration = Duration::from_secs(8);

#[derive(Clone, Copy)]
enum Answer {
    Accepted,
    Unauthorized,
    Invalid,
    Failed,
}

impl Answer {
    const ALL: [Self; 4] = [
        Self::Accepted,
        Self::Unauthorized,
        Self::Invalid,
        Self::Failed,
    ];

    fn label(self) -> &'static str {
        match self {
            Self::Accepted => "accepted",
            Self::Unauthorized => "unauthorized",
            Self::Invalid => "invalid",
            Self::Failed => "failed",
        }
    }

    fn response(self) -> (StatusCode, &'static str) {
        match self {
            Self::Accepted => (StatusCode::ACCEPTED, "accepted\n"),
            Self::Unauthorized => (
                StatusCode::UNAUTHORIZED,
                "the signature is wrong or absent\n",
            ),
            Self::Invalid => (
                StatusCode::BAD_REQUEST,
                "send JSON of up to 5 MiB that names a repository\n",
            ),
            Self::Failed => (StatusCode::SERVICE_UNAVAILABLE, "try again\n"),
        }
    }
}

struct Receiver {
    secret_file: PathBuf,
    relay: Relay,
    bodies: Semaphore,
    requests: IntCounterVec,
}

pub(super) fn routes(
    hook: &Webhook,
    relay: Relay,
    metrics: &Metrics,
) -> Result<Router, StartError> {
    let path = hook.secret_file.clone();
    read_secret(&path).map_err(|cause| StartError::WebhookSecret { path, cause })?;
    for answer in Answer::ALL {
        metrics
            .webhooks
            .with_label_values(&[answer.label()])
            .reset();
    }
    let receiver = Arc::new(Receiver {
        secret_file: hook.secret_file.clone(),
        relay,
        bodies: Semaphore::new(MOST_BODIES),
        requests: metrics.webhooks.clone(),
    });
    let handler = async move |headers: HeaderMap, body: Body| {
        let answer = timeout(PATIENCE, receiver.receive(&headers, body)).await;
        let answer = answer.unwrap_or(Answer::Failed);
        receiver.requests.with_label_values(&[answer.label()]).inc();
        answer.response()
    };
    Ok(Router::new().route("/hooks/git", post(handler)))
}

impl Receiver {
    async fn receive(&self, headers: &HeaderMap, body: Body) -> Answer {
        let _room = self.bodies.acquire().await;
        let Ok(body) = to_bytes(body, LARGEST_BODY).await else {
            return Answer::Invalid;
        };
        let secret = match read_secret(&self.secret_file) {
            Ok(secret) => secret,
            Err(error) => return failed(format_args!("cannot read the webhook's secret: {error}")),
        };
        if !signature::is_genuine(&secret, headers, &body) {
            return Answer::Unauthorized;
        }
        let repositories = payload::repositories(&body);
        if repositories.is_empty() {
            let is_test = payload::is_connection_test(&body);
            return if is_test {
                Answer::Accepted
            } else {
                Answer::Invalid
            };
        }
        let announced = self.relay.announce(&repositories).await;
        announced.map_or_else(failed, |()| Answer::Accepted)
    }
}

fn failed(error: impl std::fmt::Display) -> Answer {
    tracing::warn!("{error}");
    Answer::Failed
}

fn read_secret(path: &Path) -> io::Result<Vec<u8>> {
    match std::fs::read(path)?.trim_ascii() {
        [] => Err(io::Error::other("the file is empty")),
        secret => Ok(secret.to_vec()),
    }
}
