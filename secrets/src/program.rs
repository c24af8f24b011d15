//! Asks the user's own `sops` for the keys that we cannot use: PGP, key services, SSH keys, plugins
//! and key groups. Ciphertext and plain text both go through pipes.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::{Command, Output, Stdio};
use std::{io, thread};

use crate::error::Problem;
use crate::formats::Sealed;
use crate::values;

/// Exit codes of `sops`.
const UNDECRYPTABLE: [i32; 3] = [24, 25, 51];
const NO_KEY: i32 = 128;

/// `without` is why our own keys did not open it.
pub(crate) fn decrypt(
    sealed: &mut Sealed,
    secrets: &mut Vec<String>,
    without: Problem,
) -> Result<(), Problem> {
    let keyless = |why| match without {
        Problem::NoKey | Problem::NeedsSops(_) => Problem::NeedsSops(why),
        other => other,
    };
    let Ok(output) = run(sealed.format.name(), sealed.original.as_bytes()) else {
        return Err(keyless("which cannot be started; put it on PATH"));
    };
    match output.status.code() {
        Some(0) => {}
        Some(NO_KEY) => return Err(keyless("which found no key; `sops decrypt` says why")),
        Some(code) if UNDECRYPTABLE.contains(&code) => return Err(Problem::wrong_mac()),
        _ => return Err(Problem::malformed("`sops decrypt` fails on it")),
    }
    let mut encrypted = BTreeSet::new();
    for document in &mut sealed.documents {
        document.each_value(|path, node| {
            encrypted.extend(values::is_encrypted(node).then(|| path.to_owned()));
            Ok(())
        })?;
    }
    sealed.documents = sealed.format.plain_documents(output.stdout)?;
    for document in &mut sealed.documents {
        let is_object = values::is_object(document);
        document.each_value(|path, node| {
            if encrypted.contains(path) {
                values::note_secret(is_object, path, node, secrets);
            }
            Ok(())
        })?;
    }
    Ok(())
}

fn run(format: &str, ciphertext: &[u8]) -> io::Result<Output> {
    let mut child = Command::new("sops")
        .args(["--decrypt", "--input-type", format, "--output-type", format])
        .arg("/dev/stdin")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let stdin = child.stdin.take();
    thread::scope(|scope| {
        // If it stops reading early, its exit code says why.
        scope.spawn(|| stdin.map(|mut pipe| pipe.write_all(ciphertext)));
        child.wait_with_output()
    })
}
