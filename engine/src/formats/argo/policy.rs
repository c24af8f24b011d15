//! Translates what an Application says of all its sources: its destination, sync policy and
//! `ignoreDifferences`. Where Argo CD would act in another way than we do, a remark says so.

use secateur_crds::{Component, FieldRule, Lifecycle, OnRemoval};

use super::application::{Application, Difference, is_blank};
use super::remarks::Remarks;
use super::set::FINALIZER;
use crate::{Error, validate};

/// The sync options that ask for what secateur does anyway, or for the default.
const IDLE_OPTIONS: [&str; 18] = [
    "ApplyOutOfSyncOnly=false",
    "ApplyOutOfSyncOnly=true",
    "ClientSideApplyMigration=true",
    "CreateNamespace=false",
    "Delete=true",
    "FailOnSharedResource=true",
    "Force=false",
    "Prune=true",
    "PruneLast=false",
    "PruneLast=true",
    "PrunePropagationPolicy=background",
    "PrunePropagationPolicy=foreground",
    "Replace=false",
    "RespectIgnoreDifferences=false",
    "RespectIgnoreDifferences=true",
    "ServerSideApply=false",
    "ServerSideApply=true",
    "Validate=true",
];

/// The fields that all of the Application's components share.
pub(super) fn common(application: &Application, remarks: &mut Remarks) -> Result<Component, Error> {
    let (metadata, spec) = (&application.metadata, &application.spec);
    let (name, policy) = (&metadata.name, &spec.sync_policy);
    if !validate::names::is_subdomain(name) {
        return Err(Error::Invalid(format!(
            "`{name}` cannot be the name of an Application"
        )));
    }
    if spec.destination.cluster().is_empty() {
        return Err(Error::Invalid(
            "its destination has no `server` or `name`".to_owned(),
        ));
    }
    let namespace = Some(spec.destination.namespace.as_str())
        .filter(|it| !it.is_empty())
        .unwrap_or("default");
    validate::label("spec.destination.namespace", "namespace", namespace)?;
    let is_paused = metadata.annotation("argocd.argoproj.io/skip-reconcile") == Some("true");
    let mut component = Component {
        namespace: Some(namespace.to_owned()),
        lifecycle: Some(Lifecycle::Argo),
        suspend: is_paused.then_some(true),
        ..Component::default()
    };
    for option in policy.sync_options.iter().map(|it| it.trim()) {
        match option {
            "CreateNamespace=true" => component.create_namespace = Some(true),
            "Prune=false" => component.prune = Some(false),
            "Delete=false" => component.on_removal = Some(OnRemoval::Keep),
            "Prune=confirm" | "Delete=confirm" | "Force=true" => {
                component.sync_options.push(option.to_owned())
            }
            _ if IDLE_OPTIONS.contains(&option) => {}
            _ => remarks.add_unread(name, &format!("the sync option {option}")),
        }
    }
    // These marks protect the Application itself from its parent, and thereby all its objects.
    let marks = metadata
        .annotation("argocd.argoproj.io/sync-options")
        .unwrap_or_default();
    for mark in marks.split(',').map(str::trim) {
        match mark {
            "Prune=false" => component.on_removal = Some(OnRemoval::Keep),
            "Prune=confirm" => component.sync_options.push("Delete=confirm".to_owned()),
            _ => {}
        }
    }
    let creates_namespace = component.create_namespace.is_some();
    let labels = policy.managed_namespace_metadata.clone();
    component.namespace_metadata =
        labels.filter(|it| creates_namespace && *it != Default::default());
    for difference in &spec.ignore_differences {
        component
            .ignore_fields
            .extend(rule(name, difference, remarks));
    }
    remarks.add_others(name, "spec", &spec.other, &["info"]);
    remarks.add_others(name, "syncPolicy", &policy.other, &[]);
    remark_on_differences(application, &component, remarks);
    Ok(component)
}

fn remark_on_differences(application: &Application, component: &Component, remarks: &mut Remarks) {
    let (metadata, policy) = (&application.metadata, &application.spec.sync_policy);
    let automated = policy
        .automated
        .as_ref()
        .filter(|it| it.enabled != Some(false));
    if let Some(automated) = automated {
        remarks.add_others(
            &metadata.name,
            "syncPolicy.automated",
            &automated.other,
            &[],
        );
    }
    let has_option = |option: &str| policy.sync_options.iter().any(|it| it == option);
    let cascades = metadata
        .finalizers
        .iter()
        .any(|it| it.starts_with(FINALIZER));
    let outlives = component.on_removal.is_some();
    let differences = [
        (
            automated.is_none(),
            "with no automated sync, Argo CD applies and prunes only when someone asks; secateur does both in every run",
        ),
        (
            automated.is_some_and(|it| !it.prune) && component.prune(),
            "with no automated prune, Argo CD leaves what a release drops; secateur prunes it",
        ),
        (
            automated.is_some_and(|it| !it.self_heal),
            "with no selfHeal, Argo CD leaves drift until the next sync; secateur repairs it",
        ),
        (
            automated.is_some_and(|it| it.allow_empty),
            "with allowEmpty, Argo CD prunes everything when nothing is rendered; secateur holds that for approval",
        ),
        (
            !cascades && !outlives && component.prune(),
            "with no resources finalizer, Argo CD leaves the objects when the Application is deleted; secateur prunes them",
        ),
        (
            !component.ignore_fields.is_empty() && !has_option("RespectIgnoreDifferences=true"),
            "Argo CD overwrites the fields of ignoreDifferences at each sync; secateur sets them only when it creates the object",
        ),
        (
            application.spec.source_hydrator.is_some(),
            "the dry source of sourceHydrator is read, and nothing is pushed",
        ),
    ];
    for (_, remark) in differences.iter().filter(|(applies, _)| *applies) {
        remarks.add(&metadata.name, remark);
    }
}

/// Why the Application must not be applied by us, if it has such a field.
pub(super) fn restriction(application: &Application) -> Option<String> {
    let spec = &application.spec;
    let why = if spec
        .sync_policy
        .sync_options
        .iter()
        .any(|it| it == "PrunePropagationPolicy=orphan")
    {
        "it has PrunePropagationPolicy=orphan, and secateur deletes what a pruned object owns"
    } else if spec
        .source_hydrator
        .as_ref()
        .is_some_and(|it| !is_blank(&it["hydrateTo"]))
    {
        "it has sourceHydrator.hydrateTo, and secateur would not wait for that promotion"
    } else {
        return None;
    };
    Some(why.to_owned())
}

fn rule(name: &str, difference: &Difference, remarks: &mut Remarks) -> Option<FieldRule> {
    remarks.add_others(name, "ignoreDifferences", &difference.other, &[]);
    let pointers = difference
        .json_pointers
        .iter()
        .map(|it| it.starts_with('/').then(|| it.clone()));
    let expressions = difference
        .jq_path_expressions
        .iter()
        .map(|it| pointer(it.trim()));
    let paths = Vec::from_iter(pointers.chain(expressions));
    let has_pattern = |it: &str| it != "*" && it.contains(['*', '?', '[', '{']);
    let is_usable = !difference.kind.is_empty()
        && !has_pattern(&difference.kind)
        && !has_pattern(&difference.group);
    if paths.contains(&None) || !is_usable {
        let remark = "an entry of ignoreDifferences is more than a plain path of one kind or of all, and is not honoured; \
                      a field that no manifest sets is left alone all the same";
        remarks.add(name, remark);
    }
    let paths = Vec::from_iter(paths.into_iter().flatten());
    (is_usable && !paths.is_empty()).then(|| FieldRule {
        kind: difference.kind.clone(),
        group: Some(difference.group.clone()).filter(|it| it != "*"),
        name: difference.name.clone().filter(|it| !it.is_empty()),
        namespace: difference.namespace.clone().filter(|it| !it.is_empty()),
        paths,
    })
}

/// The JSON pointer for a jq expression that only names keys and indexes, such as `.data["a.b"]`.
fn pointer(mut expression: &str) -> Option<String> {
    let mut pointer = String::new();
    while !expression.is_empty() {
        let rest = expression
            .strip_prefix('.')
            .or(expression.starts_with('[').then_some(expression))?;
        let is_letter = |it: char| it.is_ascii_alphanumeric() || it == '_';
        let (key, rest) = if let Some(quoted) = rest.strip_prefix("[\"") {
            quoted.split_once("\"]")?
        } else if let Some(quoted) = rest.strip_prefix('"') {
            quoted.split_once('"')?
        } else if let Some(index) = rest.strip_prefix('[') {
            index
                .split_once(']')
                .filter(|it| it.0.parse::<usize>().is_ok())?
        } else {
            rest.split_at(rest.find(|it| !is_letter(it)).unwrap_or(rest.len()))
        };
        if key.is_empty() || key.contains('\\') {
            return None;
        }
        pointer.extend(["/", &key.replace('~', "~0").replace('/', "~1")]);
        expression = rest.trim_start_matches('?');
    }
    (!pointer.is_empty()).then_some(pointer)
}
