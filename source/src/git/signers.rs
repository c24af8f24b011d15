//! OpenSSH's `allowed_signers` file, as ssh-keygen(1) describes it, and whether it allows a
//! signature.
//!
//! As under git, the key decides. The name on the commit is not compared with the principals.

use jiff::civil::DateTime;
use jiff::tz::Offset;
use russh::keys::ssh_key::public::KeyData;
use russh::keys::ssh_key::{HashAlg, PublicKey, SshSig};

use crate::Error;
use crate::error::printable;
use crate::wildcard::names_match;

pub(super) const BEGIN: &str = "-----BEGIN SSH SIGNATURE-----";
const END: &str = "-----END SSH SIGNATURE-----";
/// Keeps a signature that was made for a file or a mail from passing for that of a commit.
const NAMESPACE: &str = "git";

/// The SSH keys that may sign commits and tags.
pub struct Signers(Vec<Signer>);

struct Signer {
    /// Patterns, with commas between them.
    principals: String,
    key: PublicKey,
    is_authority: bool,
    namespaces: Option<String>,
    valid_after: Option<i64>,
    valid_before: Option<i64>,
}

impl Signers {
    /// A line that cannot be read is an error, since it may hold a restriction. `label` names the file.
    pub fn parse(label: &str, text: &str) -> Result<Self, Error> {
        let mut signers = Vec::new();
        for (number, line) in (1..).zip(text.lines().map(str::trim)) {
            if !line.is_empty() && !line.starts_with('#') {
                let invalid = |why| Error::invalid(format!("line {number} of {label} {why}"));
                signers.push(Signer::parse(line).map_err(invalid)?);
            }
        }
        if signers.is_empty() {
            return Err(Error::invalid(format!(
                "{label} lists no key; add a line of the form `NAME KEY-TYPE KEY`"
            )));
        }
        Ok(Self(signers))
    }

    /// The error continues a sentence about what was signed. `time` is the one that it states.
    pub(super) fn check(&self, signed: &[u8], armored: &[u8], time: i64) -> Result<(), String> {
        let signature = read(armored)?;
        let presented = signature.public_key();
        let key = presented
            .certificate()
            .map_or(presented, |it| it.public_key());
        // The library verifies only with a bare key.
        let bare = SshSig::new(
            key.clone(),
            signature.namespace(),
            signature.hash_alg(),
            signature.signature().clone(),
        );
        bare.and_then(|bare| PublicKey::from(key.clone()).verify(NAMESPACE, signed, &bare))
            .map_err(|_| "has a signature that does not match it")?;
        let mut refusal = "is not in allowed_signers";
        for signer in self.0.iter().filter(|it| it.stands_for(presented)) {
            match signer.refusal(presented, time) {
                Some(why) => refusal = why,
                None => return Ok(()),
            }
        }
        let fingerprint = key.fingerprint(HashAlg::Sha256);
        Err(format!(
            "is signed by the key {fingerprint}, which {refusal}"
        ))
    }
}

/// Programs wrap the lines at different widths, and the library reads only that of ssh-keygen.
fn read(armored: &[u8]) -> Result<SshSig, &'static str> {
    let text = String::from_utf8_lossy(armored);
    let body = text.trim().strip_prefix(BEGIN);
    let body = body.ok_or("has a PGP or X.509 signature, and only SSH signatures are checked")?;
    let body = body.strip_suffix(END).unwrap_or(body).bytes();
    let body = Vec::from_iter(body.filter(|byte| !byte.is_ascii_whitespace()));
    let lines = [BEGIN.as_bytes()].into_iter().chain(body.chunks(70));
    let pem = Vec::from_iter(lines.chain([END.as_bytes()])).join(&b'\n');
    SshSig::from_pem(pem).map_err(|_| "has a signature that cannot be read")
}

impl Signer {
    fn parse(line: &str) -> Result<Self, String> {
        let (principals, rest) = split_outside_quotes(line, char::is_whitespace);
        let (options, key) = match key_at(rest) {
            Some(key) => ("", key),
            None => {
                let (options, rest) = split_outside_quotes(rest, char::is_whitespace);
                let unread = "is not `NAME [OPTIONS] KEY-TYPE KEY`; the name comes before the key";
                (options, key_at(rest).ok_or(unread)?)
            }
        };
        let mut signer = Self {
            principals: principals.replace('"', ""),
            key,
            is_authority: false,
            namespaces: None,
            valid_after: None,
            valid_before: None,
        };
        let mut rest = options;
        while !rest.is_empty() {
            let option;
            (option, rest) = split_outside_quotes(rest, |it| it == ',');
            signer.set(option)?;
        }
        Ok(signer)
    }

    fn set(&mut self, option: &str) -> Result<(), String> {
        let (name, value) = option.split_once('=').unwrap_or((option, ""));
        let value = value.trim_matches('"');
        let time = || seconds(value).ok_or("has a time that is not YYYYMMDD[HHMM[SS]][Z]");
        let is_repeated = match &*name.to_ascii_lowercase() {
            "cert-authority" => std::mem::replace(&mut self.is_authority, true),
            "namespaces" => self.namespaces.replace(value.to_owned()).is_some(),
            "valid-after" => self.valid_after.replace(time()?).is_some(),
            "valid-before" => self.valid_before.replace(time()?).is_some(),
            _ => return Err(format!("has the unknown option `{}`", printable(name))),
        };
        if is_repeated {
            return Err(format!("has the option `{name}` twice"));
        }
        Ok(())
    }

    fn stands_for(&self, presented: &KeyData) -> bool {
        match presented.certificate() {
            Some(it) if self.is_authority => it.signature_key() == self.key.key_data(),
            _ => !self.is_authority && presented == self.key.key_data(),
        }
    }

    fn refusal(&self, presented: &KeyData, time: i64) -> Option<&'static str> {
        let is_allowed = |name: &str| names_match(&self.principals, name);
        if (self.namespaces.as_ref()).is_some_and(|list| !names_match(list, NAMESPACE)) {
            return Some("allowed_signers does not allow for the namespace `git`");
        }
        if self.valid_after.is_some_and(|start| time < start) {
            return Some("was not yet valid then, by allowed_signers");
        }
        if self.valid_before.is_some_and(|end| time > end) {
            return Some("had expired by then, by allowed_signers");
        }
        let Some(certificate) = presented.certificate().filter(|_| self.is_authority) else {
            let has_name = self.principals.split(',').any(is_allowed);
            return (!has_name).then_some("allowed_signers allows for nobody");
        };
        let authority = self.key.fingerprint(HashAlg::Sha256);
        let is_valid = |time| certificate.validate_at(time, [&authority]).is_ok();
        if !certificate.cert_type().is_user() || !u64::try_from(time).is_ok_and(is_valid) {
            return Some("had no valid user certificate then");
        }
        let has_name = certificate
            .valid_principals()
            .iter()
            .any(|it| is_allowed(it));
        (!has_name).then_some("has a certificate for none of the names in allowed_signers")
    }
}

fn key_at(text: &str) -> Option<PublicKey> {
    let mut words = text.split_whitespace();
    PublicKey::from_openssh(&format!("{} {}", words.next()?, words.next()?)).ok()
}

fn split_outside_quotes(text: &str, is_separator: fn(char) -> bool) -> (&str, &str) {
    let mut is_quoted = false;
    let parts = text.split_once(|letter| {
        is_quoted ^= letter == '"';
        !is_quoted && is_separator(letter)
    });
    parts.map_or((text, ""), |(first, rest)| (first, rest.trim_start()))
}

/// OpenSSH takes a time without `Z` as local. Here it is UTC, so that every machine agrees.
fn seconds(text: &str) -> Option<i64> {
    let text = text.to_ascii_uppercase();
    let digits = (text.strip_suffix('Z').or(text.strip_suffix("UTC"))).unwrap_or(&text);
    if ![8, 12, 14].contains(&digits.len()) || !digits.bytes().all(|it| it.is_ascii_digit()) {
        return None;
    }
    let whole = format!("{digits:0<14}");
    let time: DateTime = format!("{}T{}", &whole[..8], &whole[8..]).parse().ok()?;
    // The last days of the year 9999, which stand for "never", are past the last timestamp.
    (Offset::UTC.to_timestamp(time)).map_or(Some(i64::MAX), |it| Some(it.as_second()))
}
