//! The age keys that may open a file, and whether the `sops` program may be asked for others.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;
use std::{env, fs, iter};

use age::armor::ArmoredReader;
use age::{Decryptor, Identity, pq, x25519};

use crate::error::{Error, Problem};
use crate::metadata::Metadata;

const MOST_KEYS: usize = 1000;
/// An honest one has a single recipient, and each further one costs a key exchange.
const LONGEST_ENVELOPE: usize = 8192;

/// The default has no key, reads nothing of this machine and runs no program.
#[derive(Clone, Default)]
pub struct Keys {
    by_recipient: BTreeMap<String, Arc<dyn Identity + Send + Sync>>,
    /// Whether someone chose a key for this work, so that it is a mistake if none fits.
    is_chosen: bool,
    may_run_sops: bool,
}

impl Keys {
    /// The keys of whoever runs this process: `SOPS_AGE_KEY`, `SOPS_AGE_KEY_FILE`, the file that
    /// `sops` reads by default, and the `sops` program itself. Never use them for someone else.
    pub fn of_user() -> Result<Self, Error> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        let mut keys = Self::default();
        let config = variable("XDG_CONFIG_HOME").map(PathBuf::from);
        let config = config.or_else(|| Some(env::home_dir()?.join(DEFAULT_CONFIG)));
        if let Some(Ok(text)) = config.map(|it| fs::read(it.join("sops/age/keys.txt"))) {
            // It may be meant for other repositories, so it is no mistake if it is of no use here.
            _ = keys.add("", &text);
        }
        (keys.is_chosen, keys.may_run_sops) = (false, true);
        if let Some(text) = variable("SOPS_AGE_KEY") {
            keys.add("SOPS_AGE_KEY", text.as_encoded_bytes())?;
        }
        if let Some(path) = variable("SOPS_AGE_KEY_FILE") {
            let place = format!("SOPS_AGE_KEY_FILE ({})", path.display());
            let unread =
                |why| Error::new(&place, Problem::BadKeys(format!("cannot be read: {why}")));
            keys.add(&place, &fs::read(&path).map_err(unread)?)?;
        }
        Ok(keys)
    }

    /// Adds the keys in a file as `age-keygen` writes it. `place` names it in errors.
    pub fn add(&mut self, place: &str, file: &[u8]) -> Result<(), Error> {
        let fail = |problem| Err(Error::new(place, Problem::BadKeys(problem)));
        for (index, line) in String::from_utf8_lossy(file).lines().enumerate() {
            let words = line.trim_start_matches('\u{feff}').split_whitespace();
            for word in words.take_while(|word| !word.starts_with('#')) {
                if let Ok(key) = word.parse::<x25519::Identity>() {
                    (self.by_recipient).insert(key.to_public().to_string(), Arc::new(key));
                } else if let Ok(key) = word.parse::<pq::Identity>() {
                    (self.by_recipient).insert(key.to_public().to_string(), Arc::new(key));
                } else if word.starts_with("AGE-PLUGIN-") {
                    continue;
                } else {
                    return fail(format!(
                        "has no age key on line {}; a key starts with AGE-SECRET-KEY-",
                        index + 1
                    ));
                }
                self.is_chosen = true;
                if self.by_recipient.len() > MOST_KEYS {
                    return fail(format!("is past the limit of {MOST_KEYS} keys"));
                }
            }
        }
        Ok(())
    }

    pub(crate) fn may_run_sops(&self) -> bool {
        self.may_run_sops
    }

    /// The key that the file's values are encrypted with.
    pub(crate) fn data_key(&self, metadata: &Metadata) -> Result<[u8; 32], Problem> {
        for (recipient, envelope) in metadata.age_recipients() {
            if let Some(key) = self.by_recipient.get(recipient) {
                let damaged = || Problem::malformed("its data key is damaged");
                return open(envelope, &**key).ok_or_else(damaged);
            }
        }
        let recipients = metadata.age_recipients().take(5);
        let recipients = Vec::from_iter(
            recipients.map(|(it, _)| format!("{:.62}", it.escape_debug().to_string())),
        );
        Err(match (recipients.is_empty(), self.is_chosen) {
            (true, _) if metadata.needs_sops() => {
                Problem::NeedsSops("which the controller does not run; add an age recipient")
            }
            (true, _) => Problem::malformed("it names no recipient"),
            (false, true) => Problem::WrongKey(recipients.join(" or ")),
            (false, false) => Problem::NoKey,
        })
    }
}

const DEFAULT_CONFIG: &str = if cfg!(target_os = "macos") {
    "Library/Application Support"
} else {
    ".config"
};

fn open(envelope: &str, key: &dyn Identity) -> Option<[u8; 32]> {
    if envelope.len() > LONGEST_ENVELOPE {
        return None;
    }
    let decryptor = Decryptor::new_buffered(ArmoredReader::new(envelope.as_bytes())).ok()?;
    let mut data_key = Vec::new();
    let mut reader = decryptor.decrypt(iter::once(key)).ok()?;
    reader.read_to_end(&mut data_key).ok()?;
    data_key.try_into().ok()
}
