//! Finds the large primes of RSA and DSA keys. The search counts up from a drawn start to the first
//! prime, so the result depends on the seed and not on how primes are tested.

use std::sync::LazyLock;

use crypto_bigint::{U1024, U2048, Uint};
use crypto_primes::{Flavor, is_prime};
use num_bigint::BigUint;

use crate::functions::entropy::Entropy;

/// Sieving further would cost more than the tests that it saves.
const SIEVE_BOUND: usize = 1 << 16;

static SMALL_PRIMES: LazyLock<Vec<i32>> = LazyLock::new(|| {
    let mut is_composite = vec![false; SIEVE_BOUND];
    let mut primes = Vec::new();
    for number in (3..SIEVE_BOUND).step_by(2) {
        if !is_composite[number] {
            primes.push(number as i32);
            (number * number..SIEVE_BOUND)
                .step_by(2 * number)
                .for_each(|multiple| is_composite[multiple] = true);
        }
    }
    primes
});

/// Draws an odd number to start a search from. Its top two bits are set, so that the product of two
/// such numbers has exactly twice the bits. The third is clear, so that counting upwards does not
/// overflow the size.
pub(super) fn random_start(bits: usize, entropy: &mut Entropy) -> BigUint {
    let mut bytes = entropy.bytes(bits / 8);
    bytes[0] = bytes[0] & 0x1f | 0xc0;
    bytes[bits / 8 - 1] |= 1;
    BigUint::from_bytes_be(&bytes)
}

/// The first prime among `start`, `start + step`, and so on. `start` is odd, `step` even, and
/// neither has more than 2048 bits.
pub(super) fn first_prime(start: &BigUint, step: &BigUint) -> BigUint {
    // Keeping the candidate's remainder by each small prime rules out most candidates without the
    // expensive test.
    let (mut remainders, steps) = (remainders(start), remainders(step));
    let mut candidate = start.clone();
    while remainders
        .iter()
        .fold(false, |any, &remainder| any | (remainder == 0))
        || !is_probably_prime(&candidate)
    {
        candidate += step;
        for ((remainder, step), prime) in remainders.iter_mut().zip(&steps).zip(SMALL_PRIMES.iter())
        {
            *remainder += step
                - if *remainder + step >= *prime {
                    *prime
                } else {
                    0
                };
        }
    }
    candidate
}

/// The number's remainder by each small prime. Two primes multiply to less than 2^32, so one pass
/// over the digits serves both.
fn remainders(number: &BigUint) -> Vec<i32> {
    let digits = number.to_u32_digits();
    let of_pair = |pair: &[i32]| {
        let product: u64 = pair.iter().map(|&prime| prime as u64).product();
        digits
            .iter()
            .rev()
            .fold(0, |rest, &digit| (rest << 32 | u64::from(digit)) % product)
    };
    let pairs = SMALL_PRIMES.chunks(2).map(|pair| (pair, of_pair(pair)));
    pairs
        .flat_map(|(pair, rest)| pair.iter().map(move |&prime| (rest % prime as u64) as i32))
        .collect()
}

/// Nearly all the time of making a key goes here, and the time grows with the size of the integer
/// type, so the primes of a 2048-bit RSA key get the narrower one.
fn is_probably_prime(number: &BigUint) -> bool {
    match number.bits() {
        ..=1024 => passes_baillie_psw::<{ U1024::LIMBS }>(number),
        _ => passes_baillie_psw::<{ U2048::LIMBS }>(number),
    }
}

/// `is_prime` starts with one Miller-Rabin round to base 2, so a composite costs no more than that.
fn passes_baillie_psw<const LIMBS: usize>(number: &BigUint) -> bool {
    let mut bytes = number.to_bytes_le();
    bytes.resize(Uint::<LIMBS>::BYTES, 0);
    is_prime(Flavor::Any, &Uint::<LIMBS>::from_le_slice(&bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_largest_prime_of_each_width() {
        for (bits, below) in [(1024, 105u32), (2048, 1557)] {
            let prime = (BigUint::from(1u8) << bits) - below;
            assert_eq!(first_prime(&(&prime - 40u8), &2u8.into()), prime, "{bits}");
        }
    }
}
