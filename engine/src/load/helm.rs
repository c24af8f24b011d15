//! Works in a component's `helm`: files of values from other places than its own source, and single
//! values as Helm's flags set them.

use bytes::Bytes;
use secateur_crds::{Component, HelmOptions, SetValue};
use secateur_renderer::{Chart, Overrides};
use secateur_source::{Class, Remote, Tree};

use super::context::Draft;
use super::inputs::{Inputs, no_source};
use super::values::MergedValues;
use crate::Error;

pub(super) struct Flags<'a> {
    inputs: &'a Inputs<'a>,
    /// The Engine's own files.
    engines: Option<&'a Tree>,
    options: &'a HelmOptions,
}

impl<'a> Flags<'a> {
    pub(super) fn of(
        inputs: &'a Inputs<'a>,
        draft: &'a Draft,
        component: &'a Component,
    ) -> Option<Self> {
        let (engines, options) = (draft.tree.as_ref(), component.helm.as_ref()?);
        Some(Self {
            inputs,
            engines,
            options,
        })
    }

    pub(super) fn add_files(
        &self,
        chart: &Chart,
        paths: &[String],
        layers: &mut MergedValues,
    ) -> Result<(), Error> {
        let may_be_missing = self.options.ignore_missing_files == Some(true);
        for path in paths {
            if let Some((label, bytes)) = self.read(chart, path, may_be_missing)? {
                layers.add_file(self.inputs, &label, &bytes)?;
            }
        }
        Ok(())
    }

    /// Sets the single values, and gives the chart as it is to be rendered with them.
    pub(super) fn finish(
        &self,
        mut chart: Chart,
        layers: &mut MergedValues,
    ) -> Result<Chart, Error> {
        if self.options.skip_schema_validation == Some(true) {
            chart = chart.without_schema();
        }
        if self.options.set.is_empty() {
            return Ok(chart);
        }
        let mut values = Overrides::default();
        values.merge(std::mem::take(&mut layers.values));
        for set in &self.options.set {
            self.set(&chart, set, &mut values)?;
        }
        layers.values = values.into_values();
        Ok(chart.with_integers())
    }

    fn set(&self, chart: &Chart, set: &SetValue, values: &mut Overrides) -> Result<(), Error> {
        let name = &set.name;
        let done = match (&set.value, &set.file) {
            (None, Some(path)) => {
                let (_, bytes) = self.read(chart, path, false)?.unwrap_or_default();
                self.inputs.budget.charge(bytes.len())?;
                values.set_file(&format!("{name}=file"), |_| Ok(bytes.to_vec()))
            }
            (Some(value), None) if set.string == Some(true) => {
                values.set_string(&format!("{name}={}", one_value(value)))
            }
            (Some(value), None) => values.set(&format!("{name}={}", one_value(value))),
            _ => {
                return Err(Error::Invalid(format!(
                    "helm.set needs one of `value` and `file` for `{name}`"
                )));
            }
        };
        done.map_err(|error| Error::Invalid(format!("cannot set `{name}`: {error}")))
    }

    /// The file's name for messages, and its bytes. A repository that is absent is always an error.
    fn read(
        &self,
        chart: &Chart,
        path: &str,
        may_be_missing: bool,
    ) -> Result<Option<(String, Bytes)>, Error> {
        let inputs = self.inputs;
        let of_tree = |tree: &Tree, path: &str| {
            tree.read(path)
                .map(|it| (tree.label(path), it))
                .map_err(Error::from)
        };
        let read = match path.strip_prefix('$').and_then(|it| it.split_once('/')) {
            Some(("chart", file)) => (chart.file(file).map(|bytes| (path.to_owned(), bytes)))
                .ok_or_else(|| Error::Missing(format!("its chart has no file {file}"))),
            Some((name, file)) => of_tree(&self.open(name, path)?, file),
            None if path.contains("://") => {
                let name = path.split('?').next().and_then(|it| it.rsplit('/').next());
                let bytes = inputs.fetcher.file(&Remote::new(path), inputs.max_age)?;
                Ok((name.unwrap_or_default().to_owned(), bytes))
            }
            None => of_tree(inputs.tree(path)?, path),
        };
        match read {
            Err(error) if may_be_missing && error.class() == Class::NotFound => Ok(None),
            read => read.map(Some),
        }
    }

    fn open(&self, name: &str, path: &str) -> Result<Tree, Error> {
        let Some(named) = self.options.sources.iter().find(|it| it.name == name) else {
            return Err(Error::Invalid(format!(
                "`{path}` needs an entry `{name}` in helm.sources"
            )));
        };
        match &named.source {
            Some(source) => self
                .inputs
                .context
                .open_source(source, self.inputs.namespace),
            None => self.engines.cloned().ok_or_else(|| no_source(path)),
        }
    }
}

/// Helm would start the next assignment at a comma, except within a list.
fn one_value(value: &str) -> String {
    if value.starts_with('{') && value.ends_with('}') {
        return value.to_owned();
    }
    value.replace("\\,", ",").replace(',', "\\,")
}
