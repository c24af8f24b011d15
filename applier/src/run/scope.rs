//! Keeps a run that leaves some components out from deleting what they render.
//!
//! An object that moves to such a component is in the old component's record and not yet in the new
//! one's. It would look like an orphan. See rule 7 in docs/safety-rules.md.

use secateur_cluster::Class;
use secateur_release::{Desired, Release};

use super::renderer::Renderer;
use super::stand_in;
use crate::error::{Fault, Result};
use crate::observe::Observed;

/// Fails if `--only` names a component that the Engine does not have.
pub(super) fn check(release: &Release) -> Result<()> {
    let spec = &release.engine.spec;
    let mut unknown = release.scope.only.iter();
    let Some(name) = unknown.find(|name| spec.component(name).is_none()) else {
        return Ok(());
    };
    let names = Vec::from_iter(spec.components.iter().map(|it| it.name.as_str())).join(", ");
    Err(Fault::NoSuch(format!(
        "the engine has no component {name}; it has {names}"
    ))
    .into())
}

/// Fills in `observed.stored.set_aside`, and returns the notes for the plan.
pub(super) async fn fill(
    renderer: &Renderer<'_>,
    desired: &Desired,
    observed: &mut Observed,
) -> Result<Vec<String>> {
    let release = renderer.run.release;
    let mut notes = Vec::new();
    let is_rendered = |id| {
        desired
            .components
            .iter()
            .any(|it| it.entries.contains_key(id))
    };
    let mut tracked = observed.tracked.keys();
    if release.set_aside.is_empty()
        || tracked.all(|id| desired.objects.contains_key(id) || is_rendered(id))
    {
        return Ok(notes);
    }
    let found = &mut observed.stored.set_aside;
    for component in release.set_aside.iter().filter(|it| it.enabled()) {
        let name = &component.name;
        match stand_in::entries(renderer, release, component).await {
            Ok(entries) => {
                (found.rendered).extend(entries.into_keys().map(|id| (id, name.clone())))
            }
            Err(error) if error.class() == Class::Invalid => {
                found.unknown = Some(name.clone());
                notes.push(format!(
                    "Nothing is pruned, since component {name} may render it, and cannot be rendered: {error}"
                ));
            }
            Err(error) => return Err(error),
        }
    }
    Ok(notes)
}
