//! Packs built by hand, to try the size checks on what no real server would send.

use std::time::Duration;

use flate2::Compression;
use flate2::write::ZlibEncoder;
use git2::{ObjectType, Oid};
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use tempfile::TempDir;

use super::scan::{BLOB, COMMIT, ID_DELTA, OFFSET_DELTA, TAG, TREE};
use super::*;
use crate::limits::MIB;

const LARGEST: u64 = MIB;

fn size(mut size: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while size >= 0x80 {
        bytes.push(size as u8 | 0x80);
        size >>= 7;
    }
    [bytes, vec![size as u8]].concat()
}

fn entry(kind: u8, declared: u64, base: &[u8], content: &[u8]) -> Vec<u8> {
    let first = 0x80 | (kind << 4) | (declared & 0xf) as u8;
    let header = [&[first], &*size(declared >> 4), base].concat();
    let mut encoder = ZlibEncoder::new(header, Compression::fast());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

fn blob(content: &[u8]) -> Vec<u8> {
    entry(BLOB, content.len() as u64, &[], content)
}

/// Its one instruction adds `new`, whatever it declares.
fn delta(kind: u8, base: &[u8], [base_size, result_size]: [u64; 2]) -> Vec<u8> {
    let content = [size(base_size), size(result_size), b"\x03new".into()].concat();
    entry(kind, content.len() as u64, base, &content)
}

fn pack(count: u32, entries: &[Vec<u8>]) -> Vec<u8> {
    let body = [
        b"PACK\0\0\0\x02",
        &count.to_be_bytes()[..],
        &entries.concat(),
    ]
    .concat();
    [&body, digest(&SHA1_FOR_LEGACY_USE_ONLY, &body).as_ref()].concat()
}

fn id(content: &[u8]) -> Oid {
    Oid::hash_object(ObjectType::Blob, content).unwrap()
}

fn store(pack: &[u8], piece_length: usize) -> Result<(git2::Repository, TempDir), Error> {
    let folder = TempDir::new().unwrap();
    let packs = folder.path().join("pack");
    fs::create_dir(&packs).unwrap();
    let pieces = pack.chunks(piece_length).map(|piece| Ok(piece.to_vec()));
    let deadline = Deadline::after(Duration::from_secs(120));
    index(pieces, &packs, LARGEST, deadline)?;
    let objects = git2::Odb::new().unwrap();
    objects
        .add_disk_alternate(folder.path().to_str().unwrap())
        .unwrap();
    Ok((git2::Repository::from_odb(objects).unwrap(), folder))
}

/// `old`, then `new` as a delta of the given kind.
fn two_versions(kind: u8) -> Vec<u8> {
    let old = blob(b"old");
    let base = match kind {
        OFFSET_DELTA => vec![old.len() as u8],
        _ => id(b"old").as_bytes().to_vec(),
    };
    pack(2, &[old, delta(kind, &base, [3, 3])])
}

#[test]
fn a_pack_is_read_wherever_its_pieces_end() {
    for pack in [OFFSET_DELTA, ID_DELTA].map(two_versions) {
        for piece_length in 1..=pack.len() {
            let (git, _folder) = store(&pack, piece_length).unwrap();
            assert_eq!(git.find_blob(id(b"new")).unwrap().content(), b"new");
        }
    }
}

#[test]
fn a_pack_that_is_cut_or_damaged_anywhere_is_refused() {
    let whole = two_versions(OFFSET_DELTA);
    for at in 0..whole.len() {
        assert!(store(&whole[..at], 7).is_err(), "cut at {at}");
        for flipped in [0x01, 0x10, 0x80, 0xff] {
            let mut damaged = whole.clone();
            damaged[at] ^= flipped;
            assert!(store(&damaged, 7).is_err(), "{flipped} at {at}");
        }
    }
}

#[test]
fn an_entry_is_refused_by_what_it_declares() {
    let (old, over) = (blob(b"old"), LARGEST + 1);
    let back = [old.len() as u8];
    let listing = "folder listing in it is larger than the limit of 1 MiB";
    let as_delta = "sent as a delta is larger than the limit of 1 MiB";
    for (second, words) in [
        (entry(COMMIT, over, &[], b""), listing),
        (entry(TREE, over, &[], b""), listing),
        (entry(TAG, over, &[], b""), listing),
        (entry(BLOB, 1025 * MIB, &[], b""), "limit of 1 GiB"),
        (entry(OFFSET_DELTA, over, &back, b""), as_delta),
        (delta(OFFSET_DELTA, &back, [over, 3]), as_delta),
        (delta(OFFSET_DELTA, &back, [3, over]), as_delta),
        (delta(ID_DELTA, &[1; 20], [3, 1 << 40]), as_delta),
        (delta(ID_DELTA, &[1; 20], [3, u64::MAX]), "size is too long"),
        (delta(OFFSET_DELTA, &[1], [3, 3]), "is not an object"),
        (delta(OFFSET_DELTA, &[127], [3, 3]), "is not an object"),
        (delta(OFFSET_DELTA, &[255; 9], [3, 3]), "offset is too long"),
        (entry(OFFSET_DELTA, 1, &back, &[3]), "a delta is cut"),
        (entry(BLOB, 2, &[], b"new"), "size it declares"),
        (entry(BLOB, 4, &[], b"new"), "size it declares"),
        (entry(5, 3, &[], b"new"), "no known kind"),
    ] {
        let error = store(&pack(2, &[old.clone(), second]), 1000).err().unwrap();
        assert!(error.to_string().contains(words), "{words}: {error}");
    }
}

#[test]
fn an_entry_beyond_the_announced_count_is_refused() {
    let unannounced = delta(ID_DELTA, id(b"old").as_bytes(), [3, 1 << 30]);
    let first = delta(ID_DELTA, id(b"old").as_bytes(), [3, 3]);
    let error = store(&pack(2, &[blob(b"old"), first, unannounced]), 1000).err();
    assert!(error.unwrap().to_string().contains("after its last object"));
}

#[test]
fn no_memory_is_set_aside_for_a_large_file() {
    let (fitting, large) = (vec![0; LARGEST as usize], vec![0; LARGEST as usize + 1]);
    let (git, _folder) = store(&pack(2, &[blob(&large), blob(&fitting)]), 1000).unwrap();
    let objects = git.odb().unwrap();
    assert!(objects.read(id(&fitting)).unwrap().data() == fitting);
    assert!(objects.read_header(id(&large)).unwrap().0 as u64 > LARGEST);
    let as_commit = git.find_commit(id(&large)).unwrap_err();
    // libgit2 says this before it allocates; a zlib error would come after.
    assert!(as_commit.message().contains("overly large"), "{as_commit}");

    let understated = delta(ID_DELTA, id(&large).as_bytes(), [3, 3]);
    let as_base = store(&pack(2, &[blob(&large), understated]), 1000).err();
    assert_eq!(
        as_base.unwrap().to_string(),
        unstorable(&as_commit.message()).to_string()
    );
}

/// A delta that makes `base` with `end` after it.
fn appending(base: &[u8], end: u8) -> Vec<u8> {
    let length = base.len() as u64;
    let copy = [&[0xf0], &length.to_le_bytes()[..3]].concat();
    let content = [size(length), size(length + 1), copy, vec![1, end]].concat();
    entry(
        ID_DELTA,
        content.len() as u64,
        id(base).as_bytes(),
        &content,
    )
}

#[test]
fn an_object_that_a_delta_repeats_is_refused_before_libgit2_builds_it() {
    let old = blob(b"old");
    let by_id = |base: &[u8]| delta(ID_DELTA, id(base).as_bytes(), [3, 3]);
    let by_offset = |back: usize| delta(OFFSET_DELTA, &[back as u8], [3, 3]);
    let first = by_offset(old.len());
    for (case, more) in [
        ("two by id", [by_id(b"old"), by_id(b"old")]),
        (
            "two by offset",
            [first.clone(), by_offset(old.len() + first.len())],
        ),
        ("a later whole object", [first.clone(), blob(b"new")]),
        ("its own base", [by_id(b"new"), by_id(b"old")]),
    ] {
        let entries = [&[old.clone()][..], &more].concat();
        let error = store(&pack(3, &entries), 1000).err().unwrap().to_string();
        assert!(error.contains("more than once"), "{case}: {error}");
    }
}

#[test]
fn deltas_are_followed_when_their_bases_do_not_all_fit_in_memory() {
    let mut content = vec![0; LARGEST as usize / 2];
    let mut entries = vec![blob(&content)];
    let mut leaves = Vec::new();
    for _ in 0..5 {
        // The later delta is followed first, so each base waits for its leaf.
        entries.extend([appending(&content, 1), appending(&content, 2)]);
        leaves.push([&content[..], &[1]].concat());
        content.push(2);
    }
    let (git, _folder) = store(&pack(11, &entries), 1000).unwrap();
    assert!(git.find_blob(id(&content)).unwrap().content() == content);
    entries.push(blob(&leaves[1]));
    let error = store(&pack(12, &entries), 1000).err().unwrap();
    assert!(error.to_string().contains("more than once"), "{error}");
}
