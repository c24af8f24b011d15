//! Reads and rewrites a user's OIDC tokens in the kubeconfig file that defines the user.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use serde_yaml::{Mapping, Value};
use tempfile::NamedTempFile;

use super::lock::Lock;
use super::{ID_TOKEN, OidcError, REFRESH_TOKEN};

pub(in crate::connection) struct Store {
    pub(in crate::connection) path: PathBuf,
    pub(in crate::connection) user: String,
}

/// The next version of the file. It replaces the old one in a single step, so that a crash cannot
/// leave half a kubeconfig.
pub(super) struct Draft<'a> {
    store: &'a Store,
    /// With links resolved, so that a linked kubeconfig stays a link.
    target: PathBuf,
    file: NamedTempFile,
}

impl Store {
    /// The tokens that the file holds now, or none if it can no longer be read.
    pub(super) fn tokens(&self) -> Vec<(String, String)> {
        let mut document = self.read().unwrap_or_default();
        let settings = self.settings(&mut document);
        let token = |key: &str| {
            let value = settings.as_ref()?.get(key)?.as_str()?;
            Some((key.to_owned(), value.to_owned()))
        };
        [ID_TOKEN, REFRESH_TOKEN]
            .into_iter()
            .filter_map(token)
            .collect()
    }

    /// Fails now if saving would. The lock is only tried: were it held while the issuer answers, a
    /// Ctrl-C would leave it behind and block kubectl.
    pub(super) async fn prepare(&self) -> Result<Draft<'_>, OidcError> {
        drop(Lock::take(&self.path).await?);
        let prepare = || {
            let target = fs::canonicalize(&self.path)?;
            let permissions = fs::metadata(&target)?.permissions();
            if permissions.readonly() {
                return Err(io::ErrorKind::PermissionDenied.into());
            }
            let file = NamedTempFile::new_in(target.parent().unwrap_or(&target))?;
            file.as_file().set_permissions(permissions)?;
            Ok(Draft {
                store: self,
                target,
                file,
            })
        };
        prepare().map_err(|cause| self.unsaved(cause))
    }

    fn read(&self) -> io::Result<Value> {
        // The parser's own message quotes the file, credentials and all.
        serde_yaml::from_slice(&fs::read(&self.path)?).or(Err(io::ErrorKind::InvalidData.into()))
    }

    fn settings<'a>(&self, document: &'a mut Value) -> Option<&'a mut Mapping> {
        let mut users = document.get_mut("users")?.as_sequence_mut()?.iter_mut();
        let user = users.find(|it| it["name"].as_str() == Some(&self.user))?;
        let provider = user.get_mut("user")?.get_mut("auth-provider")?;
        provider.get_mut("config")?.as_mapping_mut()
    }

    fn unsaved(&self, cause: io::Error) -> OidcError {
        let path = self.path.clone();
        OidcError::Unsaved { path, cause }
    }
}

impl Draft<'_> {
    /// Reads the file afresh, so that whatever else has changed in it is kept.
    pub(super) async fn save(self, tokens: &[(String, String)]) -> Result<(), OidcError> {
        let Self {
            store,
            target,
            mut file,
        } = self;
        let _lock = Lock::take(&store.path).await?;
        let save = || {
            let mut document = store.read()?;
            let settings = store.settings(&mut document);
            let settings = settings.ok_or_else(|| io::Error::other("the user is gone from it"))?;
            for (key, value) in tokens {
                settings.insert(key.as_str().into(), value.as_str().into());
            }
            let text = serde_yaml::to_string(&document).map_err(io::Error::other)?;
            file.write_all(text.as_bytes())?;
            file.as_file().sync_all()?;
            file.persist(target)?;
            Ok(())
        };
        save().map_err(|cause| store.unsaved(cause))
    }
}
