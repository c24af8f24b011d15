//! Lays one spec over another: that of an Engine over the one it includes, or the overlay
//! annotation over a MultiClusterEngine.
//!
//! It also decides which fields the lower one may not set, since whoever can write to a repository
//! must not gain rights on the cluster by it.

use secateur_crds::{ChartRef, Component, EngineSpec, Prune, Receiver, RepositoryChart};
use secateur_kustomize::lay_over;
use secateur_renderer::merge_values;

use super::translation::Format;
use crate::validate::FieldError;

/// Single fields of `over` win, values merge, lists are joined, and components pair up by name.
pub(crate) fn spec(mut base: EngineSpec, over: EngineSpec) -> EngineSpec {
    for above in over.components {
        match base.components.iter_mut().find(|c| c.name == above.name) {
            Some(below) => *below = component(std::mem::take(below), above),
            None => base.components.push(above),
        }
    }
    merge_values(&mut base.values, over.values);
    EngineSpec {
        target_namespace: match over.target_namespace.as_str() {
            "" => base.target_namespace,
            _ => over.target_namespace,
        },
        source: over.source.or(base.source),
        include: None,
        mode: over.mode.or(base.mode),
        interval: over.interval.or(base.interval),
        timeout: over.timeout.or(base.timeout),
        on_failure: match (base.on_failure, over.on_failure) {
            (Some(base), Some(mut over)) => {
                over.action = over.action.or(base.action);
                over.retries = over.retries.or(base.retries);
                Some(over)
            }
            (base, over) => over.or(base),
        },
        depends_on: joined_by(base.depends_on, over.depends_on, |it| it.name.clone()),
        notify: joined_by(base.notify, over.notify, Receiver::label),
        suspend: over.suspend.or(base.suspend),
        owner_label: over.owner_label.or(base.owner_label),
        adopt: over.adopt.or(base.adopt),
        prune: match (base.prune, over.prune) {
            (Some(base), Some(over)) => Some(Prune {
                mode: over.mode.or(base.mode),
                limit: over.limit.or(base.limit),
                allow_kinds: over.allow_kinds.or(base.allow_kinds),
            }),
            (base, over) => over.or(base),
        },
        history: over.history.or(base.history),
        service_account_name: over.service_account_name.or(base.service_account_name),
        kube_config: over.kube_config.or(base.kube_config),
        values_files: [base.values_files, over.values_files].concat(),
        values_from: [base.values_from, over.values_from].concat(),
        values: base.values,
        decryption: over.decryption.or(base.decryption),
        substitute_from: [base.substitute_from, over.substitute_from].concat(),
        substitute: base.substitute.into_iter().chain(over.substitute).collect(),
        unset_variables: over.unset_variables.or(base.unset_variables),
        omit: [base.omit, over.omit].concat(),
        components: base.components,
    }
}

/// Both lists, where an entry of `over` takes the place of one with the same key.
fn joined_by<T>(mut base: Vec<T>, over: Vec<T>, key: impl Fn(&T) -> String) -> Vec<T> {
    base.retain(|below| over.iter().all(|above| key(above) != key(below)));
    base.extend(over);
    base
}

fn component(mut base: Component, over: Component) -> Component {
    merge_values(&mut base.values, over.values);
    Component {
        name: base.name,
        chart: chart(base.chart, over.chart),
        source: over.source.or(base.source),
        enabled: over.enabled.or(base.enabled),
        externally_managed: over.externally_managed.or(base.externally_managed),
        suspend: over.suspend.or(base.suspend),
        test: over.test.or(base.test),
        lifecycle: over.lifecycle.or(base.lifecycle),
        sync_options: [over.sync_options, base.sync_options].concat(),
        namespace_metadata: over.namespace_metadata.or(base.namespace_metadata),
        allow: over.allow.or(base.allow),
        helm: match (base.helm, over.helm) {
            (Some(base), Some(mut over)) => {
                over.set = [base.set, over.set].concat();
                over.sources = joined_by(base.sources, over.sources, |it| it.name.clone());
                over.ignore_missing_files = over.ignore_missing_files.or(base.ignore_missing_files);
                over.skip_schema_validation =
                    over.skip_schema_validation.or(base.skip_schema_validation);
                Some(over)
            }
            (base, over) => over.or(base),
        },
        namespace: over.namespace.or(base.namespace),
        release_name: over.release_name.or(base.release_name),
        values_files: [base.values_files, over.values_files].concat(),
        values_from: [base.values_from, over.values_from].concat(),
        values: base.values,
        crds: [base.crds, over.crds].concat(),
        depends_on: [base.depends_on, over.depends_on].concat(),
        previous_names: [base.previous_names, over.previous_names].concat(),
        legacy_resources: [base.legacy_resources, over.legacy_resources].concat(),
        ignore_fields: [base.ignore_fields, over.ignore_fields].concat(),
        kustomize: match (base.kustomize, over.kustomize) {
            (Some(mut base), Some(over)) => {
                lay_over(&mut base, over);
                Some(base)
            }
            (base, over) => over.or(base),
        },
        files: over.files.or(base.files),
        omit: [base.omit, over.omit].concat(),
        common_metadata: over.common_metadata.or(base.common_metadata),
        prune: over.prune.or(base.prune),
        on_removal: over.on_removal.or(base.on_removal),
        copy: [base.copy, over.copy].concat(),
        skip_crds: over.skip_crds.or(base.skip_crds),
        decryption: over.decryption.or(base.decryption),
        substitute_values: over.substitute_values.or(base.substitute_values),
        patches: [base.patches, over.patches].concat(),
        health_checks: [base.health_checks, over.health_checks].concat(),
        scale: over.scale.or(base.scale),
        create_namespace: over.create_namespace.or(base.create_namespace),
        substitute_from: [base.substitute_from, over.substitute_from].concat(),
        substitute: base.substitute.into_iter().chain(over.substitute).collect(),
    }
}

/// A chart that has only a `version` keeps the name and the place of the one below.
fn chart(base: Option<ChartRef>, over: Option<ChartRef>) -> Option<ChartRef> {
    let version = match &over {
        Some(ChartRef::Repository(it)) if it.name.is_empty() => it.version.clone(),
        _ => None,
    };
    match (base, version) {
        (Some(ChartRef::Repository(mut below)), Some(version)) => {
            below.version = Some(version);
            Some(ChartRef::Repository(below))
        }
        (Some(ChartRef::Location(url)), Some(version)) if url.starts_with("oci://") => {
            let (repository, last) = url.rsplit_once('/').unwrap_or_default();
            Some(ChartRef::Repository(RepositoryChart {
                name: last.split([':', '@']).next().unwrap_or(last).to_owned(),
                repository: repository.to_owned(),
                version: Some(version),
                ..RepositoryChart::default()
            }))
        }
        (base, _) => over.or(base),
    }
}

/// Refuses an included spec that would widen the rights of whoever can write to the repository.
/// Repeating the including spec's value is harmless, and lets the CLI use the same file.
pub(crate) fn restrict(included: &EngineSpec, over: &EngineSpec) -> Result<(), FieldError> {
    match widening_field(included, over).or_else(|| unread_field(included, over)) {
        None => Ok(()),
        Some(field) => Err(FieldError::new(
            &format!("spec.{field}"),
            format!("in the controller, an included Engine cannot set {field}"),
            "remove it here, and set it on the Engine in the cluster",
        )),
    }
}

/// The first field that `included` adds to, although the controller acts on it before it reads the
/// source, or while it cannot. A commit must not decide whether it may itself be taken.
fn unread_field(included: &EngineSpec, over: &EngineSpec) -> Option<&'static str> {
    fn adds<T: PartialEq>(included: &[T], over: &[T]) -> bool {
        included.iter().any(|entry| !over.contains(entry))
    }
    let depends = adds(&included.depends_on, &over.depends_on).then_some("dependsOn");
    depends.or(adds(&included.notify, &over.notify).then_some("notify"))
}

/// The first field that decides what an Engine may reach, and that `included` sets its own way.
pub(crate) fn widening_field(included: &EngineSpec, over: &EngineSpec) -> Option<&'static str> {
    fn differs<T: PartialEq>(included: &Option<T>, over: &Option<T>) -> bool {
        included.is_some() && included != over
    }
    let namespace = &included.target_namespace;
    let label = included.owner_label.as_deref();
    let fields = [
        ("source", differs(&included.source, &over.source)),
        (
            "serviceAccountName",
            differs(&included.service_account_name, &over.service_account_name),
        ),
        (
            "kubeConfig",
            differs(&included.kube_config, &over.kube_config),
        ),
        (
            "targetNamespace",
            !namespace.is_empty() && *namespace != over.target_namespace,
        ),
        (
            "mode",
            included.mode.is_some() && included.only_sweeps() != over.only_sweeps(),
        ),
        ("ownerLabel", differs(&label, &Some(over.owner_label()))),
    ];
    let mut fields = fields.into_iter();
    fields.find_map(|(field, differs)| differs.then_some(field))
}

/// Makes paths that start at `folder` start at the source's top. Those of a component with a source
/// of its own are not in that folder.
pub(crate) fn rebase(spec: &mut EngineSpec, folder: &str) {
    let mut paths: Vec<&mut String> = spec.values_files.iter_mut().collect();
    paths.extend(
        spec.include
            .as_mut()
            .filter(|it| !it.starts_with("cluster:")),
    );
    for component in &mut spec.components {
        rebase_helms_files(component, folder);
        if component.source.is_some() || !component.copy.is_empty() {
            let rules = component.copy.iter_mut().filter(|it| it.source.is_none());
            paths.extend(rules.map(|it| &mut it.from));
            continue;
        }
        let has_plain_paths = component.helm.is_none();
        paths.extend(
            component
                .values_files
                .iter_mut()
                .filter(|_| has_plain_paths),
        );
        paths.extend(&mut component.crds);
        if let Some(ChartRef::Location(path)) = &mut component.chart {
            paths.push(path);
        }
    }
    for path in paths {
        let prefix = Format::of(path).map_or("", |(format, _)| format.prefix());
        let rest = &path[prefix.len()..];
        if !rest.starts_with('/') && !rest.starts_with("oci://") {
            *path = format!("{prefix}{folder}/{rest}");
        }
    }
}

/// With `helm`, a path may be a URL or start with a name, and only some lead into the Engine's files.
fn rebase_helms_files(component: &mut Component, folder: &str) {
    let Some(helm) = &mut component.helm else {
        return;
    };
    let files = helm.set.iter_mut().filter_map(|it| it.file.as_mut());
    for path in component.values_files.iter_mut().chain(files) {
        match path.strip_prefix('$').and_then(|it| it.split_once('/')) {
            Some((name, rest))
                if (helm.sources.iter()).any(|it| it.name == name && it.source.is_none()) =>
            {
                *path = format!("${name}/{folder}/{rest}");
            }
            None if component.source.is_none()
                && component.copy.is_empty()
                && !path.starts_with('/')
                && !path.contains("://") =>
            {
                *path = format!("{folder}/{path}");
            }
            _ => {}
        }
    }
}
