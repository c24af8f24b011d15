//! Registry logins in Docker's `config.json`, a format that Helm and Kubernetes share.

use std::collections::BTreeMap;
use std::process::Command;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;

use super::program::NEXT;
use super::{Credentials, Login, User, read_settings};
use crate::Error;

/// The name under which `docker login` keeps Docker Hub.
const DOCKER_HUB: &str = "https://index.docker.io/v1/";

pub(crate) enum RegistryLogin {
    Password(Login),
    /// To be exchanged for an access token.
    RefreshToken(String),
    AccessToken(String),
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct DockerConfig {
    auths: Option<BTreeMap<String, Entry>>,
    cred_helpers: Option<BTreeMap<String, String>>,
    creds_store: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    auth: String,
    username: String,
    password: String,
    identitytoken: String,
    registrytoken: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct HelperAnswer {
    username: String,
    secret: String,
}

impl Credentials {
    /// The helpers that a Secret names are never run.
    pub(crate) fn registry_login(&self, registry: &str) -> Option<RegistryLogin> {
        let token = self.bearer_token().map(str::to_owned);
        (token.map(RegistryLogin::AccessToken))
            .or_else(|| self.login().map(RegistryLogin::Password))
            .or_else(|| self.docker()?.stored(registry))
    }
}

impl User<'_> {
    /// From `helm registry login`, or else from `docker login`.
    pub(crate) fn registry_login(self, registry: &str) -> Result<Option<RegistryLogin>, Error> {
        let helm = self.helm_file("HELM_REGISTRY_CONFIG", "registry/config.json");
        let docker = self
            .path("DOCKER_CONFIG")
            .or_else(|| self.in_home(".docker"));
        let docker = docker.map(|folder| folder.join("config.json"));
        for path in [helm, docker].into_iter().flatten() {
            let config = DockerConfig::parse(&read_settings(&path)?, &path.display().to_string())?;
            let helped = match config.helper(registry) {
                Some(helper) => self.ask_docker_helper(helper, registry)?,
                None => None,
            };
            if let Some(login) = helped.or_else(|| config.stored(registry)) {
                return Ok(Some(login));
            }
        }
        Ok(None)
    }

    fn ask_docker_helper(self, name: &str, registry: &str) -> Result<Option<RegistryLogin>, Error> {
        let program = format!("docker-credential-{name}");
        // A configuration copied from another machine must not stop an anonymous pull.
        if !self.has_program(&program) {
            tracing::warn!("{program} is configured for {registry} but is not on PATH");
            return Ok(None);
        }
        let is_hub = host_of(registry) == host_of(DOCKER_HUB);
        let server = if is_hub { DOCKER_HUB } else { registry };
        let printed = self.ask(&program, Command::new(&program).arg("get"), server)?;
        // serde's own message can quote the secret.
        let unreadable =
            |_: &_| tracing::warn!("the credential helper {program} printed no login; {NEXT}");
        let read = |json: String| {
            serde_json::from_str::<HelperAnswer>(&json)
                .inspect_err(unreadable)
                .ok()
        };
        let answer = printed.and_then(read);
        let answer = answer.filter(|answer| !answer.secret.is_empty());
        Ok(answer.map(|answer| match answer.username.as_str() {
            "<token>" => RegistryLogin::RefreshToken(answer.secret),
            _ => RegistryLogin::Password(Login {
                username: answer.username,
                password: answer.secret,
            }),
        }))
    }
}

impl DockerConfig {
    pub(super) fn parse(json: &str, label: &str) -> Result<Self, Error> {
        if json.trim_ascii().is_empty() {
            return Ok(Self::default());
        }
        // serde's own message can quote a value.
        serde_json::from_str(json).map_err(|error| {
            let line = error.line();
            Error::invalid(format!(
                "{label} is not a Docker configuration; see line {line}"
            ))
        })
    }

    fn helper(&self, registry: &str) -> Option<&str> {
        let helper = find(self.cred_helpers.as_ref(), registry).or(self.creds_store.as_ref());
        helper.map(String::as_str).filter(|name| !name.is_empty())
    }

    fn stored(&self, registry: &str) -> Option<RegistryLogin> {
        let entry = find(self.auths.as_ref(), registry)?;
        if !entry.registrytoken.is_empty() {
            return Some(RegistryLogin::AccessToken(entry.registrytoken.clone()));
        }
        if !entry.identitytoken.is_empty() {
            return Some(RegistryLogin::RefreshToken(entry.identitytoken.clone()));
        }
        let pair = BASE64_STANDARD.decode(&entry.auth).unwrap_or_default();
        let pair = String::from_utf8_lossy(&pair);
        let (username, password) = pair
            .split_once(':')
            .unwrap_or((&entry.username, &entry.password));
        (!password.is_empty()).then(|| {
            RegistryLogin::Password(Login {
                username: username.to_owned(),
                password: password.to_owned(),
            })
        })
    }
}

fn find<'a, T>(servers: Option<&'a BTreeMap<String, T>>, registry: &str) -> Option<&'a T> {
    let mut servers = servers?.iter();
    let found = servers.find(|(name, _)| host_of(name).eq_ignore_ascii_case(host_of(registry)));
    found.map(|(_, value)| value)
}

/// Keys may be whole URLs, and Docker Hub has three names.
fn host_of(server: &str) -> &str {
    let server = server.split_once("://").map_or(server, |(_, rest)| rest);
    match server.split('/').next().unwrap_or_default() {
        "index.docker.io" | "registry-1.docker.io" => "docker.io",
        host => host,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_is_found_under_any_name_of_its_registry_and_no_other() {
        let json = r#"{"auths": {"https://index.docker.io/v1/": {"auth": "aHViOmE6Yg=="},
            "reg.example:5000": {"username": "me", "password": "pw"}, "ghcr.io": {}}}"#;
        let config = DockerConfig::parse(json, "config").unwrap();
        for (registry, expected) in [
            ("registry-1.docker.io", Some("a:b")),
            ("reg.example:5000", Some("pw")),
            ("reg.example", None),
            ("ghcr.io", None),
        ] {
            let password = match config.stored(registry) {
                Some(RegistryLogin::Password(login)) => Some(login.password),
                _ => None,
            };
            assert_eq!(password.as_deref(), expected, "{registry}");
        }
    }
}
