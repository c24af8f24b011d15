//! Checking the sizes that a pack declares, by gitformat-pack(5).

use flate2::{Decompress, FlushDecompress, Status};

use super::input::Input;
use super::unstorable;
use crate::{Error, limits};

pub(super) const COMMIT: u8 = 1;
pub(super) const TREE: u8 = 2;
pub(super) const BLOB: u8 = 3;
pub(super) const TAG: u8 = 4;
pub(super) const OFFSET_DELTA: u8 = 6;
pub(super) const ID_DELTA: u8 = 7;

const SHA1_BYTES: usize = 20;
/// Of seven bits each, so that no number overflows.
const LONGEST_NUMBER: usize = 8;
const CONTINUES: u8 = 0x80;

struct Scan<'a> {
    input: Input<'a>,
    largest: u64,
    inflater: Decompress,
    scratch: Vec<u8>,
    layout: Layout,
}

/// Where each object of a pack is, and which are made from which. Entries go by their position.
#[derive(Default)]
pub(super) struct Layout {
    pub(super) entries: Vec<Entry>,
    /// Each delta, after the entry that is its base.
    pub(super) offset_deltas: Vec<(usize, usize)>,
    /// Each delta, after the id of its base.
    pub(super) id_deltas: Vec<([u8; SHA1_BYTES], usize)>,
    /// The offset of each file past the limit.
    pub(super) large_files: Vec<u64>,
}

pub(super) struct Entry {
    start: u64,
    /// The offset of its compressed bytes.
    pub(super) data: u64,
    pub(super) kind: u8,
    /// Of the object, and so for a delta, of what it makes.
    pub(super) size: u64,
}

pub(super) fn pack(mut input: Input<'_>, largest: u64) -> Result<Layout, Error> {
    let [_signature, _version, count] = [input.bytes()?, input.bytes()?, input.bytes()?];
    let count = u32::from_be_bytes(count);
    // libgit2 keeps a record of each in memory.
    if count > limits::PACK_OBJECTS {
        let limit = limits::PACK_OBJECTS;
        return Err(Error::invalid(format!("it has more than {limit} objects")));
    }
    let mut scan = Scan {
        input,
        largest,
        inflater: Decompress::new(true),
        scratch: vec![0; 64 << 10],
        layout: Layout::default(),
    };
    for _ in 0..count {
        scan.entry()?;
    }
    let _checksum = scan.input.bytes::<SHA1_BYTES>()?;
    // libgit2 would take what follows for further entries.
    if scan.input.is_at_end()? {
        Ok(scan.layout)
    } else {
        Err(unstorable(&"the pack goes on after its last object"))
    }
}

impl Scan<'_> {
    fn entry(&mut self) -> Result<(), Error> {
        let start = self.input.offset();
        let first = self.input.byte()?;
        let (kind, mut size) = ((first >> 4) & 0b111, u64::from(first & 0b1111));
        if first & CONTINUES != 0 {
            size |= read_size(|| self.input.byte())? << 4;
        }
        self.base(kind, start)?;
        let data = self.input.offset();
        match kind {
            BLOB => self.file(start, size)?,
            COMMIT | TREE | TAG if size > self.largest => {
                let what = "a commit, tag or folder listing in it";
                return Err(limits::too_large(what, self.largest));
            }
            COMMIT | TREE | TAG => drop(self.inflate(size)?),
            OFFSET_DELTA | ID_DELTA => size = self.delta(size)?,
            _ => return Err(unstorable(&"an object is of no known kind")),
        }
        self.layout.entries.push(Entry {
            start,
            data,
            kind,
            size,
        });
        Ok(())
    }

    /// Notes what a delta is made from. Other entries have no base.
    fn base(&mut self, kind: u8, start: u64) -> Result<(), Error> {
        let position = self.layout.entries.len();
        if kind == ID_DELTA {
            self.layout.id_deltas.push((self.input.bytes()?, position));
        } else if kind == OFFSET_DELTA {
            let base = start.checked_sub(self.distance()?);
            let entries = &self.layout.entries;
            // Within another entry, libgit2 would find a header that was never checked.
            let base = base.and_then(|base| entries.binary_search_by_key(&base, |e| e.start).ok());
            let base = base.ok_or_else(|| unstorable(&"the base of a delta is not an object"))?;
            self.layout.offset_deltas.push((base, position));
        }
        Ok(())
    }

    fn file(&mut self, start: u64, size: u64) -> Result<(), Error> {
        if size > limits::UNREAD_FILE_BYTES {
            return Err(limits::too_large("a file in it", limits::UNREAD_FILE_BYTES));
        }
        if size > self.largest {
            self.layout.large_files.push(start);
        }
        self.inflate(size).map(drop)
    }

    /// Gives the size of what it makes.
    fn delta(&mut self, own_size: u64) -> Result<u64, Error> {
        let largest = self.largest;
        let check = |size| {
            if size > largest {
                Err(limits::too_large("a file sent as a delta", largest)
                    .with_fix("keep large files in Git LFS or in another repository"))
            } else {
                Ok(())
            }
        };
        check(own_size)?;
        let mut sizes = self.inflate(own_size)?.into_iter();
        let mut next = || sizes.next().ok_or_else(|| unstorable(&"a delta is cut"));
        let (base, result) = (read_size(&mut next)?, read_size(&mut next)?);
        check(base.max(result)).map(|()| result)
    }

    /// Back to a delta's base.
    fn distance(&mut self) -> Result<u64, Error> {
        let mut distance = 0;
        for _ in 0..LONGEST_NUMBER {
            let byte = self.input.byte()?;
            distance = (distance << 7) | u64::from(byte & !CONTINUES);
            if byte & CONTINUES == 0 {
                return Ok(distance);
            }
            distance += 1;
        }
        Err(unstorable(&"an offset is too long"))
    }

    /// Nothing but inflating tells where an entry ends. Gives as much of its start as two sizes take.
    fn inflate(&mut self, size: u64) -> Result<Vec<u8>, Error> {
        let (inflater, mut start) = (&mut self.inflater, Vec::new());
        inflater.reset(true);
        loop {
            let (read, written) = (inflater.total_in(), inflater.total_out());
            let status = inflater
                .decompress(
                    self.input.unread()?,
                    &mut self.scratch,
                    FlushDecompress::None,
                )
                .map_err(|_| unstorable(&"an object is damaged"))?;
            self.input.advance((inflater.total_in() - read) as usize);
            let output = &self.scratch[..(inflater.total_out() - written) as usize];
            start.extend(output.iter().take(2 * LONGEST_NUMBER - start.len()));
            match status {
                Status::Ok if inflater.total_out() <= size => {}
                Status::StreamEnd if inflater.total_out() == size => return Ok(start),
                _ => return Err(unstorable(&"an object is not of the size it declares")),
            }
        }
    }
}

pub(super) fn read_size(mut next: impl FnMut() -> Result<u8, Error>) -> Result<u64, Error> {
    let mut size = 0;
    for place in 0..LONGEST_NUMBER {
        let byte = next()?;
        size |= u64::from(byte & !CONTINUES) << (7 * place);
        if byte & CONTINUES == 0 {
            return Ok(size);
        }
    }
    Err(unstorable(&"a size is too long"))
}
