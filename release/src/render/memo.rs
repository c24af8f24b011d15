//! Remembers renders, so that a run renders each component once for each distinct input.
//!
//! A run renders its release again when it has guessed at the past of a component whose record is
//! lost. The other components have the same inputs as before, and their outputs are reused.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use secateur_renderer::Capabilities;

use super::component::ComponentRender;
use crate::desired::{Output, Past};
use crate::error::Result;

/// The renders of one release, in settings that differ in nothing but their history.
#[derive(Default)]
#[non_exhaustive]
pub struct Memo(Mutex<BTreeMap<String, Vec<Entry>>>);

struct Entry {
    past: Option<Past>,
    capabilities: Arc<Capabilities>,
    output: Output,
}

impl Memo {
    pub(super) fn run(&self, render: &ComponentRender) -> Result<Output> {
        let name = &render.component.name;
        let past = render.setting.history.get(name);
        let entries = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let is_same =
            |it: &&Entry| it.past.as_ref() == past && it.capabilities == *render.capabilities;
        if let Some(entry) = entries().get(name).into_iter().flatten().find(is_same) {
            return Ok(entry.output.clone());
        }
        let output = render.run()?;
        entries().entry(name.clone()).or_default().push(Entry {
            past: past.cloned(),
            capabilities: render.capabilities.clone(),
            output: output.clone(),
        });
        Ok(output)
    }
}

#[cfg(test)]
mod tests {
    use secateur_cluster::Redactor;
    use secateur_renderer::{Chart, Lookup, Package};
    use serde_json::{Value, json};

    use super::*;
    use crate::{History, Release, Seed, Setting, render};

    /// Each chart looks up its own name once, so the questions count the renders.
    #[derive(Default)]
    struct Renders(Mutex<Vec<String>>);

    impl Lookup for Renders {
        fn lookup(
            &self,
            _: &str,
            _: &str,
            _: &str,
            name: &str,
        ) -> std::result::Result<Option<Value>, Box<dyn std::error::Error + Send + Sync>> {
            self.0.lock().unwrap().push(name.to_owned());
            Ok(None)
        }
    }

    #[test]
    fn only_a_component_whose_past_has_changed_is_rendered_again() {
        let files = [
            ("Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}"),
            (
                "templates/a.yaml",
                r#"{{ $_ := lookup "v1" "Pod" "shop" .Release.Name }}"#,
            ),
        ];
        let files = files.map(|(path, text)| (path.to_owned(), text.to_owned().into()));
        let package = Package {
            chart: Chart::from_files("web", files.into()).unwrap(),
            values: serde_json::Map::new(),
            crds: BTreeMap::new(),
            secrets: Vec::new(),
        };
        let names = ["guessed", "same"];
        let spec =
            json!({"targetNamespace": "shop", "components": names.map(|it| json!({"name": it}))});
        let engine = secateur_crds::Engine::new("shop", serde_json::from_value(spec).unwrap());
        let packages = names.map(|name| (name.to_owned(), package.clone()));
        let release = Release::new(engine, String::new(), packages.into());

        let (redactor, renders, memo) = (Redactor::default(), Renders::default(), Memo::default());
        let mut installed = Past::default();
        installed.facts.revision = 1;
        for history in [History::new(), [("guessed".to_owned(), installed)].into()] {
            let mut setting = Setting::new(&redactor, Seed::stored([0; 32]));
            setting.history = &history;
            setting.lookup = Some(&renders);
            setting.memo = Some(&memo);
            render(&release, &setting).unwrap();
        }
        let mut rendered = renders.0.into_inner().unwrap();
        rendered.sort();
        assert_eq!(rendered, ["guessed", "guessed", "same"]);
    }
}
