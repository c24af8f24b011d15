//! Holds a credential that expires, and gets the next one from its plugin, issuer or file.
//!
//! `login` asks for the current [`Pass`] before each request. Requests run side by side, and all of
//! them wait for the same renewal, so a plugin asks its questions once.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use http::HeaderValue;
use jiff::{SignedDuration, Timestamp};
use rustls::sign::CertifiedKey;
use tokio::sync::Mutex;

use super::oidc::Oidc;
use super::plugin::{Credential, Plugin};
use super::token_file::TokenFile;
use super::transport::Transport;

/// A plugin's credential is renewed this long before it expires, so that it outlasts the request.
const MARGIN: SignedDuration = SignedDuration::from_secs(60);

pub(super) enum Source {
    Plugin(Arc<Plugin>),
    Oidc(Oidc),
    File(TokenFile),
}

/// All that a request needs to be let in.
pub(super) struct Pass {
    /// Its connections present the client certificate, if there is one.
    pub(super) client: kube::Client,
    pub(super) authorization: Option<HeaderValue>,
    due: Option<Timestamp>,
    is_refused: AtomicBool,
}

pub(super) struct Renewal {
    pub(super) transport: Transport,
    pub(super) source: Source,
    pub(super) pass: Arc<Pass>,
}

impl Pass {
    pub(super) fn new(
        client: kube::Client,
        authorization: Option<HeaderValue>,
        due: Option<Timestamp>,
    ) -> Arc<Self> {
        Arc::new(Self {
            client,
            authorization,
            due,
            is_refused: AtomicBool::new(false),
        })
    }

    /// Makes the next request renew it. A credential can be revoked, or expire without saying when.
    pub(super) fn refuse(&self) {
        self.is_refused.store(true, Ordering::Relaxed);
    }

    fn is_good(&self) -> bool {
        !self.is_refused.load(Ordering::Relaxed)
            && self.due.is_none_or(|due| Timestamp::now() < due)
    }
}

/// When to run a plugin again. A credential that arrives with little time left is used to its end,
/// since a plugin that caches would hand out the same one for every request until then.
pub(super) fn due(expires: Option<Timestamp>) -> Option<Timestamp> {
    let early = expires?.checked_sub(MARGIN).ok();
    early.filter(|early| Timestamp::now() < *early).or(expires)
}

/// The error is fit to be shown.
pub(super) async fn current(renewal: Arc<Mutex<Renewal>>) -> Result<Arc<Pass>, String> {
    let mut renewal = renewal.lock_owned().await;
    if renewal.pass.is_good() {
        return Ok(renewal.pass.clone());
    }
    // In a task of its own, so that the new credential is kept even if this request is cancelled.
    let task = tokio::spawn(async move { renewal.renew().await });
    task.await.map_err(|error| error.to_string())?
}

impl Renewal {
    async fn renew(&mut self) -> Result<Arc<Pass>, String> {
        let Credential {
            authorization,
            certificate,
            expires,
        } = match &mut self.source {
            Source::File(file) => file.credential(),
            Source::Oidc(oidc) => oidc.credential().await.map_err(|error| error.to_string())?,
            Source::Plugin(plugin) => {
                let plugin = plugin.clone();
                let ran = tokio::task::spawn_blocking(move || plugin.run()).await;
                let ran = ran.map_err(|error| error.to_string())?;
                let mut credential = ran.map_err(|error| error.to_string())?;
                credential.expires = due(credential.expires);
                credential
            }
        };
        self.pass = Pass::new(self.client_for(certificate)?, authorization, expires);
        Ok(self.pass.clone())
    }

    /// A certificate is shown only when a connection opens, so a new one needs new connections.
    fn client_for(&self, certificate: Option<Arc<CertifiedKey>>) -> Result<kube::Client, String> {
        if certificate.is_none() {
            return Ok(self.pass.client.clone());
        }
        self.transport
            .client(certificate)
            .map_err(|error| error.to_string())
    }
}
