//! The settings of a replica, which the binary fills from the flags of `secateur controller`.

use std::net::SocketAddr;
use std::num::NonZeroU16;
use std::path::PathBuf;

/// How one replica runs.
#[derive(Clone, Debug)]
pub struct Options {
    /// Where `/metrics`, `/healthz` and `/readyz` are served.
    pub metrics_address: SocketAddr,
    /// Without it, a push is noticed only at the Engine's next poll.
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
    /// Apart from the metrics' address, so that it alone can be exposed to a git server.
    pub address: SocketAddr,
    /// Read for each request, so the secret can be rotated.
    pub secret_file: PathBuf,
}
