//! Sorts the keys of a map as Go's YAML libraries do, for `nodes` to write them in that order.
//!
//! It is not byte order. Runs of digits compare by value, so `a2` comes before `a10`, and letters
//! mostly come after other characters.

use std::ops::Deref;

use secateur_gotemplate::{Budget, Failure};

use super::Dialect;
use crate::runes::{is_digit, is_letter, runes};

/// A merge sort of our own, because the order is not transitive and Rust's sorts may then panic.
pub(super) fn sort<K: Deref<Target = [u8]> + Clone, V: Clone>(
    entries: &mut [(K, V)],
    dialect: Dialect,
    budget: &Budget,
) -> Result<(), Failure> {
    let in_order = |left: &(K, V), right: &(K, V)| !precedes(&right.0, &left.0, dialect);
    budget
        .step(entries.iter().map(|(key, _)| key.len() / 32).sum::<usize>() + entries.len() / 2)?;
    if entries.is_sorted_by(in_order) {
        return Ok(());
    }
    let (left, right) = entries.split_at_mut(entries.len() / 2);
    sort(left, dialect, budget)?;
    sort(right, dialect, budget)?;
    let mut merged = Vec::with_capacity(left.len() + right.len());
    let (mut left, mut right) = (left.iter().peekable(), right.iter().peekable());
    while let Some(next) = left
        .next_if(|a| right.peek().is_none_or(|b| in_order(a, b)))
        .or_else(|| right.next())
    {
        merged.push(next.clone());
    }
    entries.swap_with_slice(&mut merged);
    Ok(())
}

fn precedes(left: &[u8], right: &[u8], dialect: Dialect) -> bool {
    let mut common = left.iter().zip(right).take_while(|(a, b)| a == b).count();
    // Step back to the start of a character, if the keys first differ in the middle of one.
    while common > 0 && left.get(common).is_some_and(|byte| byte & 0xc0 == 0x80) {
        common -= 1;
    }
    let (prefix, left, right) = (&left[..common], &left[common..], &right[common..]);
    let (Some(a), Some(b)) = (runes(left).next(), runes(right).next()) else {
        return left.len() < right.len();
    };
    let mut digits_before = prefix.iter().rev().take_while(|byte| byte.is_ascii_digit());
    match (is_letter(a), is_letter(b)) {
        (true, true) => a < b,
        (false, false) => {
            // Zeros count when they continue a number.
            let lead =
                i64::from((a == '0' || b == '0') && digits_before.any(|&digit| digit != b'0'));
            (number(lead, left), a) < (number(lead, right), b)
        }
        (is_letter, _) => {
            is_letter == (dialect == Dialect::Pretty && digits_before.next().is_some())
        }
    }
}

/// The value and the length of the digits that start the text.
fn number(lead: i64, text: &[u8]) -> (i64, usize) {
    runes(text)
        .take_while(|&rune| is_digit(rune))
        .fold((lead, 0), |(value, length), digit| {
            (
                value
                    .wrapping_mul(10)
                    .wrapping_add(digit as i64 - '0' as i64),
                length + 1,
            )
        })
}
