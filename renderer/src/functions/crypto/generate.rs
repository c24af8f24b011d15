//! Makes private keys from the render's seed, for `genPrivateKey` and for certificates.
//!
//! The key that a given seed produces must never change, or an upgrade of secateur would replace
//! the keys of installed releases.

use std::thread;

use num_bigint::BigUint;
use secateur_gotemplate::{Call, Failure};

use super::key::{Curve, Key};
use super::primes::{first_prime, random_start};
use super::{STEPS_PER_MILLISECOND, der};
use crate::functions::Outcome;
use crate::functions::entropy::Entropy;

const PUBLIC_EXPONENT: u32 = 65537;

pub(super) fn private_key(call: &Call) -> Outcome {
    let paid_entropy = |milliseconds: usize| {
        call.budget().step(milliseconds * STEPS_PER_MILLISECOND)?;
        Entropy::draw(call)
    };
    let key = match call.bytes(0) {
        b"" | b"rsa" => rsa(4096, &mut paid_entropy(300)?)?,
        b"dsa" => dsa(&mut paid_entropy(150)?),
        b"ecdsa" => ecdsa(&mut paid_entropy(1)?),
        b"ed25519" => Key::Ed25519(Entropy::draw(call)?.bytes(32)),
        // Sprig returns this text as its result, and does not fail.
        other => return Ok([b"Unknown type ", other].concat().into()),
    };
    Ok(key.to_pem()?.into())
}

pub(super) fn rsa(bits: usize, entropy: &mut Entropy) -> Result<Key, Failure> {
    // Each prime has a seed of its own, so the two can be searched for in parallel without the key
    // depending on which thread is faster.
    let seeds = [entropy.array(), entropy.array()];
    let find = |index: usize| rsa_prime(bits / 2, &mut Entropy::new(seeds[index]));
    let (first, second) = thread::scope(|scope| {
        let helper = thread::Builder::new().spawn_scoped(scope, || find(1));
        (
            find(0),
            helper
                .ok()
                .and_then(|helper| helper.join().ok())
                .unwrap_or_else(|| find(1)),
        )
    });
    let (p, q) = if first > second {
        (first, second)
    } else {
        (second, first)
    };
    let private = inverse_of_exponent(&((&p - 1u8) * (&q - 1u8)));
    let inverse_of_q = q
        .modinv(&p)
        .ok_or_else(|| Failure::new("the primes of the key are the same"))?;
    Ok(Key::Rsa(der::integers(&[
        &BigUint::ZERO,
        &(&p * &q),
        &PUBLIC_EXPONENT.into(),
        &private,
        &p,
        &q,
        &(&private % (&p - 1u8)),
        &(&private % (&q - 1u8)),
        &inverse_of_q,
    ])))
}

fn rsa_prime(bits: usize, entropy: &mut Entropy) -> BigUint {
    loop {
        let prime = first_prime(&random_start(bits, entropy), &2u8.into());
        // The public exponent must not divide `prime - 1`, or there is no private exponent.
        if &prime % PUBLIC_EXPONENT != 1u8.into() {
            return prime;
        }
    }
}

/// The exponent is a prime that does not divide the modulus, so there is an inverse.
fn inverse_of_exponent(modulus: &BigUint) -> BigUint {
    BigUint::from(PUBLIC_EXPONENT)
        .modinv(modulus)
        .unwrap_or_default()
}

fn dsa(entropy: &mut Entropy) -> Key {
    let q = first_prime(&random_start(256, entropy), &2u8.into());
    let (start, step) = (random_start(2048, entropy), &q * 2u8);
    let p = first_prime(&(&start / &step * &step + 1u8), &step);
    let generator = BigUint::from(2u8).modpow(&((&p - 1u8) / &q), &p);
    let private = BigUint::from_bytes_be(&entropy.bytes(48)) % (&q - 1u8) + 1u8;
    let public = generator.modpow(&private, &p);
    Key::Dsa(der::integers(&[
        &BigUint::ZERO,
        &p,
        &q,
        &generator,
        &public,
        &private,
    ]))
}

fn ecdsa(entropy: &mut Entropy) -> Key {
    loop {
        let secret = entropy.bytes(32);
        if p256::SecretKey::from_slice(&secret).is_ok() {
            return Key::Ecdsa(Curve::P256, secret);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rsa_key_depends_on_the_seed_alone_and_signs() -> Result<(), Failure> {
        let key = |seed| rsa(2048, &mut Entropy::new([seed; 32]));
        assert_eq!(key(1)?.to_pem()?, key(1)?.to_pem()?);
        assert_ne!(key(1)?.to_pem()?, key(2)?.to_pem()?);
        // `ring` checks the key, and the signature against the public key.
        assert_eq!(key(1)?.sign(b"message")?.len(), 256);
        Ok(())
    }
}
