//! Reads a Flux cluster folder.

use super::translation::{Context, Translation};
use crate::Error;

pub(super) fn translate(_: &Context<'_>) -> Result<Translation, Error> {
    Err(Error::Invalid(
        "this version cannot read Flux's Kustomizations".to_owned(),
    ))
}
