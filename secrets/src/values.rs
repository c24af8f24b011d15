//! Decrypts each value of a file, and checks the MAC over all of them.
//!
//! A value is bound to its path, and the MAC to the values in their order. So a value that was
//! moved, removed, added or edited is found, whether it was encrypted or not.

use aes_gcm::aead::consts::U32;
use aes_gcm::aes::Aes256;
use aes_gcm::{AeadInOut, AesGcm, KeyInit};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use sha2::{Digest, Sha256, Sha512};

use crate::error::Problem;
use crate::formats::Sealed;
use crate::tree::{MARK, Node};

/// SOPS's nonces have 32 bytes, and not the usual 12.
type Cipher = AesGcm<Aes256, U32>;

/// One `ENC[AES256_GCM,data:…,iv:…,tag:…,type:…]`.
struct Ciphertext<'a> {
    data: Vec<u8>,
    nonce: [u8; 32],
    tag: [u8; 16],
    kind: &'a str,
}

impl<'a> Ciphertext<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let mut parts = text.strip_prefix(MARK)?.strip_suffix(']')?.split(',');
        let mut part = |name: &str| parts.next()?.strip_prefix(name);
        let decode = |text| BASE64_STANDARD.decode(text).ok();
        Some(Self {
            data: decode(part("data:")?)?,
            nonce: decode(part("iv:")?)?.try_into().ok()?,
            tag: decode(part("tag:")?)?.try_into().ok()?,
            kind: part("type:")?,
        })
    }

    fn open(mut self, cipher: &Cipher, path: &str) -> Option<Vec<u8>> {
        let (nonce, tag) = (self.nonce.into(), self.tag.into());
        let data = self.data.as_mut_slice().into();
        let opened = cipher.decrypt_inout_detached(&nonce, path.as_bytes(), data, &tag);
        opened.ok().map(|()| self.data)
    }
}

pub(crate) fn decrypt(
    sealed: &mut Sealed,
    key: &[u8; 32],
    secrets: &mut Vec<String>,
) -> Result<(), Problem> {
    let cipher = Cipher::new(key.into());
    let covers_all = sealed.metadata.get("mac_only_encrypted") != "true";
    let mut mac = Sha512::new();
    if !covers_all {
        mac.update(Sha256::digest("sops"));
    }
    for document in &mut sealed.documents {
        let is_object = is_object(document);
        document.each_value(|path, node| {
            let Some(ciphertext) = ciphertext(path, node)? else {
                if covers_all {
                    mac.update(as_hashed(node));
                }
                return Ok(());
            };
            let kind = ciphertext.kind;
            let changed = || Problem::Changed(format!("{} cannot be decrypted", field(path)));
            let plain = ciphertext.open(&cipher, path).ok_or_else(changed)?;
            mac.update(&plain);
            *node = typed(kind, plain).ok_or_else(changed)?;
            note_secret(is_object, path, node, secrets);
            Ok(())
        })?;
    }
    let stored = Ciphertext::parse(sealed.metadata.get("mac"));
    let stored = stored.and_then(|it| it.open(&cipher, sealed.metadata.get("lastmodified")));
    if stored.is_some_and(|it| it.eq_ignore_ascii_case(hex(&mac.finalize()).as_bytes())) {
        Ok(())
    } else {
        Err(Problem::wrong_mac())
    }
}

/// Each placeholder has its value's type. A text is valid both as base64 and as a name.
pub(crate) fn disguise(sealed: &mut Sealed, secrets: &mut Vec<String>) -> Result<(), Problem> {
    if Ciphertext::parse(sealed.metadata.get("mac")).is_none() {
        return Err(Problem::malformed("its MAC is damaged"));
    }
    for document in &mut sealed.documents {
        let is_object = is_object(document);
        document.each_value(|path, node| {
            if let Some(Ciphertext { tag, kind, .. }) = ciphertext(path, node)? {
                *node = match kind {
                    "bool" => Node::Bare("true".to_owned()),
                    "int" | "float" => {
                        let port = 10_000 + u16::from_be_bytes([tag[0], tag[1]]) % 50_000;
                        Node::Bare(port.to_string())
                    }
                    _ => Node::text(&format!("encrypted{:.15}", hex(&tag))),
                };
                note_secret(is_object, path, node, secrets);
            }
            Ok(())
        })?;
    }
    Ok(())
}

pub(crate) fn is_encrypted(node: &Node) -> bool {
    node.as_str().is_some_and(|text| text.starts_with(MARK))
}

fn ciphertext<'a>(path: &str, node: &'a Node) -> Result<Option<Ciphertext<'a>>, Problem> {
    let damaged = || Problem::Malformed(format!("{} is damaged", field(path)));
    let text = node.as_str().filter(|_| is_encrypted(node));
    text.map(|text| Ciphertext::parse(text).ok_or_else(damaged))
        .transpose()
}

fn field(path: &str) -> String {
    let dotted = path.trim_end_matches(':').replace(':', ".");
    format!("the value of `{}`", dotted.escape_debug())
}

/// The type is not authenticated, so a text must not get out of its quotes by being relabelled.
fn typed(kind: &str, plain: Vec<u8>) -> Option<Node> {
    if matches!(kind, "str" | "bytes" | "time") {
        return Some(Node::Text(plain));
    }
    let text = String::from_utf8(plain).ok()?;
    Some(Node::Bare(match (kind, text.as_str()) {
        ("bool", "True" | "False") => text.to_lowercase(),
        ("float", "+Inf") => ".inf".to_owned(),
        ("float", "-Inf") => "-.inf".to_owned(),
        ("float", "NaN") => ".nan".to_owned(),
        ("int" | "float", _) if number(&text).is_some() => text,
        _ => return None,
    }))
}

pub(crate) fn is_object(document: &Node) -> bool {
    document
        .get("apiVersion")
        .and(document.get("kind"))
        .is_some()
}

/// What identifies an object is shown everywhere, and a boolean cannot be told from any other.
pub(crate) fn note_secret(is_object: bool, path: &str, node: &Node, secrets: &mut Vec<String>) {
    let identity = [
        "apiVersion:",
        "kind:",
        "metadata:name:",
        "metadata:namespace:",
    ];
    let is_boolean = matches!(node, Node::Bare(text) if text == "true" || text == "false");
    if !(is_boolean || is_object && identity.contains(&path)) {
        secrets.extend(node.as_str().filter(|it| !it.is_empty()).map(str::to_owned));
    }
}

/// The MAC is over values and not their spelling, as Go prints them.
fn as_hashed(node: &Node) -> Vec<u8> {
    let text = match node {
        Node::Text(bytes) => return bytes.clone(),
        _ => node.as_str().unwrap_or_default(),
    };
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Vec::new(),
        "true" | "True" | "TRUE" => "True".into(),
        "false" | "False" | "FALSE" => "False".into(),
        ".inf" => "+Inf".into(),
        "-.inf" => "-Inf".into(),
        ".nan" => "NaN".into(),
        _ => number(text).unwrap_or_else(|| text.to_owned()).into(),
    }
}

fn number(text: &str) -> Option<String> {
    if let Ok(whole) = text.parse::<i64>() {
        return Some(whole.to_string());
    }
    // Rust reads `inf`, `nan` and `1e999` as numbers too, where Go's YAML sees words.
    let float = text.parse::<f64>().ok().filter(|it| it.is_finite());
    float.map(|it| it.to_string())
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
