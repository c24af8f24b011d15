//! How much one chart may take. Charts are not trusted, and in the controller one of them must not
//! starve the others. docs/limits.md lists these.

use secateur_gotemplate::Limits;

pub(crate) const MIB: usize = 1 << 20;

/// Helm's own limits on one file and on a chart with all its subcharts, unpacked.
pub(crate) const FILE_BYTES: usize = 5 * MIB;
pub(crate) const CHART_BYTES: usize = 100 * MIB;
pub(crate) const CHART_FILES: usize = 50_000;
pub(crate) const FOLDER_DEPTH: usize = 64;
pub(crate) const IGNORE_BYTES: usize = 16 << 10;
/// Every rule of `.helmignore` is tried on every file.
pub(crate) const IGNORE_STEPS: usize = 200_000_000;
pub(crate) const SUBCHART_DEPTH: usize = 16;
/// Each alias counts.
pub(crate) const SUBCHARTS: usize = 1_000;

pub(crate) const YAML_DEPTH: usize = 200;
/// What the YAML of one chart, or of its output, may take once it is read.
pub(crate) const YAML_BYTES: usize = 512 * MIB;
/// What aliases may add to that.
pub(crate) const YAML_ALIAS_BYTES: usize = 32 * MIB;

pub(crate) const SCHEMA_STEPS: usize = 5_000_000;
pub(crate) const SCHEMA_DEPTH: usize = 1_000;

pub(crate) const OUTPUT_BYTES: usize = 64 * MIB;
pub(crate) const DOCUMENTS: usize = 100_000;
pub(crate) const LOOKUPS: usize = 1_000;
pub(crate) const LOOKUP_BYTES: usize = 64 * MIB;
/// Helm's limit on how often a template may be included within itself.
pub(crate) const INCLUDE_RECURSION: usize = 1_000;
/// Numbers that Tera's `range` may produce in one render.
pub(crate) const TERA_RANGE_ITEMS: usize = 1_000_000;
/// Of the process that runs one render's Tera files.
pub(crate) const TERA_MEMORY: usize = 256 * MIB;
pub(crate) const TERA_SECONDS: u64 = 10;

pub(crate) const TEMPLATES: Limits = Limits {
    steps: 100_000_000,
    memory: 256 * MIB,
    depth: 2_000,
    stack: 48 * MIB,
};
/// Leaves room below [`TEMPLATES`] for the recursion that has limits of its own.
pub(crate) const THREAD_STACK: usize = 64 * MIB;
