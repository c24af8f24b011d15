//! Finds the large primes of RSA and DSA keys. The search counts up from a drawn start to the first
//! prime, so the result depends on the seed and not on how primes are tested.

use std::sync::LazyLock;

use num_bigint::BigUint;

use super::fermat::Candidate;
use crate::functions::entropy::Entropy;

/// Sieving further would cost more than the tests that it saves.
const SIEVE_BOUND: usize = 1 << 16;

/// A random number of 1024 bits that passes even one of these is composite with a chance below 2^-128.
/// Numbers built to fool the test do exist, but nobody chooses the candidates here.
const BASES: [u64; 4] = [2, 3, 5, 7];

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

/// An odd number whose top two bits are set, so that the product of two has twice the bits. The third is
/// clear, which leaves a search room to count upwards.
pub(super) fn random_start(bits: usize, entropy: &mut Entropy) -> BigUint {
    let mut bytes = entropy.bytes(bits / 8);
    bytes[0] = bytes[0] & 0x1f | 0xc0;
    bytes[bits / 8 - 1] |= 1;
    BigUint::from_bytes_be(&bytes)
}

/// The first prime among `start`, `start + step`, and so on. `start` is odd, `step` even, and neither
/// has more than 2048 bits.
pub(super) fn first_prime(start: &BigUint, step: &BigUint) -> BigUint {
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

fn is_probably_prime(number: &BigUint) -> bool {
    BASES.into_iter().all(|base| match number.bits() {
        ..=1024 => Candidate::<18>::new(number).passes(base),
        _ => Candidate::<35>::new(number).passes(base),
    })
}
