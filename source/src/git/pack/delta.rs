//! Makes an object from its base and a delta, by gitformat-pack(5).

use super::scan::read_size;
use super::unstorable;
use crate::Error;

/// Set in an instruction that copies from the base. Any other is the length of the new bytes after it.
const COPIES: u8 = 0x80;
/// What a copy's length of zero stands for.
const DEFAULT_LENGTH: usize = 0x10000;

/// Only for a delta whose declared sizes `scan` has checked.
pub(super) fn apply(base: &[u8], mut delta: &[u8]) -> Result<Vec<u8>, Error> {
    let misfit = || unstorable(&"a delta does not fit its base");
    let mut next = || delta.split_off_first().copied().ok_or_else(misfit);
    let (base_size, size) = (read_size(&mut next)?, read_size(&mut next)?);
    let made = follow(base, delta, size as usize);
    made.filter(|_| base_size == base.len() as u64)
        .ok_or_else(misfit)
}

fn follow(base: &[u8], mut instructions: &[u8], size: usize) -> Option<Vec<u8>> {
    let mut made = Vec::with_capacity(size);
    while let Some(&instruction) = instructions.split_off_first() {
        let piece = if instruction & COPIES == 0 {
            instructions.split_off(..usize::from(instruction))?
        } else {
            let from = number(&mut instructions, instruction & 0b1111)?;
            let length = number(&mut instructions, (instruction >> 4) & 0b111)?;
            let length = if length == 0 { DEFAULT_LENGTH } else { length };
            base.get(from..)?.get(..length)?
        };
        if piece.is_empty() || piece.len() > size - made.len() {
            return None;
        }
        made.extend_from_slice(piece);
    }
    (made.len() == size).then_some(made)
}

/// Each bit of `present` says whether that byte of the number is written out, or is zero.
fn number(instructions: &mut &[u8], present: u8) -> Option<usize> {
    let mut bytes = [0; 4];
    for (place, byte) in bytes.iter_mut().enumerate() {
        if present & (1 << place) != 0 {
            *byte = *instructions.split_off_first()?;
        }
    }
    Some(u32::from_le_bytes(bytes) as usize)
}
