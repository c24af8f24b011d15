//! Implements `bcrypt`, `htpasswd` and `derivePassword`.
//!
//! The salt of a hash comes from the render's seed, so the hash is the same at the next render.
//! `derivePassword` follows the Master Password algorithm. As in Sprig, bad input gives an error
//! message as the result, and does not fail the render.

use ring::hmac;
use secateur_gotemplate::{Call, Failure};

use super::STEPS_PER_MILLISECOND;
use crate::functions::Outcome;
use crate::functions::entropy::Entropy;

const BCRYPT_COST: u32 = 10;
const LONGEST_BCRYPT_PASSWORD: usize = 72;

const SCOPE: &[u8] = b"com.lyndir.masterpassword";
const SCRYPT_BYTES: usize = 32 << 20;

pub(super) fn bcrypt(call: &Call, password: &[u8]) -> Result<String, Failure> {
    if password.len() > LONGEST_BCRYPT_PASSWORD {
        return Ok(
            "failed to encrypt string with bcrypt: bcrypt: password length exceeds 72 bytes".into(),
        );
    }
    call.budget().step(60 * STEPS_PER_MILLISECOND)?;
    let hash = bcrypt::hash_with_salt(password, BCRYPT_COST, Entropy::draw(call)?.array());
    Ok(hash
        .map_err(Failure::new)?
        .format_for_version(bcrypt::Version::TwoA))
}

pub(super) fn htpasswd(call: &Call) -> Outcome {
    let user = call.bytes(0);
    if user.contains(&b':') {
        return Ok([b"invalid username: ", user].concat().into());
    }
    Ok([user, b":", bcrypt(call, call.bytes(1))?.as_bytes()]
        .concat()
        .into())
}

pub(super) fn derive(call: &Call) -> Outcome {
    let Some(shapes) = shapes(call.bytes(1)) else {
        return Ok([b"cannot find password template ", call.bytes(1)]
            .concat()
            .into());
    };
    call.budget().fits(SCRYPT_BYTES)?;
    call.budget().step(200 * STEPS_PER_MILLISECOND)?;
    let scoped = |text: &[u8]| [SCOPE, &(text.len() as u32).to_be_bytes(), text].concat();
    let mut key = [0; 64];
    let effort = scrypt::Params::new(15, 8, 2).map_err(Failure::new)?;
    scrypt::scrypt(call.bytes(2), &scoped(call.bytes(3)), &effort, &mut key)
        .map_err(Failure::new)?;
    let site = [
        &scoped(call.bytes(4))[..],
        &(call.int(0) as u32).to_be_bytes(),
    ]
    .concat();
    let seed = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), &site);
    let shapes: Vec<_> = shapes.split_whitespace().collect();
    let shape = pick(&shapes, seed.as_ref()[0]).bytes();
    let password = shape
        .zip(&seed.as_ref()[1..])
        .map(|(class, &choice)| pick(characters(class), choice));
    Ok(password.collect::<Vec<_>>().into())
}

fn pick<T: Copy>(options: &[T], choice: u8) -> T {
    options[usize::from(choice) % options.len()]
}

/// The algorithm's shapes for a type of password. Each letter names a class of [`characters`].
fn shapes(password_type: &[u8]) -> Option<&'static str> {
    Some(match password_type {
        b"maximum" => "anoxxxxxxxxxxxxxxxxx axxxxxxxxxxxxxxxxxno",
        b"long" => {
            "CvcvnoCvcvCvcv CvcvCvcvnoCvcv CvcvCvcvCvcvno CvccnoCvcvCvcv CvccCvcvnoCvcv CvccCvcvCvcvno
             CvcvnoCvccCvcv CvcvCvccnoCvcv CvcvCvccCvcvno CvcvnoCvcvCvcc CvcvCvcvnoCvcc CvcvCvcvCvccno
             CvccnoCvccCvcv CvccCvccnoCvcv CvccCvccCvcvno CvcvnoCvccCvcc CvcvCvccnoCvcc CvcvCvccCvccno
             CvccnoCvcvCvcc CvccCvcvnoCvcc CvccCvcvCvccno"
        }
        b"medium" => "CvcnoCvc CvcCvcno",
        b"short" => "Cvcn",
        b"basic" => "aaanaaan aannaaan aaannaaa",
        b"pin" => "nnnn",
        _ => return None,
    })
}

fn characters(class: u8) -> &'static [u8] {
    const ALL: &[u8] = b"AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz0123456789!@#$%^&*()";
    match class {
        b'v' => &ALL[5..10],
        b'C' => &ALL[10..31],
        b'c' => &ALL[31..52],
        b'a' => &ALL[..52],
        b'n' => &ALL[52..62],
        b'o' => b"@&%?,=[]_:-+*$#!'^~;()/.",
        _ => ALL,
    }
}
