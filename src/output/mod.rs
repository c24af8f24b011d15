//! Results as text, Markdown and JSON.

pub(crate) mod changes;
mod diff;
pub(crate) mod markdown;
pub(crate) mod terminal;
pub(crate) mod yaml;
