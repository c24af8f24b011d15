//! Reads a chart from a gzipped tar archive.

use std::io::{self, Read};

use flate2::read::MultiGzDecoder;

use super::{Files, Quota};
use crate::Error;
use crate::limits::{CHART_BYTES, CHART_FILES};

/// Bounds what the tar reader takes in by itself, such as an endless file name.
const STREAM_BYTES: usize = CHART_BYTES + CHART_FILES * 1024;

pub(super) fn read(label: &str, gzip: impl Read, quota: &mut Quota) -> Result<Files, Error> {
    let broken = |error: io::Error| {
        // The decoder's own words for this are "invalid gzip header".
        if error.to_string().contains("gzip header") {
            return Error::Chart(format!(
                "{label} is not a chart: it is a file, but not a gzipped archive. Give the chart's \
                 folder, or the .tgz that `helm package` makes. A download may have saved a login or \
                 error page, and git a pointer to Git LFS"
            ));
        }
        Error::Chart(format!(
            "{label} is not a chart folder or a .tgz archive: {error}"
        ))
    };
    let mut archive = tar::Archive::new(MultiGzDecoder::new(gzip).take(STREAM_BYTES as u64));
    let mut files = Files::new();
    for entry in archive.entries().map_err(broken)? {
        let mut entry = entry.map_err(broken)?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let inside = name.split_once('/').map_or(&*name, |(_, inside)| inside);
        quota.admit(label, inside, entry.size())?;
        let kind = entry.header().entry_type();
        if kind.is_dir() || kind.is_pax_global_extensions() {
            continue;
        }
        let path = path_in_chart(&name).ok_or_else(|| {
            Error::Chart(format!(
                "{label} holds {name:?}, which is outside the chart's folder"
            ))
        })?;
        let mut contents = Vec::with_capacity(entry.size() as usize);
        entry.read_to_end(&mut contents).map_err(broken)?;
        if contents.len() as u64 != entry.size() {
            return Err(broken(io::ErrorKind::UnexpectedEof.into()));
        }
        files.insert(path, contents.into());
    }
    Ok(files)
}

/// Drops the top folder, whatever its name.
fn path_in_chart(name: &str) -> Option<String> {
    let (_, inside) = name.split_once(['/', '\\'])?;
    let mut parts = Vec::new();
    for part in inside.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    let is_absolute = inside.starts_with(['/', '\\']) || parts.first()?.ends_with(':');
    (!is_absolute).then(|| parts.join("/"))
}
