//! Counts a chart's files against the limits, before they are read.

use crate::Error;
use crate::limits::{CHART_BYTES, CHART_FILES, FILE_BYTES, FOLDER_DEPTH, MIB};

/// One for a chart and all its subcharts, so that archives within archives gain nothing.
#[derive(Default)]
pub(super) struct Allowance {
    bytes: u64,
    files: usize,
    pub(super) subcharts: usize,
    pub(super) yaml: crate::yaml::Usage,
}

impl Allowance {
    pub(super) fn admit(&mut self, label: &str, path: &str, size: u64) -> Result<(), Error> {
        self.bytes = self
            .bytes
            .saturating_add(size)
            .saturating_add(path.len() as u64);
        self.files += 1;
        let problem = if size > FILE_BYTES as u64 {
            format!("{path:.200} is larger than {} MiB", FILE_BYTES / MIB)
        } else if self.bytes > CHART_BYTES as u64 {
            format!("the chart is larger than {} MiB", CHART_BYTES / MIB)
        } else if self.files > CHART_FILES {
            format!("the chart has more than {CHART_FILES} files")
        } else if path.matches('/').count() > FOLDER_DEPTH {
            format!("{path:.200} is more than {FOLDER_DEPTH} folders deep")
        } else {
            return Ok(());
        };
        Err(Error::Chart(format!(
            "{label}: {problem}, which is the limit"
        )))
    }
}
