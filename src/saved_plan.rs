//! The file that `plan --out` writes and `apply --plan` reads.
//!
//! `apply` does not replay the file. It plans again, and writes only if the new plan is made from
//! what the saved one was.

use std::fs;
use std::path::Path;

use secateur_applier::{Fingerprint, Plan};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::arguments::{EngineArgs, OwnershipArgs, ScopeArgs};
use crate::error::{Error, Result};

const FORMAT_FIELD: &str = "secateurPlan";
const FORMAT: u64 = 1;

/// What to load again, and digests of what the plan was made from. It holds no manifest.
#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct SavedPlan {
    pub(crate) engine: EngineArgs,
    pub(crate) ownership: OwnershipArgs,
    #[serde(default, skip_serializing_if = "ScopeArgs::is_whole")]
    pub(crate) scope: ScopeArgs,
    /// See [`Connection::identity`](secateur_operations::Connection::identity).
    pub(crate) cluster: Option<String>,
    pub(crate) basis: Fingerprint,
}

impl SavedPlan {
    /// `plan` is stored for people to read.
    pub(crate) fn write(&self, path: &Path, plan: &Plan) -> Result<()> {
        let mut file = serde_json::to_value(self)
            .map_err(|error| Error::Message(format!("cannot save the plan: {error}")))?;
        file[FORMAT_FIELD] = FORMAT.into();
        file["plan"] = json!(plan);
        fs::write(path, format!("{file:#}\n")).map_err(Error::file("write", path))
    }

    /// Checks the format first, so that a file from another version is not reported as damaged.
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let bytes = fs::read(path).map_err(Error::file("read", path))?;
        let file: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let problem = match file[FORMAT_FIELD].as_u64() {
            Some(FORMAT) => match Self::deserialize(&file) {
                Ok(mut saved) => {
                    saved.basis.bind_holds(&file["plan"]);
                    return Ok(saved);
                }
                Err(error) => format!("is damaged ({error})"),
            },
            Some(other) => format!("has format {other}, and this secateur reads format {FORMAT}"),
            None => "is not a saved plan".to_owned(),
        };
        let path = path.display();
        Err(Error::Message(format!(
            "{path} {problem}; make one with `secateur plan --out`"
        )))
    }
}
