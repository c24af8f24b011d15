//! Parses a file of values, whether it comes from the source or from a ConfigMap or Secret.

use secateur_crds::Values;
use secateur_renderer::{merge_values, yaml};
use serde_json::Value;

use super::{outline, sops, text};
use crate::Error;
use crate::notes::Notes;

/// Later documents override earlier ones. Pass no `notes` for a Secret, whose keys a note would
/// show.
pub(crate) fn parse(label: &str, bytes: &[u8], notes: Option<&Notes>) -> Result<Values, Error> {
    let text = text::decode(label, bytes)?;
    sops::refuse(label, &text)?;
    let mut values = Values::new();
    for document in yaml::documents(label, text.as_bytes())? {
        match document {
            Value::Null => {}
            Value::Object(map) => merge_values(&mut values, map),
            _ => return Err(Error::Invalid(format!("{label} is not a map of values"))),
        }
    }
    if let Some(notes) = notes {
        notes.add_if_blank(label, &text);
        outline::survey(&text).add_notes(label, notes);
    }
    Ok(values)
}
