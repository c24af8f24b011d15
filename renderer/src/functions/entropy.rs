//! Supplies the random bytes of every function that needs some, in a repeatable way.
//!
//! The `host` module derives 32 bytes from the render's seed for each call. `Entropy` stretches
//! them into as many bytes as the function needs. Any change to how the bytes are made or consumed
//! would change the generated passwords of every installed release.

use ring::hmac;
use secateur_gotemplate::{Call, Failure};

const BLOCK: usize = 32;

/// An endless stream of bytes: the HMAC-SHA-256 of 0, 1, 2 and so on under one key.
pub(super) struct Entropy {
    key: hmac::Key,
    block: [u8; BLOCK],
    used: usize,
}

impl Entropy {
    pub(super) fn draw(call: &Call) -> Result<Self, Failure> {
        call.budget().step(32)?;
        crate::host::draw(call).map(Self::new)
    }

    pub(super) fn new(key: [u8; 32]) -> Self {
        Self {
            key: hmac::Key::new(hmac::HMAC_SHA256, &key),
            block: [0; BLOCK],
            used: 0,
        }
    }

    pub(super) fn byte(&mut self) -> u8 {
        if self.used.is_multiple_of(BLOCK) {
            let counter = (self.used / BLOCK) as u64;
            self.block
                .copy_from_slice(hmac::sign(&self.key, &counter.to_be_bytes()).as_ref());
        }
        self.used += 1;
        self.block[(self.used - 1) % BLOCK]
    }

    pub(super) fn array<const N: usize>(&mut self) -> [u8; N] {
        std::array::from_fn(|_| self.byte())
    }

    pub(super) fn bytes(&mut self, count: usize) -> Vec<u8> {
        (0..count).map(|_| self.byte()).collect()
    }

    /// A number below `bound`. It is reduced from 128 bits, so the bias is at most one part in
    /// 2^64.
    pub(super) fn below(&mut self, bound: u64) -> u64 {
        (u128::from_be_bytes(self.array()) % u128::from(bound.max(1))) as u64
    }
}
