//! Finds the keys for a file that is encrypted with SOPS, and decides what it means to have none.
//!
//! With a cluster it is an error, since what is loaded may be applied or swept by. Without one the
//! values become placeholders, so that a pull request can be reviewed by those who have no key.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use bytes::Bytes;
use secateur_crds::ValuesKind;
use secateur_secrets::{Keys, Plain, decrypt, disguise, looks_encrypted};
use secateur_source::Mode;

use super::inputs::Inputs;
use crate::{Error, Precondition};

/// What one load knows about its keys.
#[derive(Default)]
pub(crate) struct Keyring {
    own: OnceLock<Result<Keys, String>>,
    /// The user's own keys with those of a Secret, by its namespace and name.
    stored: Mutex<BTreeMap<Option<SecretName>, Arc<Ring>>>,
    has_disguised: AtomicBool,
}

type SecretName = (String, String);

struct Ring {
    keys: Keys,
    /// Why the Secret could not be read.
    unread: Option<Arc<Error>>,
}

impl Keyring {
    /// Forbids applying a release that holds placeholders.
    pub(crate) fn refusal(&self) -> Option<Precondition> {
        let refusal = "files that are encrypted with SOPS were read with no key";
        (self.has_disguised.load(Ordering::Relaxed))
            .then(|| Precondition::failed(refusal.to_owned()))
    }
}

impl Inputs<'_> {
    /// Any file of a source, decrypted if it is encrypted with SOPS. Its values are added to these
    /// inputs' secrets. `label` names it in errors, and must end with the file's name.
    pub(crate) fn decrypt(&self, label: &str, bytes: Bytes) -> Result<Bytes, Error> {
        // Keys are looked for only once a file needs one.
        if !looks_encrypted(&bytes) {
            return Ok(bytes);
        }
        let Some(plain) = self.open(label, &bytes)? else {
            return Ok(bytes);
        };
        self.budget.charge(plain.bytes.len())?;
        self.add_secrets(plain.secrets);
        Ok(plain.bytes.into())
    }

    fn open(&self, label: &str, bytes: &[u8]) -> Result<Option<Plain>, Error> {
        if self.withholds_secrets {
            // Even a file of booleans alone must be known not to be as it was written.
            self.add_secrets(vec!["(withheld)".to_owned()]);
            return Ok(disguise(label, bytes)?);
        }
        let ring = self.ring()?;
        match (decrypt(label, bytes, &ring.keys), &ring.unread) {
            (Ok(plain), _) => Ok(plain),
            (Err(_), Some(unread)) => Err(match &**unread {
                Error::Missing(why) => {
                    Error::Missing(format!("{label} is encrypted with SOPS, but {why}"))
                }
                _ => Error::Earlier(unread.clone()),
            }),
            (Err(error), None) if error.is_keyless() && self.reader.is_none() => {
                let plain = disguise(label, bytes)?;
                self.keyring.has_disguised.store(true, Ordering::Relaxed);
                self.notes.add(format!(
                    "{label} is encrypted and no key is at hand, so placeholders stand for its values."
                ));
                Ok(plain)
            }
            (Err(error), None) => Err(error.into()),
        }
    }

    fn ring(&self) -> Result<Arc<Ring>, Error> {
        let secret = self.decryption.map(|it| {
            let namespace = it.namespace.as_deref().unwrap_or(self.namespace);
            (namespace.to_owned(), it.secret_ref.name.clone())
        });
        let mut stored = (self.keyring.stored.lock()).unwrap_or_else(PoisonError::into_inner);
        if let Some(ring) = stored.get(&secret) {
            return Ok(ring.clone());
        }
        let own = self.keyring.own.get_or_init(|| match self.fetcher.mode() {
            Mode::User => Keys::of_user().map_err(|error| error.to_string()),
            Mode::Service => Ok(Keys::default()),
        });
        let mut keys = own.clone().map_err(Error::Invalid)?;
        // The user's own key may do, as at a first install, before the Secret can exist.
        let unread = self.add_stored_keys(secret.as_ref(), &mut keys).err();
        let unread = unread.map(Arc::new);
        let ring = Arc::new(Ring { keys, unread });
        Ok(stored.entry(secret).or_insert(ring).clone())
    }

    fn add_stored_keys(&self, secret: Option<&SecretName>, keys: &mut Keys) -> Result<(), Error> {
        let (Some(reader), Some((namespace, name))) = (self.reader, secret) else {
            return Ok(());
        };
        let secret = format!("Secret {namespace}/{name}");
        let Some(mut data) = reader.data(ValuesKind::Secret, namespace, name)? else {
            return Err(Error::Missing(format!(
                "{secret} does not exist; create it, with an age key as `identity.agekey`"
            )));
        };
        data.retain(|key, _| key.ends_with(".agekey"));
        if data.is_empty() {
            return Err(Error::Missing(format!(
                "{secret} has no key whose name ends in `.agekey`; add one"
            )));
        }
        for (key, file) in data {
            keys.add(&format!("key `{key}` of {secret}"), &file)?;
        }
        Ok(())
    }
}
