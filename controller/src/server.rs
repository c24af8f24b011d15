//! `/metrics`, `/healthz` and `/readyz`.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::get;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use crate::StartError;
use crate::metrics::Metrics;

/// Whether the replica has listed its Engines, or as a standby can read the Lease.
#[derive(Clone, Default)]
pub(crate) struct Readiness(Arc<AtomicBool>);

impl Readiness {
    pub(crate) fn set(&self, is_ready: bool) {
        self.0.store(is_ready, Ordering::Relaxed);
    }

    fn answer(&self) -> (StatusCode, &'static str) {
        if self.0.load(Ordering::Relaxed) {
            (StatusCode::OK, "ok\n")
        } else {
            (
                StatusCode::SERVICE_UNAVAILABLE,
                "waiting for the API server\n",
            )
        }
    }
}

pub(crate) fn routes(metrics: Arc<Metrics>, readiness: Readiness) -> Router {
    let scrape = async move || match metrics.text() {
        Ok(text) => Ok(([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], text)),
        Err(error) => Err((StatusCode::INTERNAL_SERVER_ERROR, error.to_string())),
    };
    Router::new()
        .route("/metrics", get(scrape))
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(async move || readiness.answer()))
}

/// Serves until `servers` is dropped.
pub(crate) async fn serve(
    servers: &mut JoinSet<std::io::Result<()>>,
    what: &str,
    address: SocketAddr,
    routes: Router,
) -> Result<(), StartError> {
    let failed = |cause| StartError::Listen { address, cause };
    let listener = TcpListener::bind(address).await.map_err(failed)?;
    let address = listener.local_addr().map_err(failed)?;
    tracing::info!(%address, "serving {what}");
    servers.spawn(axum::serve(listener, routes).into_future());
    Ok(())
}
