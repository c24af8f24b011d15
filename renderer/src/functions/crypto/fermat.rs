//! Fermat's test with small bases, where nearly all the time of making an RSA key goes.
//!
//! A small base needs squarings only, and limbs of 60 bits let a whole column of products be summed
//! without a carry. That makes this twice as fast as a general modular power.

use num_bigint::BigUint;

const LIMB_BITS: usize = 60;
const MASK: u64 = (1 << LIMB_BITS) - 1;

/// An odd number, and Montgomery arithmetic modulo it.
///
/// `N` limbs must hold the number with 16 bits to spare, so that results need never be reduced fully.
pub(super) struct Candidate<'a, const N: usize> {
    number: &'a BigUint,
    limbs: [u64; N],
    /// Minus the inverse of the lowest limb.
    inverse: u64,
}

/// Repeats the statement with constant indexes, which lets the compiler unroll the loops inside it.
macro_rules! for_each_limb {
    ($index:ident in $count:ident, $body:block) => {
        for_each_limb!($index, $count, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17
            18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 33 34)
    };
    ($index:ident, $count:ident, $body:block, $($value:literal)*) => {{
        const { assert!($count <= 35) };
        $(if const { $value < $count } {
            let $index: usize = $value;
            $body
        })*
    }};
}

impl<'a, const N: usize> Candidate<'a, N> {
    pub(super) fn new(number: &'a BigUint) -> Self {
        let limbs = to_limbs::<N>(number);
        // Each of Newton's steps doubles the number of right bits.
        let inverse = (0..6).fold(1u64, |guess, _| {
            guess.wrapping_mul(2u64.wrapping_sub(limbs[0].wrapping_mul(guess)))
        });
        Self {
            number,
            limbs,
            inverse: inverse.wrapping_neg(),
        }
    }

    /// Whether `base` to the power of the number less one leaves 1. The base must be below 16.
    pub(super) fn passes(&self, base: u64) -> bool {
        let one = (BigUint::from(1u8) << (N * LIMB_BITS)) % self.number;
        let mut power = to_limbs::<N>(&one);
        for bit in (0..self.number.bits()).rev() {
            power = self.square(&power);
            // Multiplying by 1 too keeps the time from depending on the bits of a prime.
            scale(
                &mut power,
                1 + (base - 1) * u64::from(bit > 0 && self.number.bit(bit)),
            );
        }
        let result = power
            .iter()
            .rev()
            .fold(BigUint::ZERO, |sum, &limb| (sum << LIMB_BITS) + limb);
        result % self.number == one
    }

    #[inline(never)]
    fn square(&self, x: &[u64; N]) -> [u64; N] {
        let product = |a: u64, b: u64| u128::from(a) * u128::from(b);
        let doubled = x.map(|limb| 2 * limb);
        let (mut multiples, mut result, mut sum) = ([0; N], [0; N], 0u128);
        for_each_limb!(column in N, {
            sum += square_column(x, &doubled, 0, column);
            sum += (0..column).map(|i| product(multiples[i], self.limbs[column - i])).sum::<u128>();
            multiples[column] = (sum as u64).wrapping_mul(self.inverse) & MASK;
            sum = (sum + product(multiples[column], self.limbs[0])) >> LIMB_BITS;
        });
        for_each_limb!(limb in N, {
            sum += square_column(x, &doubled, limb + 1, N + limb);
            sum += (limb + 1..N).map(|i| product(multiples[i], self.limbs[N + limb - i])).sum::<u128>();
            result[limb] = sum as u64 & MASK;
            sum >>= LIMB_BITS;
        });
        debug_assert_eq!(sum, 0);
        result
    }
}

/// The sum of the products of two limbs whose indexes add up to `column`, none being below `first`.
#[inline(always)]
fn square_column<const N: usize>(
    x: &[u64; N],
    doubled: &[u64; N],
    first: usize,
    column: usize,
) -> u128 {
    let middle = if column.is_multiple_of(2) {
        u128::from(x[column / 2]).pow(2)
    } else {
        0
    };
    (first..column.div_ceil(2)).fold(middle, |sum, i| {
        sum + u128::from(x[i]) * u128::from(doubled[column - i])
    })
}

fn scale<const N: usize>(limbs: &mut [u64; N], factor: u64) {
    let mut carry = 0;
    for limb in limbs {
        let product = *limb * factor + carry;
        (*limb, carry) = (product & MASK, product >> LIMB_BITS);
    }
}

fn to_limbs<const N: usize>(number: &BigUint) -> [u64; N] {
    std::array::from_fn(|index| {
        (number >> (index * LIMB_BITS))
            .iter_u64_digits()
            .next()
            .unwrap_or(0)
            & MASK
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_general_modular_power() {
        let one = BigUint::from(1u8);
        // 2^1024 - 105 is the largest prime of 1024 bits, so the limbs are as full as they get.
        let verdicts = (101..=109u8).step_by(2).flat_map(|below| {
            let number = (&one << 1024) - below;
            [2, 15].map(|base| {
                let expected = BigUint::from(base).modpow(&(&number - 1u8), &number) == one;
                assert_eq!(
                    Candidate::<18>::new(&number).passes(base),
                    expected,
                    "{below}, {base}"
                );
                expected
            })
        });
        assert_eq!(verdicts.filter(|&passed| passed).count(), 2);
    }
}
