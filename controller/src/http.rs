//! The controller's two servers. One has `/metrics`, `/healthz` and `/readyz`; the other, if it is
//! asked for, receives git pushes. Standbys serve both, just as the leader does.

mod webhook;

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::get;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use crate::StartError;
use crate::metrics::Metrics;
use crate::replica::{Readiness, Replica};

/// Starts the servers, which run until the result is dropped.
pub(crate) async fn listen(replica: &Replica) -> Result<JoinSet<std::io::Result<()>>, StartError> {
    let (mut servers, options) = (JoinSet::new(), &replica.options);
    if let Some(hook) = &options.webhook {
        let routes = webhook::routes(hook, replica.relay.clone(), &replica.metrics)?;
        serve(&mut servers, "webhooks", hook.address, routes).await?;
    }
    let routes = routes(replica.metrics.clone(), replica.readiness.clone());
    serve(&mut servers, "metrics", options.metrics_address, routes).await?;
    Ok(servers)
}

fn routes(metrics: Arc<Metrics>, readiness: Readiness) -> Router {
    let scrape = async move || match metrics.text() {
        Ok(text) => Ok(([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], text)),
        Err(error) => Err((StatusCode::INTERNAL_SERVER_ERROR, error.to_string())),
    };
    Router::new()
        .route("/metrics", get(scrape))
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(async move || answer(&readiness)))
}

fn answer(readiness: &Readiness) -> (StatusCode, &'static str) {
    if readiness.is_ready() {
        (StatusCode::OK, "ok\n")
    } else {
        (
            StatusCode::SERVICE_UNAVAILABLE,
            "waiting for the API server\n",
        )
    }
}

/// Serves until `servers` is dropped.
async fn serve(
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
