//! The repositories that `helm repo add` has saved, so that their names, logins and certificates
//! work here too.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use url::Url;

use super::{User, read_settings};
use crate::Error;
use crate::address::Address;
use crate::login::Login;
use crate::tls::Tls;

#[derive(Deserialize)]
struct Repositories {
    repositories: Option<Vec<SavedRepository>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct SavedRepository {
    name: String,
    pub(crate) url: String,
    username: String,
    password: String,
    ca_file: String,
    cert_file: String,
    key_file: String,
}

impl User<'_> {
    pub(crate) fn helm_repository_at(self, url: &Url) -> Result<Option<SavedRepository>, Error> {
        let wanted = url.as_str().trim_end_matches('/');
        Ok(self.helm_repositories()?.into_iter().find(|saved| {
            let address = Address::parse(&saved.url);
            address.is_ok_and(|address| address.url.as_str().trim_end_matches('/') == wanted)
        }))
    }

    pub(crate) fn helm_repository_named(
        self,
        name: &str,
    ) -> Result<Option<SavedRepository>, Error> {
        let mut saved = self.helm_repositories()?.into_iter();
        Ok(saved.find(|saved| saved.name == name))
    }

    pub(super) fn helm_file(self, variable: &str, name: &str) -> Option<PathBuf> {
        let default = || match self.variable("XDG_CONFIG_HOME") {
            None if cfg!(target_os = "macos") => self.in_home("Library/Preferences/helm"),
            _ => self.in_config_home("helm"),
        };
        let home = || self.path("HELM_CONFIG_HOME").or_else(default);
        self.path(variable).or_else(|| Some(home()?.join(name)))
    }

    fn helm_repositories(self) -> Result<Vec<SavedRepository>, Error> {
        let Some(path) = self.helm_file("HELM_REPOSITORY_CONFIG", "repositories.yaml") else {
            return Ok(Vec::new());
        };
        let yaml = read_settings(&path)?;
        // serde's own message can quote a value.
        let file: Option<Repositories> = serde_yaml::from_str(&yaml).map_err(|error| {
            let (path, line) = (path.display(), error.location().map_or(1, |at| at.line()));
            Error::invalid(format!(
                "{path} is not a list of Helm repositories; see line {line}"
            ))
        })?;
        Ok(file.and_then(|file| file.repositories).unwrap_or_default())
    }
}

impl SavedRepository {
    pub(crate) fn login(&self) -> Option<Login> {
        (!self.password.is_empty()).then(|| Login {
            username: self.username.clone(),
            password: self.password.clone(),
        })
    }

    pub(crate) fn add_to(&self, tls: &mut Tls) -> Result<(), Error> {
        if !self.ca_file.is_empty() {
            tls.trust_file(Path::new(&self.ca_file))?;
        }
        if !self.cert_file.is_empty() && !self.key_file.is_empty() {
            tls.identify_by_files(Path::new(&self.cert_file), Path::new(&self.key_file))?;
        }
        Ok(())
    }
}
