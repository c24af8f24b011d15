//! Logging in with a Secret's key, or with the user's agent and key files.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use russh::client::Handle;
use russh::keys::agent::AgentIdentity;
use russh::keys::agent::client::AgentClient;
use russh::keys::{Algorithm, HashAlg, PrivateKey, PrivateKeyWithHashAlg, decode_secret_key};

use super::config::Settings;
use super::{Failure, KnownHosts};
use crate::fetch::Fetch;
use crate::{Class, Error};

struct Attempt<'a> {
    session: &'a mut Handle<KnownHosts>,
    user: &'a str,
}

pub(super) async fn log_in(
    session: &mut Handle<KnownHosts>,
    fetch: &Fetch<'_>,
    settings: &Settings,
) -> Result<(), Failure> {
    let user = &settings.user;
    let mut attempt = Attempt { session, user };
    let (accepted, fix) = if let Some((pem, passphrase)) = fetch.credentials().identity() {
        let key = decode_secret_key(pem, passphrase).or_else(|_| decode_secret_key(pem, None));
        let key = key.map_err(|_| {
            let message = "the Secret's identity is not a private key, or its password is wrong";
            Failure(Error::invalid(message))
        })?;
        (
            attempt.key(key).await?,
            "give the server the public half of the Secret's identity",
        )
    } else {
        let accepted = attempt.files(&settings.chosen_keys).await?
            || attempt.agent(settings.agent.as_deref()).await?
            || attempt.files(&settings.default_keys).await?;
        (
            accepted,
            "load one with `ssh-add`, or give a Secret with an identity",
        )
    };
    let refused = || format!("the server accepts no key for the user {user}; {fix}");
    if accepted {
        Ok(())
    } else {
        Err(Failure(Error::new(Class::Forbidden, refused())))
    }
}

impl Attempt<'_> {
    /// A file that needs a passphrase is left to the agent.
    async fn files(&mut self, paths: &[PathBuf]) -> Result<bool, Failure> {
        for pem in paths
            .iter()
            .filter_map(|path| fs::read_to_string(path).ok())
        {
            if let Ok(key) = decode_secret_key(&pem, None)
                && self.key(key).await?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn key(&mut self, key: PrivateKey) -> Result<bool, Failure> {
        let hash = self.hash_for(key.algorithm()).await?;
        let key = PrivateKeyWithHashAlg::new(Arc::new(key), hash);
        let outcome = self.session.authenticate_publickey(self.user, key).await?;
        Ok(outcome.success())
    }

    /// An agent that has gone away is like none.
    async fn agent(&mut self, socket: Option<&Path>) -> Result<bool, Failure> {
        let Some(socket) = socket else {
            return Ok(false);
        };
        let Ok(mut agent) = AgentClient::connect_uds(socket).await else {
            return Ok(false);
        };
        for identity in agent.request_identities().await.unwrap_or_default() {
            let AgentIdentity::PublicKey { key, .. } = identity else {
                continue;
            };
            let hash = self.hash_for(key.algorithm()).await?;
            let outcome = self
                .session
                .authenticate_publickey_with(self.user, key, hash, &mut agent);
            let outcome = outcome.await.map_err(|error| {
                let message = format!("the ssh agent did not sign: {error}");
                Failure(Error::new(Class::Forbidden, message))
            })?;
            if outcome.success() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn hash_for(&self, algorithm: Algorithm) -> Result<Option<HashAlg>, Failure> {
        if !algorithm.is_rsa() {
            return Ok(None);
        }
        let best = self.session.best_supported_rsa_hash().await?;
        Ok(best.unwrap_or(Some(HashAlg::Sha256)))
    }
}
