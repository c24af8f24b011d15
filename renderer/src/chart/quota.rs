//! Counts a chart's files against the limits before they are read, so that a small archive cannot
//! unpack into all of the memory.

use crate::Error;
use crate::limits::{
    CHART_BYTES, CHART_FILES, FILE_BYTES, FOLDER_DEPTH, MIB, SUBCHART_DEPTH, SUBCHARTS,
};

/// One for a chart and all its subcharts, so that archives within archives gain nothing.
#[derive(Default)]
pub(super) struct Quota {
    bytes: u64,
    files: usize,
    subcharts: usize,
    pub(super) yaml: crate::yaml::Usage,
}

impl Quota {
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
        Err(exceeded(label, &problem))
    }

    pub(super) fn admit_subchart(&mut self, label: &str, depth: usize) -> Result<(), Error> {
        self.subcharts += 1;
        let problem = if depth > SUBCHART_DEPTH {
            format!("subcharts nest more than {SUBCHART_DEPTH} deep")
        } else if self.subcharts > SUBCHARTS {
            format!("there are more than {SUBCHARTS} subcharts")
        } else {
            return Ok(());
        };
        Err(exceeded(label, &problem))
    }
}

fn exceeded(label: &str, problem: &str) -> Error {
    Error::Chart(format!("{label}: {problem}, which is the limit"))
}
