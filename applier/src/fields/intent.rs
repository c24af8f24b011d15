//! Puts together all that a release asks of one object: what to set, what to leave, what to drop.
//!
//! A dry run and the write that follows it both start from an [`Intent`], and so send the same.

use secateur_cluster::Live;
use secateur_release::Object;
use serde_json::Value;

use super::leftovers::Leftovers;
use super::merge::{self, Grain};
use super::path::Path;
use super::set::FieldSet;
use super::{platform, yields};

#[derive(Clone, Copy)]
pub(crate) struct Intent<'a> {
    pub(crate) object: &'a Object,
    /// JSON pointers of the fields that are left to others.
    pub(crate) yielded: &'a [String],
    /// The manifest that the live object was last deployed from, if it is known and is another.
    pub(crate) previous: Option<&'a Value>,
}

impl Intent<'_> {
    /// Whether [`manifest`](Self::manifest) needs more of the live object than its metadata.
    pub(crate) fn needs_whole_object(&self) -> bool {
        !self.yielded.is_empty() || platform::has_a_say(&self.object.id.kind)
    }

    /// The body to apply over `live`, which is empty for a create, and a note about it.
    pub(crate) fn manifest(&self, live: &Live) -> (Value, Option<String>) {
        let mut manifest = yields::manifest(self.object, self.yielded, live);
        let would_remove = |field: &str| {
            let (ours, _) = Leftovers::of(&live.metadata, &self.object.body).ours_and_others();
            self.previous.is_some_and(|it| !it[field].is_null())
                || !ours[format!("f:{field}")].is_null()
        };
        let id = &self.object.id;
        let note = platform::accommodate(&id.kind, &mut manifest, &live.body, &would_remove);
        (manifest, note.map(|note| format!("{id} {note}.")))
    }

    /// What the previous manifest set and `manifest` does not.
    pub(crate) fn dropped(&self, manifest: &Value, shape: FieldSet) -> Vec<Path> {
        let dropped = |previous| merge::beyond(previous, manifest, shape, Grain::Leaves);
        self.previous.map(dropped).unwrap_or_default()
    }

    /// Whether the field is, holds or lies in one that is left to others.
    pub(crate) fn yields(&self, path: &Path, object: &Value) -> bool {
        let pointer = path.pointer_in(object) + "/";
        let mut yielded = self.yielded.iter().map(|it| format!("{it}/"));
        yielded.any(|it| it.starts_with(&pointer) || pointer.starts_with(&it))
    }
}
