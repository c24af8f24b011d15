//! Finds out what `lookup` would keep in an upgrade, with no cluster.
//!
//! Many charts draw a password only if `lookup` finds no Secret. With no cluster it finds none, so
//! each upgrade would seem to rotate the password and to restart the pods that have its checksum.
//! So the components that call it are rendered once more, with the old release's objects as the
//! answers. Only risks are judged by that render.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use secateur_cluster::Discovery;
use secateur_inventory::{GroupKind, kinds};
use secateur_release::{Desired, Release, RenderedComponent, Setting, render};
use secateur_renderer::Lookup;
use serde_json::Value;

use crate::plan::describe::review::Earlier;

/// The old release is rendered again too. Its first render may have a checksum of a password that it
/// drew twice, which no cluster keeps.
pub(super) fn replay(
    releases: [&Release; 2],
    [before, after]: [&Desired; 2],
    discovery: &Discovery,
    setting: Setting,
) -> Earlier {
    let is_upgraded =
        |it: &&RenderedComponent| it.used_lookup && !it.facts.install && it.facts.pending;
    let mut earlier = Earlier::default();
    for component in after.components.iter().filter(is_upgraded) {
        let answers = OldRelease {
            before,
            after,
            has_missed: AtomicBool::new(false),
        };
        let mut setting = setting;
        setting.lookup = Some(&answers);
        setting.find_unknown = false;
        let is_it = |name: &String| {
            name == component.name() || component.settings.previous_names.contains(name)
        };
        for (release, all) in releases.into_iter().zip(&mut earlier.with_lookups) {
            let mut alone = release.clone();
            Arc::make_mut(&mut alone.engine)
                .spec
                .components
                .retain(|it| is_it(&it.name));
            match render(&alone, &setting).and_then(|it| Desired::assemble(&alone, it, discovery)) {
                Ok(again) => {
                    all.components.extend(again.components);
                    all.objects.extend(again.objects);
                }
                Err(_) => answers.has_missed.store(true, Ordering::Relaxed),
            }
        }
        if answers.has_missed.into_inner() {
            earlier.in_doubt.insert(component.name().to_owned());
        }
    }
    earlier
}

struct OldRelease<'a> {
    before: &'a Desired,
    after: &'a Desired,
    /// Whether it was asked for a Secret or ConfigMap that only a cluster could have.
    has_missed: AtomicBool,
}

impl Lookup for OldRelease<'_> {
    fn lookup(
        &self,
        api_version: &str,
        kind: &str,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Value>, Box<dyn std::error::Error + Send + Sync>> {
        let id = GroupKind::of(api_version, kind)
            .object(Some(namespace).filter(|it| !it.is_empty()), name);
        let [old, new] = [self.before, self.after].map(|side| {
            let mut hooks = side.components.iter().flat_map(|it| &it.hooks);
            side.objects
                .get(&id)
                .or_else(|| hooks.find(|it| it.id == id))
        });
        if old.is_none()
            && new.is_none()
            && matches!(id.kind.pair(), kinds::SECRET | ("", "ConfigMap"))
        {
            self.has_missed.store(true, Ordering::Relaxed);
        }
        Ok(old.map(|it| it.body.clone()))
    }
}
