//! What the caller asks the loader for: an Engine, and the flags that override its source.

use std::path::PathBuf;

use secateur_crds::Engine;

use crate::formats::mce::site;
use crate::formats::translation::Format;

/// Which release to load.
#[derive(Clone, Debug)]
pub struct Request {
    pub(crate) origin: Origin,
    /// A branch, tag or commit to take in place of the Engine's own. An Engine file with no source
    /// is itself read at this revision of the repository around it.
    pub revision: Option<String>,
    /// A folder or git directory to take in place of the Engine's source.
    pub source: Option<PathBuf>,
    /// Whether a component whose chart or values cannot be read is listed as
    /// [failed](crate::Resolved::failed), and is no error.
    pub keep_going: bool,
    /// For an import: no file is decrypted, and no variable is taken from a Secret.
    pub(crate) withholds_secrets: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Origin {
    File(PathBuf),
    Resource(Box<Engine>),
}

impl Request {
    /// An Engine or an operator's resource in a file. If there is no such file, `flux:PATH`,
    /// `argo:PATH`, `cluster:mce/NAME` or `cluster:mch/NAMESPACE/NAME`.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self::new(Origin::File(path.into()))
    }

    /// An Engine from a cluster. What it includes cannot widen its rights.
    pub fn resource(engine: Engine) -> Self {
        Self::new(Origin::Resource(Box::new(engine)))
    }

    /// The release to compare with: the file `from` if there is one, else that revision.
    pub fn earlier(&self, from: &str) -> Self {
        let (mut earlier, path) = (self.clone(), PathBuf::from(from));
        if path.is_file() || Format::of(from).is_some() {
            earlier.origin = Origin::File(path);
            // A revision of a source that both share still holds; one of the file itself does not.
            earlier.revision.take_if(|_| self.source.is_none());
        } else {
            earlier.revision = Some(from.to_owned());
        }
        earlier
    }

    /// The name of the operator's live resource, if that is what the request names.
    pub(crate) fn live_name(&self) -> Option<&str> {
        match &self.origin {
            Origin::File(path) if !path.exists() => site::live_name(path.to_str()?),
            _ => None,
        }
    }

    /// The format and the path, if the request is spelt `flux:PATH` or `argo:PATH`.
    pub(crate) fn repository(&self) -> Option<(Format, &str)> {
        match &self.origin {
            Origin::File(path) if !path.exists() => Format::of(path.to_str()?),
            _ => None,
        }
    }

    fn new(origin: Origin) -> Self {
        Self {
            origin,
            revision: None,
            source: None,
            keep_going: false,
            withholds_secrets: false,
        }
    }
}
