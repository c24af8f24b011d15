//! A host whose files are a map.

use std::collections::BTreeMap;

use bytes::Bytes;
use secateur_kustomize::{Cause, Entry, Host, Options, build};
use secateur_renderer::Chart;

#[derive(Clone, Default)]
pub(crate) struct Files(pub(crate) BTreeMap<String, Bytes>);

impl Files {
    pub(crate) fn put(&mut self, path: &str, text: impl Into<String>) {
        self.0.insert(format!("/{path}"), text.into().into());
    }

    pub(crate) fn build(&self) -> Result<String, String> {
        let mut options = Options::default();
        options.renders_charts = true;
        let built = build(self, String::new(), options);
        built.map(|it| it.text()).map_err(|it| it.to_string())
    }

    fn below(&self, folder: &str) -> impl Iterator<Item = (String, Bytes)> {
        let prefix = format!("{folder}/");
        let after = self.0.range(prefix.clone()..);
        after
            .map_while(move |(path, it)| Some((path.strip_prefix(&prefix)?.to_owned(), it.clone())))
    }
}

fn join(folder: &str, path: &str) -> String {
    path.split('/')
        .fold(folder.to_owned(), |joined, name| match name {
            "" | "." => joined,
            ".." => joined.rsplit_once('/').unwrap_or_default().0.to_owned(),
            name => format!("{joined}/{name}"),
        })
}

impl Host for Files {
    type Folder = String;

    fn label(&self, folder: &String, path: &str) -> String {
        join(folder, path).trim_start_matches('/').to_owned()
    }

    fn real_path(&self, folder: &String, path: &str) -> Result<String, Cause> {
        Ok(join(folder, path))
    }

    fn entry(&self, folder: &String, path: &str) -> Result<Entry, Cause> {
        Ok(match join(folder, path) {
            path if self.0.contains_key(&path) => Entry::File,
            path if self.below(&path).next().is_some() => Entry::Folder,
            _ => Entry::Absent,
        })
    }

    fn enter(&self, folder: &String, path: &str) -> Result<String, Cause> {
        Ok(join(folder, path))
    }

    fn read(&self, folder: &String, path: &str) -> Result<Bytes, Cause> {
        let absent = || format!("{} does not exist", self.label(folder, path));
        Ok(self.0.get(&join(folder, path)).ok_or_else(absent)?.clone())
    }

    fn download(&self, _: &str) -> Result<Bytes, Cause> {
        Err("there is no network".into())
    }

    fn repository(&self, _: &str, _: Option<&str>) -> Result<String, Cause> {
        Err("there is no network".into())
    }

    fn local_chart(&self, folder: &String, path: &str) -> Result<Chart, Cause> {
        Ok(Chart::from_files(
            path,
            self.below(&join(folder, path)).collect(),
        )?)
    }

    fn remote_chart(&self, _: &str, _: &str, _: &str) -> Result<Chart, Cause> {
        Err("there is no network".into())
    }
}
