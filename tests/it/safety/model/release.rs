//! A release drawn at random, and the small changes that lead to the next.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::safety::rig::{
    annotated, claim, config, hook, job, object, secret, with, with_password, with_policy,
};

pub(super) const GROUP: &str = "model.example.com";
pub(super) const ARGO: &str = "argocd.argoproj.io/sync-options";
const COMPONENTS: [&str; 3] = ["web", "db", "api"];
const PHASES: [&str; 5] = [
    "pre-install",
    "pre-install,pre-upgrade",
    "post-install,post-upgrade",
    "pre-upgrade,post-upgrade",
    "pre-install,pre-delete",
];
const POLICIES: [&str; 4] = [
    "before-hook-creation",
    "hook-succeeded",
    "before-hook-creation,hook-succeeded",
    "hook-succeeded,hook-failed",
];

/// What can move between components.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Thing {
    Config(&'static str),
    Marked(&'static str, &'static str, &'static str),
    Claim,
    Password,
    Role,
    /// A Namespace with an object in it.
    Space,
    /// Objects that are rendered only while [`GROUP`] has its kind.
    Guarded,
    /// Its data can change only by a replace.
    Frozen,
}

const THINGS: [Thing; 12] = [
    Thing::Config("a"),
    Thing::Config("b"),
    Thing::Config("c"),
    Thing::Marked("kept", "helm.sh/resource-policy", "keep"),
    Thing::Marked("confirm", ARGO, "Prune=confirm"),
    Thing::Marked("outlives", ARGO, "Delete=false"),
    Thing::Claim,
    Thing::Password,
    Thing::Role,
    Thing::Space,
    Thing::Guarded,
    Thing::Frozen,
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Presence {
    Enabled,
    Disabled,
    Removed,
}

#[derive(Clone, Debug)]
struct Component {
    presence: Presence,
    version: u8,
    /// The template of each hook, by the place that [`Component::draw_hook`] gave it.
    hooks: BTreeMap<usize, Value>,
}

#[derive(Clone)]
pub(super) struct Release {
    engine: String,
    components: BTreeMap<&'static str, Component>,
    homes: BTreeMap<Thing, &'static str>,
    pub(super) prune: Value,
}

/// The object that every component has. It shows whether the component was ever applied.
pub(super) fn base(component: &str) -> Value {
    config(&format!("{component}-base"))
}

/// The Secret of a hook that the chart renders only at an install.
pub(super) fn first_login(component: &str) -> Value {
    secret(&format!("{component}-first-login"))
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

impl Component {
    const HOOK_PLACES: usize = 8;
    const FIRST_LOGIN: usize = 3;

    fn draw_hook(&mut self, name: &str, rng: &mut Rng) {
        let place = rng.usize(..Self::HOOK_PLACES);
        if self.hooks.remove(&place).is_some() && rng.bool() {
            return;
        }
        let (phases, policy) = (pick(rng, &PHASES), pick(rng, &POLICIES));
        let any = |object| with_policy(hook(object, phases), policy);
        let named = |suffix| format!("{name}-{suffix}");
        let template = match place {
            0 => any(job(&named("migrate"))),
            1 => any(config(&named("prepare"))),
            2 => any(with(
                job("run"),
                json!({"metadata": {"name": null, "generateName": named("run-")}}),
            )),
            Self::FIRST_LOGIN => {
                let text = with_password(&hook(first_login(name), "pre-install"));
                format!("{{{{ if .Release.IsInstall }}}}\n{text}{{{{ end }}}}").into()
            }
            4 => any(with(base(name), json!({"data": {"key": "hook"}}))),
            5 => with_policy(hook(job(&named("wipe")), "pre-delete"), policy),
            6 => with_policy(hook(job(&named("farewell")), "post-delete"), policy),
            // Once this component is gone, another may render an object of this name.
            _ => with_policy(hook(config("c"), "pre-delete"), "hook-succeeded"),
        };
        self.hooks.insert(place, template);
    }
}

impl Release {
    pub(super) fn random(engine: &str, rng: &mut Rng) -> Self {
        let component = Component {
            presence: Presence::Enabled,
            version: 0,
            hooks: BTreeMap::new(),
        };
        let mut release = Self {
            engine: engine.to_owned(),
            components: COMPONENTS.map(|name| (name, component.clone())).into(),
            homes: THINGS.map(|thing| (thing, pick(rng, &COMPONENTS))).into(),
            prune: json!({}),
        };
        for (name, component) in &mut release.components {
            (0..rng.usize(..5)).for_each(|_| component.draw_hook(name, rng));
        }
        release.change(rng);
        release
    }

    /// Often leaves a component, and sometimes the whole release, as it is.
    pub(super) fn change(&mut self, rng: &mut Rng) {
        for _ in 0..rng.usize(..5) {
            let (name, thing) = (pick(rng, &COMPONENTS), pick(rng, &THINGS));
            let component = self.components.get_mut(name).unwrap();
            match rng.u8(..11) {
                0..=1 => _ = self.homes.insert(thing, name),
                2..=3 => _ = self.homes.remove(&thing),
                4 => component.version += 1,
                5 => component.draw_hook(name, rng),
                6 => component.presence = pick(rng, &[Presence::Disabled, Presence::Removed]),
                7..=8 => component.presence = Presence::Enabled,
                _ => self.draw_prune(rng),
            }
        }
    }

    fn draw_prune(&mut self, rng: &mut Rng) {
        self.prune = match rng.u8(..6) {
            0 => json!({"mode": "Approve"}),
            1 => json!({"mode": "Never"}),
            2 => json!({"limit": 2}),
            3 => json!({"allowKinds": ["Namespace", "PersistentVolumeClaim"]}),
            _ => json!({}),
        };
    }

    pub(super) fn let_deletes_be_approved(&mut self) {
        if self.prune["mode"] == "Never" {
            self.prune = json!({});
        }
    }

    pub(super) fn enabled(&self) -> impl Iterator<Item = &'static str> {
        let all = self.components.iter();
        all.filter_map(|(name, it)| (it.presence == Presence::Enabled).then_some(*name))
    }

    pub(super) fn has_first_login(&self, component: &str) -> bool {
        self.components[component]
            .hooks
            .contains_key(&Component::FIRST_LOGIN)
    }

    /// The chart of the enabled component that generates the password.
    pub(super) fn password_chart(&self) -> Option<Vec<Value>> {
        let home = self.homes.get(&Thing::Password)?;
        self.enabled()
            .find(|name| name == home)
            .map(|name| self.templates(name))
    }

    /// All that is rendered while every group is up, hooks aside.
    pub(super) fn manifests(&self) -> Vec<Value> {
        let of = |name| {
            let things = self
                .things_of(name)
                .flat_map(move |it| self.objects(it, name));
            things.chain([self.versioned(base(name), name)])
        };
        self.enabled().flat_map(of).collect()
    }

    pub(super) fn spec(&self) -> Value {
        let listed = self
            .components
            .iter()
            .filter(|(_, it)| it.presence != Presence::Removed);
        let component = |(name, it): (&&str, &Component)| json!({"name": name, "enabled": it.presence == Presence::Enabled, "renders": self.templates(name)});
        json!({"components": listed.map(component).collect::<Value>(), "prune": self.prune})
    }

    fn things_of(&self, component: &str) -> impl Iterator<Item = Thing> {
        let homes = self.homes.iter();
        homes.filter_map(move |(thing, home)| (*home == component).then_some(*thing))
    }

    fn templates(&self, component: &str) -> Vec<Value> {
        let mut templates = vec![self.versioned(base(component), component)];
        for thing in self.things_of(component) {
            let text = |object: Value| match thing {
                Thing::Password => with_password(&object).into(),
                Thing::Guarded => {
                    let guard = format!(r#"if .Capabilities.APIVersions.Has "{GROUP}/v1/Widget""#);
                    format!("{{{{ {guard} }}}}\n{object}\n{{{{ end }}}}").into()
                }
                _ => object,
            };
            templates.extend(self.objects(thing, component).into_iter().map(text));
        }
        // A hook on another enabled component's object is an error, which would end the history.
        let is_taken = self
            .homes
            .get(&Thing::Config("c"))
            .is_some_and(|home| *home != component && self.enabled().any(|it| it == *home));
        let hooks = self.components[component].hooks.values();
        templates.extend(
            hooks
                .filter(|it| !(is_taken && it["metadata"]["name"] == "c"))
                .cloned(),
        );
        templates
    }

    fn versioned(&self, object: Value, component: &str) -> Value {
        let version = format!("v{}", self.components[component].version);
        with(object, json!({"data": {"key": version}}))
    }

    fn objects(&self, thing: Thing, component: &str) -> Vec<Value> {
        let space = format!("{}-data", self.engine);
        match thing {
            Thing::Config(name) => vec![self.versioned(config(name), component)],
            Thing::Marked(name, key, value) => vec![annotated(config(name), json!({key: value}))],
            Thing::Claim => vec![claim("disk")],
            Thing::Password => vec![secret("password")],
            Thing::Role => vec![object(
                "rbac.authorization.k8s.io/v1",
                "ClusterRole",
                &self.engine,
                json!({}),
            )],
            Thing::Space => vec![
                object("v1", "Namespace", &space, json!({})),
                with(config("inside"), json!({"metadata": {"namespace": space}})),
            ],
            Thing::Guarded => vec![
                config("guarded"),
                object(&format!("{GROUP}/v1"), "Widget", "widget", json!({})),
            ],
            Thing::Frozen => {
                let frozen = with(config("frozen"), json!({"immutable": true}));
                let frozen = annotated(frozen, json!({"secateur.dev/recreate": "true"}));
                vec![self.versioned(frozen, component)]
            }
        }
    }
}
