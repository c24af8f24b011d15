//! Credentials from a Kubernetes Secret. The keys are those that Flux reads, so an existing Secret
//! can be used as it is.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::docker::DockerConfig;
use crate::Error;
use crate::digest::Digest;
use crate::login::Login;
use crate::tls::Tls;

const KEYS: &str = "username and password, bearerToken, identity and known_hosts, \
                    .dockerconfigjson, ca.crt, or tls.crt and tls.key";

/// What a Secret gives for one source. The default is none.
#[derive(Clone, Default)]
pub struct Credentials(Arc<Fields>);

#[derive(Default)]
struct Fields {
    username: Option<String>,
    password: Option<String>,
    bearer_token: Option<String>,
    identity: Option<String>,
    known_hosts: Option<String>,
    docker: Option<DockerConfig>,
    tls: Tls,
    fingerprint: String,
}

impl Credentials {
    /// Reads the decoded data of a Secret with Flux's keys.
    pub fn from_secret(
        data: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<[u8]>)>,
    ) -> Result<Self, Error> {
        let data = data.into_iter().map(|(key, value)| {
            let value = String::from_utf8_lossy(value.as_ref()).into_owned();
            (key.as_ref().to_owned(), value)
        });
        let fields = Fields::read(&data.filter(|(_, value)| !value.is_empty()).collect())?;
        match fields.fault() {
            Some(fault) => Err(Error::invalid(format!("the Secret {fault}"))),
            None => Ok(Self(Arc::new(fields))),
        }
    }

    /// Only what tells a true server from a false one, which is safe to use with any server.
    pub(crate) fn trust_only(&self) -> Self {
        Self(Arc::new(Fields {
            known_hosts: self.0.known_hosts.clone(),
            tls: self.0.tls.trust_only(),
            fingerprint: format!("trust of {}", self.0.fingerprint),
            ..Fields::default()
        }))
    }

    /// The value of an `Authorization` header.
    pub(crate) fn authorization(&self) -> Option<String> {
        let bearer = self.0.bearer_token.as_ref().map(|t| format!("Bearer {t}"));
        bearer.or_else(|| self.login().map(|login| login.basic()))
    }

    pub(super) fn login(&self) -> Option<Login> {
        // Beside a key, the password is its passphrase, which is for no server to see.
        if self.0.identity.is_some() {
            return None;
        }
        Some(Login {
            username: self.0.username.clone()?,
            password: self.0.password.clone()?,
        })
    }

    pub(super) fn bearer_token(&self) -> Option<&str> {
        self.0.bearer_token.as_deref()
    }

    /// An ssh key and its passphrase.
    pub(crate) fn identity(&self) -> Option<(&str, Option<&str>)> {
        Some((self.0.identity.as_deref()?, self.0.password.as_deref()))
    }

    pub(crate) fn known_hosts(&self) -> Option<&str> {
        self.0.known_hosts.as_deref()
    }

    pub(super) fn docker(&self) -> Option<&DockerConfig> {
        self.0.docker.as_ref()
    }

    pub(crate) fn tls(&self) -> &Tls {
        &self.0.tls
    }

    pub(crate) fn fingerprint(&self) -> &str {
        &self.0.fingerprint
    }
}

impl Fields {
    fn read(data: &BTreeMap<String, String>) -> Result<Self, Error> {
        let any = |keys: &[&str]| keys.iter().find_map(|key| data.get(*key));
        // `echo token > file` leaves a line end that was never part of the token.
        let line = |key| Some(data.get(key)?.trim_end_matches(['\r', '\n']).to_owned());
        let mut tls = Tls::default();
        if let Some(pem) = any(&["ca.crt", "caFile"]) {
            tls.trust(pem.as_bytes(), "the Secret's ca.crt")?;
        }
        match (any(&["tls.crt", "certFile"]), any(&["tls.key", "keyFile"])) {
            (None, None) => {}
            (Some(chain), Some(key)) => {
                let label = "the Secret's tls.crt and tls.key";
                tls.identify(chain.as_bytes(), key.as_bytes(), label)?;
            }
            _ => return Err(Error::invalid("the Secret needs both tls.crt and tls.key")),
        }
        let docker = data.get(".dockerconfigjson");
        let docker = docker.map(|json| DockerConfig::parse(json, "the Secret's .dockerconfigjson"));
        let parts = data.iter().flat_map(|(key, value)| [key, value]);
        Ok(Self {
            username: line("username"),
            password: line("password"),
            bearer_token: line("bearerToken"),
            identity: data.get("identity").cloned(),
            known_hosts: data.get("known_hosts").cloned(),
            docker: docker.transpose()?,
            tls,
            fingerprint: Digest::of_parts(parts).hex().to_owned(),
        })
    }

    fn fault(&self) -> Option<String> {
        let texts = [&self.password, &self.bearer_token, &self.identity];
        let has_text = texts.iter().any(|text| text.is_some()) || self.known_hosts.is_some();
        if self.identity.is_none() && self.username.is_some() != self.password.is_some() {
            Some("needs both username and password".into())
        } else if self.username.is_some() && self.bearer_token.is_some() {
            Some("has both a username and a bearerToken; keep one".into())
        } else if !has_text && self.docker.is_none() && self.tls.is_empty() {
            Some(format!(
                "holds no credential that can be used; give it {KEYS}"
            ))
        } else {
            None
        }
    }
}
