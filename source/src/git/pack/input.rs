//! A pack's bytes as they arrive. Each piece is passed on only once all of it has been read.

use super::unstorable;
use crate::Error;

pub(super) struct Input<'a> {
    pieces: &'a mut dyn Iterator<Item = Result<Vec<u8>, Error>>,
    pass_on: &'a mut dyn FnMut(&[u8]) -> Result<(), Error>,
    piece: Vec<u8>,
    read_of_piece: usize,
    offset: u64,
}

impl<'a> Input<'a> {
    pub(super) fn new(
        pieces: &'a mut dyn Iterator<Item = Result<Vec<u8>, Error>>,
        pass_on: &'a mut dyn FnMut(&[u8]) -> Result<(), Error>,
    ) -> Self {
        Self {
            pieces,
            pass_on,
            piece: Vec::new(),
            read_of_piece: 0,
            offset: 0,
        }
    }

    /// From the start of the pack.
    pub(super) fn offset(&self) -> u64 {
        self.offset
    }

    pub(super) fn is_at_end(&mut self) -> Result<bool, Error> {
        while self.read_of_piece == self.piece.len() {
            (self.pass_on)(&self.piece)?;
            match self.pieces.next() {
                Some(piece) => (self.piece, self.read_of_piece) = (piece?, 0),
                None => return Ok(true),
            }
        }
        Ok(false)
    }

    /// Never empty.
    pub(super) fn unread(&mut self) -> Result<&[u8], Error> {
        if self.is_at_end()? {
            Err(unstorable(&"the pack ends too soon"))
        } else {
            Ok(&self.piece[self.read_of_piece..])
        }
    }

    pub(super) fn advance(&mut self, length: usize) {
        self.read_of_piece += length;
        self.offset += length as u64;
    }

    pub(super) fn byte(&mut self) -> Result<u8, Error> {
        let byte = self.unread()?[0];
        self.advance(1);
        Ok(byte)
    }

    pub(super) fn bytes<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        let mut bytes = [0; N];
        for byte in &mut bytes {
            *byte = self.byte()?;
        }
        Ok(bytes)
    }
}
