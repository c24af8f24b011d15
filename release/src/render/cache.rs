//! Keeps renders from one run of the controller to the next.
//!
//! A render is a function of its package, its context and the answers to its `lookup` calls. So
//! repairing an object renders nothing, and a commit renders only the components that it changes.
//! The `lookup` calls are made again each time, with the rights of whoever asks now.

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use secateur_engine::{Packed, Recent};
use secateur_inventory::sha256;
use secateur_renderer::{Context, Error, Lookup, Manifest, Package, Rendered};
use serde_json::Value;

/// About what an entry takes besides its manifests.
const ENTRY_BYTES: usize = 400;

type Digest = [u8; 32];
type Answer = Result<Option<Value>, Box<dyn std::error::Error + Send + Sync>>;

/// The renders that were used last, of all Engines. Clones share them.
#[derive(Clone)]
#[non_exhaustive]
pub struct RenderCache {
    entries: Recent<Key, Entry>,
    hasher: RandomState,
    on_render: Arc<dyn Fn() + Send + Sync>,
}

#[derive(PartialEq, Eq, Hash)]
struct Key {
    package: Digest,
    revision: u32,
    is_upgrade: bool,
    now: SystemTime,
    has_lookup: bool,
}

struct Entry {
    /// Without its manifests.
    rendered: Rendered,
    manifests: Packed,
    /// The hash of what it could see of them.
    capabilities: u64,
    /// It counts only if the chart drew from it: an engine that never does has a new one in each run.
    seed: Digest,
    /// Each question to `lookup`, in order, with the digest of its answer.
    lookups: Vec<([String; 4], Digest)>,
}

impl RenderCache {
    /// `on_render` is called whenever a chart has to be rendered after all.
    pub fn new(on_render: impl Fn() + Send + Sync + 'static) -> Self {
        Self {
            entries: Recent::default(),
            hasher: RandomState::new(),
            on_render: Arc::new(on_render),
        }
    }

    pub(super) fn render(&self, package: &Package, context: &Context) -> Result<Rendered, Error> {
        let key = Key {
            package: package.digest(context.release_name, context.namespace),
            revision: context.revision,
            is_upgrade: context.is_upgrade,
            now: context.now,
            has_lookup: context.lookup.is_some(),
        };
        let known = self.entries.get(&key);
        let capabilities = |rendered: &Rendered| {
            let seen = context.capabilities.as_seen_by(&rendered.api_questions);
            self.hasher.hash_one(seen)
        };
        let known = known.filter(|entry| entry.capabilities == capabilities(&entry.rendered));
        if let Some(rendered) = known.and_then(|entry| entry.reuse(context)) {
            return Ok(rendered);
        }
        (self.on_render)();
        let recorder = context.lookup.map(Recorder::new);
        let lookup = recorder.as_ref().map(|it| it as &dyn Lookup);
        let mut rendered = package.render(&Context { lookup, ..*context })?;
        if let Some(packed) = pack(&rendered.manifests) {
            let manifests = std::mem::take(&mut rendered.manifests);
            let entry = Entry {
                rendered: rendered.clone(),
                manifests: packed,
                capabilities: capabilities(&rendered),
                seed: context.seed,
                lookups: recorder.map(Recorder::into_asked).unwrap_or_default(),
            };
            let bytes = entry.bytes();
            self.entries.insert(key, entry, bytes);
            rendered.manifests = manifests;
        }
        Ok(rendered)
    }
}

/// It holds the values of Secrets.
impl fmt::Debug for RenderCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RenderCache").finish_non_exhaustive()
    }
}

impl Entry {
    fn bytes(&self) -> usize {
        let notes = self.rendered.notes.as_ref().map_or(0, String::len);
        ENTRY_BYTES * (1 + self.lookups.len()) + notes + self.manifests.bytes()
    }

    /// It stops at the first answer that differs, so it asks nothing that a render would not.
    fn reuse(&self, context: &Context) -> Option<Rendered> {
        if self.rendered.used_seed && self.seed != context.seed {
            return None;
        }
        for ([api_version, kind, namespace, name], before) in &self.lookups {
            let answer = context.lookup?.lookup(api_version, kind, namespace, name);
            if digest(&answer.ok()?) != *before {
                return None;
            }
        }
        let mut rendered = self.rendered.clone();
        rendered.manifests = unpack(&self.manifests)?;
        Some(rendered)
    }
}

struct Recorder<'a> {
    cluster: &'a dyn Lookup,
    asked: Mutex<Vec<([String; 4], Digest)>>,
}

impl<'a> Recorder<'a> {
    fn new(cluster: &'a dyn Lookup) -> Self {
        let asked = Mutex::default();
        Self { cluster, asked }
    }

    fn into_asked(self) -> Vec<([String; 4], Digest)> {
        let asked = self.asked.into_inner();
        asked.unwrap_or_else(PoisonError::into_inner)
    }
}

impl Lookup for Recorder<'_> {
    fn lookup(&self, api_version: &str, kind: &str, namespace: &str, name: &str) -> Answer {
        let answer = self.cluster.lookup(api_version, kind, namespace, name)?;
        let question = [api_version, kind, namespace, name].map(str::to_owned);
        let mut asked = self.asked.lock().unwrap_or_else(PoisonError::into_inner);
        asked.push((question, digest(&answer)));
        Ok(answer)
    }
}

fn digest(answer: &Option<Value>) -> Digest {
    sha256(answer.iter().map(Value::to_string))
}

fn pack(manifests: &[Manifest]) -> Option<Packed> {
    let pairs = manifests.iter().map(|it| (&it.source, &it.object));
    Packed::of(&Vec::from_iter(pairs))
}

fn unpack(packed: &Packed) -> Option<Vec<Manifest>> {
    let pairs: Vec<(String, Value)> = packed.unpack()?;
    let manifest = |(source, object)| Manifest { source, object };
    Some(pairs.into_iter().map(manifest).collect())
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use secateur_renderer::{Capabilities, Chart};
    use serde_json::json;

    use super::*;

    struct Finds(&'static str);

    impl Lookup for Finds {
        fn lookup(&self, _: &str, _: &str, _: &str, _: &str) -> Answer {
            Ok(Some(json!({"found": self.0})))
        }
    }

    fn package(data: &str) -> Package {
        let template =
            format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata: {data}");
        let files = [
            ("Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}"),
            ("templates/a.yaml", &template),
        ];
        let files = files.map(|(path, text)| (path.to_owned(), text.to_owned().into()));
        Package {
            chart: Chart::from_files("web", files.into()).unwrap(),
            values: serde_json::Map::new(),
            crds: Default::default(),
            secrets: Vec::new(),
        }
    }

    #[test]
    fn a_chart_is_rendered_again_only_when_something_that_it_read_has_changed() {
        let renders = Arc::new(AtomicUsize::new(0));
        let counted = renders.clone();
        let cache = RenderCache::new(move || _ = counted.fetch_add(1, Ordering::Relaxed));
        let (plain, random) = (
            package("[0.30000000000000004, 1.2345678901234567e-11]"),
            package("{{ uuidv4 }}"),
        );
        let asking = package(r#"{{ (lookup "v1" "Pod" "shop" "a").found }}"#);
        let curious = package(r#"{{ .Capabilities.APIVersions.Has "a/v1" }}"#);
        let (usual, newer) = (
            Capabilities::new("v1.34.0", []),
            Capabilities::new("v1.35.0", []),
        );
        let richer = Capabilities::new("v1.34.0", ["a/v1".to_owned()]);
        let base = Context {
            release_name: "web",
            namespace: "shop",
            revision: 1,
            is_upgrade: false,
            capabilities: &usual,
            lookup: Some(&Finds("one")),
            now: SystemTime::UNIX_EPOCH,
            seed: [0; 32],
        };
        let reseeded = Context {
            seed: [1; 32],
            ..base
        };
        let answered = Context {
            lookup: Some(&Finds("two")),
            ..base
        };
        for (case, package, context, expected) in [
            ("first", &plain, base, 1),
            ("again", &plain, base, 0),
            ("a seed that it does not use", &plain, reseeded, 0),
            ("a cluster that it does not ask", &plain, answered, 0),
            (
                "revision",
                &plain,
                Context {
                    revision: 2,
                    ..base
                },
                1,
            ),
            (
                "APIs that it ignores",
                &plain,
                Context {
                    capabilities: &richer,
                    ..base
                },
                0,
            ),
            (
                "Kubernetes",
                &plain,
                Context {
                    capabilities: &newer,
                    ..base
                },
                1,
            ),
            ("Has", &curious, base, 1),
            (
                "APIs that it asks for",
                &curious,
                Context {
                    capabilities: &richer,
                    ..base
                },
                1,
            ),
            ("random", &random, base, 1),
            ("random again", &random, base, 0),
            ("another seed", &random, reseeded, 1),
            ("lookup", &asking, base, 1),
            ("the same answer", &asking, base, 0),
            ("another answer", &asking, answered, 1),
        ] {
            let cached = cache.render(package, &context).unwrap();
            assert_eq!(renders.swap(0, Ordering::Relaxed), expected, "{case}");
            let fresh = package.render(&context).unwrap();
            assert_eq!(cached.manifests, fresh.manifests, "{case}");
        }
    }
}
