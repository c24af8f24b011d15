//! Answering a registry's `WWW-Authenticate`, by the distribution project's token protocol.

use std::collections::BTreeMap;

use serde::Deserialize;
use url::{Url, form_urlencoded};

use crate::address::Address;
use crate::credentials::RegistryLogin;
use crate::http::{Client, Request};
use crate::{Class, Error, limits};

pub(super) const HOW_TO_LOG_IN: &str =
    "check the name, and give a valid login with `helm registry login`, or in a Secret";

pub(super) struct Challenge {
    scheme: String,
    parameters: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct Grant {
    token: Option<String>,
    access_token: Option<String>,
}

impl Challenge {
    pub(super) fn parse(header: &str) -> Self {
        let (scheme, mut rest) = header.trim().split_once(' ').unwrap_or((header, ""));
        let mut parameters = BTreeMap::new();
        while let Some((name, after)) = rest.split_once('=') {
            let (after, end) = after.strip_prefix('"').map_or((after, ','), |a| (a, '"'));
            let (value, after) = after.split_once(end).unwrap_or((after, ""));
            let name = name.trim_matches([',', ' ']).to_ascii_lowercase();
            parameters.entry(name).or_insert_with(|| value.to_owned());
            rest = after;
        }
        let scheme = scheme.to_ascii_lowercase();
        Self { scheme, parameters }
    }

    /// The `Authorization` to try next, if there is one.
    pub(super) fn answer(
        &self,
        client: &mut Client,
        registry: &Url,
        repository: &str,
        login: Option<RegistryLogin>,
    ) -> Result<Option<String>, Error> {
        let token = match (self.scheme.as_str(), login) {
            (_, Some(RegistryLogin::AccessToken(token))) => token,
            ("bearer", login) => self.token(client, self.realm(registry)?, repository, login)?,
            (_, Some(RegistryLogin::Password(login))) => return Ok(Some(login.basic())),
            _ => return Ok(None),
        };
        Ok(Some(format!("Bearer {token}")))
    }

    /// The registry may name a token service on any host, as Docker Hub does.
    fn realm(&self, registry: &Url) -> Result<Url, Error> {
        let realm = self.parameters.get("realm");
        let realm = realm.and_then(|realm| Address::parse(realm).ok());
        let realm =
            realm.filter(|realm| ["https", registry.scheme()].contains(&realm.url.scheme()));
        let refused = || Error::new(Class::Forbidden, "it names no https token service");
        Ok(realm.ok_or_else(refused)?.url)
    }

    fn token(
        &self,
        client: &mut Client,
        mut realm: Url,
        repository: &str,
        login: Option<RegistryLogin>,
    ) -> Result<String, Error> {
        let scope = format!("repository:{repository}:pull");
        let mut fields = vec![("scope", scope.as_str())];
        fields.extend(
            self.parameters
                .get("service")
                .map(|s| ("service", s.as_str())),
        );
        let (mut form, mut basic) = (None, None);
        if let Some(RegistryLogin::RefreshToken(token)) = &login {
            fields.extend([("grant_type", "refresh_token"), ("refresh_token", token)]);
            fields.push(("client_id", "secateur"));
            form = Some(
                form_urlencoded::Serializer::new(String::new())
                    .extend_pairs(fields)
                    .finish(),
            );
        } else {
            realm.query_pairs_mut().extend_pairs(fields);
        }
        if let Some(RegistryLogin::Password(login)) = &login {
            basic = Some(login.basic());
        }
        let form_type = form
            .as_ref()
            .map(|_| ("content-type", "application/x-www-form-urlencoded"));
        let request = Request {
            headers: form_type.as_slice(),
            authorization: basic.as_deref(),
            body: form.as_deref().map(str::as_bytes),
        };
        let response = client.send(&realm, request)?.success(HOW_TO_LOG_IN)?;
        let grant =
            serde_json::from_slice::<Grant>(&response.bytes(limits::REGISTRY_ANSWER_BYTES)?).ok();
        let token = grant.and_then(|g| g.token.filter(|t| !t.is_empty()).or(g.access_token));
        token.ok_or_else(|| Error::new(Class::Unavailable, "its token service sent no token"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quoted_parameter_may_hold_commas() {
        let header = r#"Bearer scope="repository:a:pull,push", Realm="https://t/?a=b",service=r"#;
        let challenge = Challenge::parse(header);
        assert_eq!(challenge.scheme, "bearer");
        assert_eq!(challenge.parameters["realm"], "https://t/?a=b");
        assert_eq!(challenge.parameters["service"], "r");
    }

    #[test]
    fn a_registry_with_tls_cannot_name_a_token_service_without() {
        let challenge = Challenge::parse(r#"Bearer realm="http://t/""#);
        assert!(challenge.realm(&"https://r/".parse().unwrap()).is_err());
        assert!(challenge.realm(&"http://r/".parse().unwrap()).is_ok());
    }
}
