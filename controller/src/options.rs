use std::net::SocketAddr;
use std::num::NonZeroU16;
use std::path::PathBuf;

/// How one replica runs.
#[derive(Clone, Debug)]
pub struct Options {
    /// Where `/metrics`, `/healthz` and `/readyz` are served.
    pub metrics_address: SocketAddr,
    pub webhook: Option<Webhook>,
    /// Acts only while it holds the Lease of its shard.
    pub leader_elect: bool,
    /// Where the controller's own Leases are. Default: the namespace of its credentials.
    pub namespace: Option<String>,
    /// Takes the Engines with this `secateur.dev/shard` label, instead of those with none.
    pub shard: Option<String>,
    /// Refuses Engines without a `serviceAccountName`.
    pub require_service_account: bool,
    /// How many releases are worked on at once.
    pub concurrency: NonZeroU16,
}

/// The receiver of git pushes.
#[derive(Clone, Debug)]
pub struct Webhook {
    pub address: SocketAddr,
    /// Read for each request, so the secret can be rotated.
    pub secret_file: PathBuf,
}
