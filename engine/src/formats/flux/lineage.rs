//! What a Kustomization means for the Kustomizations and HelmReleases that it renders.
//!
//! Under Flux they are its objects, so they change and go only as it allows. Here they are
//! components beside it, and each has to carry that by itself.

use secateur_crds::{EngineSpec, OnRemoval};

use super::Part;
use super::resource::{BOOTSTRAP, is_flux, items, text};
use super::walk::{Built, Walk};
use crate::formats::translation::Context;

const DEFAULT_ACCOUNT: &str = "--default-service-account=";

pub(super) fn hand_down(parts: &mut [Part<'_>]) {
    for index in 0..parts.len() {
        let (earlier, rest) = parts.split_at_mut(index);
        let part = &mut rest[0];
        let Some(parent) = part.parent.map(|it| &earlier[it]) else {
            continue;
        };
        let (own, above) = (&mut part.component, &parent.component);
        own.suspend = own.suspend.or(above.suspend);
        if part.resource.is_marked_to_stay || !above.prune() || above.suspend() {
            own.on_removal = Some(OnRemoval::Keep);
        } else if above.on_removal.is_some() && parent.parent.is_some() {
            // Flux deletes it if it is dropped alone, and not if it goes along with its parent. Once
            // it is gone from the Engine, only a person can tell which it was.
            own.on_removal.get_or_insert(OnRemoval::Hold);
        }
        own.on_removal.take_if(|_| own.prune == Some(false));
    }
}

/// An Engine has one cluster and one account. Whatever asks for another is restricted.
pub(super) fn restrict(
    parts: &mut [Part<'_>],
    spec: &mut EngineSpec,
    context: &Context<'_>,
    walk: &Walk,
) {
    let default = default_account(walk);
    let (mut accounts, mut remotes) = (Vec::<Option<(&str, &str)>>::new(), Vec::new());
    for part in parts.iter() {
        let (key, own) = (&part.resource.key, &part.resource.spec);
        let account = match own["serviceAccountName"]
            .as_str()
            .filter(|it| !it.is_empty())
        {
            None => default.map(|it| (&*key.namespace, it)),
            named => named.map(|it| (&*key.namespace, it)),
        };
        // Those of Flux's own controllers may do anything.
        let is_admin = |it: &(&str, &str)| {
            it.0 == BOOTSTRAP && ["kustomize-controller", "helm-controller"].contains(&it.1)
        };
        let above = part.parent.and_then(|it| accounts[it]);
        accounts.push(account.filter(|it| !is_admin(it)).or(above));
        let remote = own["kubeConfig"].is_object().then_some(part.resource);
        remotes.push(remote.or(part.parent.and_then(|it| remotes[it])));
    }
    let used = parts.iter().zip(&accounts).filter(|it| !it.0.is_scaffold);
    let mut used = used.map(|(_, account)| *account);
    let shared = (used.next().flatten()).filter(|first| used.all(|it| it == Some(*first)));
    let shared = shared.filter(|it| it.0 == walk.home).map(|it| it.1);
    let engines = context.outer.service_account_name.as_deref().or(shared);
    spec.service_account_name = engines.map(str::to_owned);
    let config = context.outer.kube_config.as_ref();
    for ((part, account), remote) in parts.iter_mut().zip(accounts).zip(remotes) {
        let is_engines = |it: &&super::Resource| {
            let secret = text(&it.spec["kubeConfig"]["secretRef"]["name"]);
            it.key.namespace == walk.home && config.is_some_and(|it| it.secret_ref.name == secret)
        };
        if let Some(remote) = remote.filter(|it| !is_engines(it)) {
            part.restriction = Some(format!(
                "{remote} has `kubeConfig`, and an Engine has one cluster; give its folder an Engine \
                 of its own"
            ));
        } else if let Some((namespace, name)) = account
            && (namespace, Some(name)) != (&walk.home, engines)
        {
            part.restriction = Some(format!(
                "{} is limited by `serviceAccountName` to {namespace}/{name}, and an Engine has one \
                 account; give its folder an Engine of its own",
                part.resource
            ));
        }
    }
}

/// The account that a locked-down Flux takes where none is named.
fn default_account(walk: &Walk) -> Option<&str> {
    let mut instances = walk.resources.values().map(|it| &it.0);
    if let Some(instance) = instances.find(|it| it.spec["cluster"]["multitenant"] == true) {
        let account = instance.spec["cluster"]["tenantDefaultServiceAccount"].as_str();
        return account.or(Some("default"));
    }
    let built = walk.nodes.iter().filter_map(|it| it.built());
    let controllers = (built.flat_map(Built::objects)).filter(|it| {
        it["kind"] == "Deployment"
            && it["metadata"]["name"] == "kustomize-controller"
            && is_flux(it)
    });
    let containers =
        controllers.flat_map(|it| items(&it["spec"]["template"]["spec"]["containers"]));
    let mut flags = containers.flat_map(|it| items(&it["args"]));
    flags.find_map(|it| text(it).strip_prefix(DEFAULT_ACCOUNT))
}
