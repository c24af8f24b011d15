//! Builds X.509 certificates for `genCA`, `genSignedCert` and their relatives.
//!
//! The certificates have the fields and extensions that Sprig gives them. The serial number and key
//! come from the render's seed and the dates from its `now`, so rendering the same release again
//! gives the same bytes.

use std::net::IpAddr;

use num_bigint::BigUint;
use ring::digest;
use secateur_gotemplate::{Call, Failure, Object, Str, Value};
use yasna::Tag;
use yasna::tags::{
    TAG_GENERALIZEDTIME, TAG_OCTETSTRING, TAG_PRINTABLESTRING, TAG_UTCTIME, TAG_UTF8STRING,
};

use super::der::{self, oid, sequence};
use super::key::Key;
use super::{STEPS_PER_MILLISECOND, generate};
use crate::functions::Outcome;
use crate::functions::encodings::decode_base64;
use crate::functions::entropy::Entropy;
use crate::functions::time::Time;

pub(super) const TYPE_NAME: &str = "sprig.certificate";

const COMMON_NAME: &[u64] = &[2, 5, 4, 3];
const SUBJECT_KEY_ID: &[u64] = &[2, 5, 29, 14];
const KEY_USAGE: &[u64] = &[2, 5, 29, 15];
const ALTERNATIVE_NAMES: &[u64] = &[2, 5, 29, 17];
const BASIC_CONSTRAINTS: &[u64] = &[2, 5, 29, 19];
const AUTHORITY_KEY_ID: &[u64] = &[2, 5, 29, 35];
const EXTENDED_KEY_USAGE: &[u64] = &[2, 5, 29, 37];
const SERVER: &[u64] = &[1, 3, 6, 1, 5, 5, 7, 3, 1];
const CLIENT: &[u64] = &[1, 3, 6, 1, 5, 5, 7, 3, 2];

const TRUE: &[u8] = &[1, 1, 0xff];
const CRITICAL: &[u8] = TRUE;
const OPTIONAL: &[u8] = &[];
/// The bits for digital signatures and key encipherment, without and with certificate signing.
const LEAF_USAGE: &[u8] = &[3, 2, 5, 0xa0];
const AUTHORITY_USAGE: &[u8] = &[3, 2, 2, 0xa4];

/// What a template gets: a certificate and its key in PEM, as `.Cert` and `.Key`.
#[derive(Debug)]
struct Certificate {
    cert: Str,
    key: Str,
}

impl Object for Certificate {
    fn type_name(&self) -> &'static str {
        TYPE_NAME
    }

    fn fields(&self) -> Vec<(&'static str, Value)> {
        vec![
            ("Cert", self.cert.clone().into()),
            ("Key", self.key.clone().into()),
        ]
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Authority,
    SelfSigned,
    Signed,
}

pub(super) fn build_custom(call: &Call) -> Outcome {
    let decode = |index, what| {
        decode_base64(call.bytes(index))
            .map_err(|_| Failure::new(format!("unable to decode base64 {what}")))
    };
    let (cert, key) = (decode(0, "certificate")?, decode(1, "private key")?);
    let certificate = Certificate {
        cert: cert.into(),
        key: key.into(),
    };
    Issuer::read(&certificate)?;
    Ok(Value::object(certificate))
}

/// Issues a certificate for any of the `gen…` functions. Their arguments come in this order: the
/// common name; IP addresses and DNS names, except for an authority; the days of validity; the
/// issuer, for a signed certificate; and the key, for the `WithKey` forms.
pub(super) fn issue(call: &Call, role: Role) -> Outcome {
    let (days_at, key_at) = match role {
        Role::Authority => (1, 2),
        Role::SelfSigned => (3, 4),
        Role::Signed => (3, 5),
    };
    call.budget().step(20 * STEPS_PER_MILLISECOND)?;
    let mut entropy = Entropy::draw(call)?;
    let serial = BigUint::from_bytes_be(&entropy.bytes(16));
    let key = match call.arg(key_at).as_string() {
        Some(text) => Key::from_pem(text)?,
        None => generate::rsa(2048, &mut entropy)?,
    };
    let subject = subject(call.bytes(0))?;
    let issuer = call.arg(4).as_object().map(Issuer::read).transpose()?;
    if let Some(issuer) = &issuer
        && issuer.public_info != issuer.key.public_info()?
    {
        return Err(Failure::new(
            "the private key of the authority does not match its certificate",
        ));
    }
    let signer = issuer.as_ref().map_or(&key, |issuer| &issuer.key);
    let body = sequence(&[
        // X.509 counts its versions from zero, so 2 means version 3.
        &der::explicit(0, &der::integer(&2u8.into())),
        &der::integer(&serial),
        &signer.signature_algorithm(),
        issuer.as_ref().map_or(&subject, |issuer| &issuer.subject),
        &validity(&Time::now(call)?, call.int(days_at)),
        &subject,
        &key.public_info()?,
        &der::explicit(
            3,
            &extensions(
                call,
                role,
                &key,
                issuer.as_ref().filter(|issuer| issuer.subject != subject),
            )?,
        ),
    ]);
    let signed = sequence(&[
        &body,
        &signer.signature_algorithm(),
        &der::bits(&signer.sign(&body)?),
    ]);
    Ok(Value::object(Certificate {
        cert: der::to_pem("CERTIFICATE", &signed).into(),
        key: key.to_pem()?.into(),
    }))
}

fn subject(name: &[u8]) -> Result<Vec<u8>, Failure> {
    if name.is_empty() {
        return Ok(sequence(&[]));
    }
    str::from_utf8(name).map_err(|_| Failure::new("the common name is not UTF-8"))?;
    let is_printable = name
        .iter()
        .all(|byte| byte.is_ascii_alphanumeric() || b" '()+,-./:=?".contains(byte));
    let text = der::primitive(
        if is_printable {
            TAG_PRINTABLESTRING
        } else {
            TAG_UTF8STRING
        },
        name,
    );
    let attribute = sequence(&[&oid(COMMON_NAME), &text]);
    Ok(sequence(&[&yasna::construct_der(|writer| {
        writer.write_set_of(|set| set.next().write_der(&attribute))
    })]))
}

fn validity(now: &Time, days: i64) -> Vec<u8> {
    const NANOS_PER_DAY: i64 = 86_400_000_000_000;
    // RFC 5280 requires the form with a two-digit year through 2049, and the long form after it.
    let encode = |time: &Time| match time.civil().year {
        1950..2050 => der::primitive(TAG_UTCTIME, time.format("060102150405Z").as_bytes()),
        _ => der::primitive(
            TAG_GENERALIZEDTIME,
            time.format("20060102150405Z").as_bytes(),
        ),
    };
    // Go counts a duration in 64-bit nanoseconds, so beyond 292 years it wraps, in Helm too.
    sequence(&[
        &encode(now),
        &encode(&now.add(days.wrapping_mul(NANOS_PER_DAY).into())),
    ])
}

fn extensions(
    call: &Call,
    role: Role,
    key: &Key,
    issuer: Option<&Issuer>,
) -> Result<Vec<u8>, Failure> {
    let mut all = Vec::new();
    let mut add = |id, criticality: &[u8], value: &[u8]| {
        all.extend(sequence(&[&oid(id), criticality, &der::octets(value)]))
    };
    let is_authority = role == Role::Authority;
    add(
        KEY_USAGE,
        CRITICAL,
        if is_authority {
            AUTHORITY_USAGE
        } else {
            LEAF_USAGE
        },
    );
    add(
        EXTENDED_KEY_USAGE,
        OPTIONAL,
        &sequence(&[&oid(SERVER), &oid(CLIENT)]),
    );
    add(
        BASIC_CONSTRAINTS,
        CRITICAL,
        &sequence(if is_authority { &[TRUE] } else { &[] }),
    );
    if is_authority {
        add(
            SUBJECT_KEY_ID,
            OPTIONAL,
            &der::octets(&digest::digest(&digest::SHA256, &key.public()?).as_ref()[..20]),
        );
    }
    if let Some(id) = issuer.and_then(|issuer| issuer.key_id.as_ref()) {
        add(
            AUTHORITY_KEY_ID,
            OPTIONAL,
            &sequence(&[&der::primitive(Tag::context(0), id)]),
        );
    }
    let names = alternative_names(call)?;
    if !names.is_empty() {
        // RFC 5280 requires this extension to be critical when the subject is empty.
        add(
            ALTERNATIVE_NAMES,
            if call.bytes(0).is_empty() {
                CRITICAL
            } else {
                OPTIONAL
            },
            &sequence(&[&names]),
        );
    }
    Ok(sequence(&[&all]))
}

fn alternative_names(call: &Call) -> Result<Vec<u8>, Failure> {
    let mut names = Vec::new();
    for host in call.list(2).iter() {
        let host = host
            .as_string()
            .filter(|host| host.is_ascii())
            .ok_or_else(|| Failure::new("every DNS name must be an ASCII string"))?;
        call.budget().reserve(host.len())?;
        call.budget().fits(8 * names.len())?;
        names.extend(der::primitive(Tag::context(2), host));
    }
    for address in call.list(1).iter() {
        let address = address
            .as_string()
            .and_then(|text| text.to_text().parse::<IpAddr>().ok());
        names.extend(
            match address
                .ok_or_else(|| {
                    Failure::new("every IP address must be a string such as 10.0.0.1 or ::1")
                })?
                .to_canonical()
            {
                IpAddr::V4(address) => der::primitive(Tag::context(7), &address.octets()),
                IpAddr::V6(address) => der::primitive(Tag::context(7), &address.octets()),
            },
        );
    }
    Ok(names)
}

/// What signing needs to know of an authority.
struct Issuer {
    subject: Vec<u8>,
    public_info: Vec<u8>,
    key_id: Option<Vec<u8>>,
    key: Key,
}

impl Issuer {
    fn read(certificate: &Certificate) -> Result<Self, Failure> {
        let key = Key::from_pem(&certificate.key)?;
        Self::with_key(&certificate.cert, key)
            .ok_or_else(|| Failure::new("unable to decode certificate"))
    }

    fn with_key(text: &[u8], key: Key) -> Option<Self> {
        let [body, _algorithm, _signature] = &der::items(pem::parse(text).ok()?.contents())?[..]
        else {
            return None;
        };
        let fields = der::items(body)?;
        let has_version = der::content(fields.first()?, Tag::context(0)).is_some();
        let [
            _serial,
            _algorithm,
            _issuer,
            _validity,
            subject,
            public_info,
            optional @ ..,
        ] = &fields[usize::from(has_version)..]
        else {
            return None;
        };
        let extensions = optional
            .last()
            .and_then(|field| der::items(&der::content(field, Tag::context(3))?));
        let key_id = extensions.unwrap_or_default().iter().find_map(|extension| {
            let parts = der::items(extension)
                .filter(|parts| parts.first() == Some(&oid(SUBJECT_KEY_ID)))?;
            der::content(
                &der::content(parts.last()?, TAG_OCTETSTRING)?,
                TAG_OCTETSTRING,
            )
        });
        Some(Self {
            subject: subject.clone(),
            public_info: public_info.clone(),
            key_id,
            key,
        })
    }
}
