//! Warns of what `--from` cannot show: a component's own source is fetched for both sides, even if
//! it is the very repository whose working tree is being compared.

use secateur_source::{Fetcher, WorkTree};

use super::comparison::Comparison;
use super::locate;
use super::request::{Origin, Request};

pub(super) fn note_unseen_changes(
    request: &Request,
    fetcher: &Fetcher,
    comparison: &mut Comparison,
) {
    let (Origin::File(file), release) = (&request.origin, &mut comparison.new.release) else {
        return;
    };
    let components = release.engine.spec.enabled_components();
    let mut own = components
        .filter_map(|it| Some((&it.name, it.source.as_ref()?.git()?)))
        .peekable();
    // Two plain files can be compared in a broken checkout, which then has no changes to miss.
    let checkout = own
        .peek()
        .and_then(|_| WorkTree::around(locate::folder_of(file)).ok()?);
    let Some(checkout) = checkout else {
        return;
    };
    let is_here = |url| matches!(checkout.as_clone_of(url, fetcher), Ok(Some(_)));
    let names = Vec::from_iter(
        own.filter(|(_, git)| is_here(&git.url))
            .map(|(name, _)| &**name),
    );
    if !names.is_empty() {
        release.notes.push(format!(
            "These components name this repository as a source of their own, so it was fetched, and \
             changes to their files in the working tree are not shown: {}.",
            names.join(", ")
        ));
    }
}
