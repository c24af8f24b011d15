//! Checks each object against its component's `allow`.

use secateur_crds::Allow;
use secateur_renderer::Wildcard;

use super::Object;
use crate::error::{Fault, Result};

pub(super) fn check(allow: &Allow, object: &Object) -> Result<()> {
    let id = &object.id;
    let name = format!("{}/{}/{}", id.kind.group, id.kind.kind, id.name);
    let rules = match &id.namespace {
        Some(namespace) => vec![
            ("namespaces", &allow.namespaces, namespace),
            ("namespaced", &allow.namespaced, &name),
        ],
        None => vec![("clusterScoped", &allow.cluster_scoped, &name)],
    };
    for (field, patterns, text) in rules {
        let problem = match patterns.as_ref().map(|it| Wildcard::permits(it, text)) {
            None | Some(Ok(true)) => continue,
            Some(Ok(false)) => format!(
                "{id} is not permitted by `allow.{field}`, or by the AppProject that this stands for"
            ),
            Some(Err(error)) => format!("allow.{field}: {error}"),
        };
        let (component, file) = (object.component.clone(), object.source.clone());
        return Err(Fault::Manifest {
            component,
            file,
            problem,
        }
        .into());
    }
    Ok(())
}
