//! Finds the keys for a file that is encrypted with SOPS, and decides what it means to have none.
//!
//! With a cluster it is an error, since what is loaded may be applied or swept by. Without one the
//! values become placeholders, so that a pull request can be reviewed by those who have no key.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use secateur_crds::ValuesKind;
use secateur_secrets::{Keys, Plain, decrypt, disguise};
use secateur_source::Mode;

use super::inputs::Inputs;
use crate::{Error, Precondition};

/// What one load knows about its keys.
pub(crate) struct Keyring<'a> {
    /// The name in `decryption.secretRef`.
    secret: Option<&'a str>,
    own: OnceLock<Result<Keys, String>>,
    has_disguised: AtomicBool,
}

impl<'a> Keyring<'a> {
    pub(crate) fn new(secret: Option<&'a str>) -> Self {
        Self {
            secret,
            own: OnceLock::new(),
            has_disguised: AtomicBool::new(false),
        }
    }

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
        if matches!(decrypt(label, &bytes, &Keys::default()), Ok(None)) {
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
        let own = self.keyring.own.get_or_init(|| match self.fetcher.mode() {
            Mode::User => Keys::of_user().map_err(|error| error.to_string()),
            Mode::Service => Ok(Keys::default()),
        });
        let mut keys = own.clone().map_err(Error::Invalid)?;
        // The user's own key may do, as at a first install, before the Secret can exist.
        let unread = self.add_stored_keys(&mut keys).err();
        match (decrypt(label, bytes, &keys), unread) {
            (Ok(plain), _) => Ok(plain),
            (Err(_), Some(Error::Missing(why))) => Err(Error::Missing(format!(
                "{label} is encrypted with SOPS, but {why}"
            ))),
            (Err(_), Some(unread)) => Err(unread),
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

    fn add_stored_keys(&self, keys: &mut Keys) -> Result<(), Error> {
        let (Some(reader), Some(name)) = (self.reader, self.keyring.secret) else {
            return Ok(());
        };
        let secret = format!("Secret {}/{name}", self.namespace);
        let Some(mut data) = reader.data(ValuesKind::Secret, self.namespace, name)? else {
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
