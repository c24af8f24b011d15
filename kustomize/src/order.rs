//! Sorts the output as Kustomize's `legacy` order does: some kinds first, some last, and the rest by
//! group, version, kind, namespace and name.

use crate::error::Result;
use crate::fields::Fields;
use crate::resource::Resource;

const FIRST: &str = "Namespace ResourceQuota StorageClass CustomResourceDefinition ServiceAccount \
    PodSecurityPolicy Role ClusterRole RoleBinding ClusterRoleBinding ConfigMap Secret Endpoints \
    Service LimitRange PriorityClass PersistentVolume PersistentVolumeClaim Deployment StatefulSet \
    CronJob PodDisruptionBudget";
const LAST: &str = "MutatingWebhookConfiguration ValidatingWebhookConfiguration";

#[derive(Default)]
pub(crate) enum Order {
    #[default]
    Legacy,
    Listed {
        first: Vec<String>,
        last: Vec<String>,
    },
    AsRead,
}

impl Order {
    pub(crate) fn read(fields: &Fields) -> Result<Self> {
        let listed = fields.optional("legacySortOptions", |it| {
            let (first, last) = (it.texts("orderFirst")?, it.texts("orderLast")?);
            Ok(Self::Listed { first, last })
        })?;
        match (&*fields.text("order")?, listed) {
            ("legacy", listed) => Ok(listed.unwrap_or_default()),
            ("fifo", None) => Ok(Self::AsRead),
            ("fifo", Some(_)) => Err(fields.wrong("order", "legacy, to have legacySortOptions")),
            _ => Err(fields.wrong("order", "legacy or fifo")),
        }
    }

    pub(crate) fn sort(&self, resources: &mut [Resource]) {
        if matches!(self, Self::AsRead) {
            return;
        }
        resources.sort_by_cached_key(|resource| {
            let id = resource.id();
            let (rank, name) = self.key(id.group, id.version, id.kind);
            // Kubernetes' own Namespaces go before another group's kind of that name.
            let is_later = id.kind != "Namespace" || !id.group.is_empty();
            let name = if is_later { name } else { String::new() };
            (
                rank,
                name,
                format!("{}|{}", or(id.namespace, "~X"), or(id.name, "~N")),
            )
        });
    }

    /// What types are sorted by.
    pub(crate) fn key(&self, group: &str, version: &str, kind: &str) -> ((u8, usize), String) {
        let (first, last) = match self {
            Self::Listed { first, last } => (
                first.iter().rposition(|it| it == kind),
                last.iter().rposition(|it| it == kind),
            ),
            _ => (
                FIRST.split(' ').position(|it| it == kind),
                LAST.split(' ').position(|it| it == kind),
            ),
        };
        let rank = last.map(|at| (2, at)).or(first.map(|at| (0, at)));
        let name = [or(group, "~G"), or(version, "~V"), or(kind, "~K")].join("_");
        (rank.unwrap_or((1, 0)), name)
    }
}

fn or<'a>(text: &'a str, absent: &'a str) -> &'a str {
    if text.is_empty() { absent } else { text }
}
