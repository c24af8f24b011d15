//! What is done once, to all the objects of a build: hashes, references, variables, the order, and
//! writing them out.

use secateur_renderer::write_yaml;

use super::Document;
use super::gather::Gathered;
use crate::budget::{Budget, MOST_OUTPUT_MIB};
use crate::config::List;
use crate::error::Result;
use crate::generate::hash;
use crate::kustomization::Marks;
use crate::node::Node;
use crate::order::Order;
use crate::resource::{Resource, stringify};
use crate::{references, vars};

const LOCAL: &str = "config.kubernetes.io/local-config";
const ORIGIN: &str = "config.kubernetes.io/origin";
const TRANSFORMATIONS: &str = "alpha.config.kubernetes.io/transformations";
const MANAGER: &str = "kustomize-v5.8.1";
/// Kustomize uses these itself while it builds, and removes them whoever set them.
const WORKING_ANNOTATIONS: [&str; 8] = [
    "config.kubernetes.io/path",
    "config.kubernetes.io/index",
    "config.k8s.io/id",
    "internal.config.kubernetes.io/path",
    "internal.config.kubernetes.io/index",
    "internal.config.kubernetes.io/id",
    ORIGIN,
    TRANSFORMATIONS,
];

pub(super) fn documents(
    gathered: Gathered,
    order: &Order,
    marks: Marks,
    budget: &Budget,
) -> Result<Vec<Document>> {
    let Gathered {
        mut set,
        config,
        vars,
    } = gathered;
    hash::add_to_names(&mut set)?;
    references::follow(&mut set, &config, budget)?;
    vars::resolve(&vars, &mut set, config.list(List::Vars), budget)?;
    set.all_mut().retain(|it| {
        it.label("annotations", LOCAL)
            .is_none_or(|it| it == "false")
    });
    set.check_unique()?;
    order.sort(set.all_mut());
    let (mut documents, mut bytes) = (Vec::new(), 0);
    set.edit_all(|resource| {
        mark(resource, marks)?;
        let source = resource.source.to_string();
        let yaml =
            write_yaml(&resource.node).map_err(|why| format!("from {source}: {why}"))? + "\n";
        bytes += yaml.len();
        if bytes > MOST_OUTPUT_MIB << 20 {
            return Err(format!(
                "the output goes past the limit of {MOST_OUTPUT_MIB} MiB; split it"
            )
            .into());
        }
        documents.push(Document { source, yaml });
        Ok(())
    })?;
    Ok(documents)
}

fn mark(resource: &mut Resource, marks: Marks) -> Result<()> {
    let id = resource.id();
    if id.kind.is_empty() || id.name.is_empty() && !id.kind.ends_with("List") {
        return Err("a patch has left it without a kind or a name".into());
    }
    if resource.node.get("metadata").is_none() {
        return Ok(());
    }
    let metadata = resource.node.map_at("metadata")?;
    if marks.managed_by {
        metadata
            .map_at("labels")?
            .set("app.kubernetes.io/managed-by", Node::string(MANAGER))?;
    }
    let annotations = metadata.map_at("annotations")?;
    for key in WORKING_ANNOTATIONS {
        annotations.remove(key);
    }
    if marks.origin {
        annotations.set(ORIGIN, Node::string(resource.origin.clone()))?;
    }
    if !resource.transformations.is_empty() {
        annotations.set(
            TRANSFORMATIONS,
            Node::string(resource.transformations.as_str()),
        )?;
    }
    stringify(&mut resource.node, "annotations");
    Ok(())
}
