//! Runs the template files of a tree of charts.

use foldhash::HashMap;
use secateur_gotemplate::{Blob, Evaluator, Failure};

use super::{Reporter, tera};
use crate::context::Scope;
use crate::host::Host;
use crate::limits::{MIB, OUTPUT_BYTES};
use crate::{Error, functions};

/// A template file in its place in the tree of charts.
pub(super) struct File<'a> {
    /// Such as `parent/charts/child/templates/service.yaml`.
    pub(super) name: String,
    pub(super) text: &'a bytes::Bytes,
    pub(super) scope: &'a Scope<'a>,
}

impl File<'_> {
    pub(super) fn is_partial(&self) -> bool {
        self.name
            .rsplit('/')
            .next()
            .is_some_and(|name| name.starts_with('_'))
    }

    pub(super) fn is_tera(&self) -> bool {
        self.name.ends_with(".tera")
    }
}

/// Passes on the name and the output of each file that is not a partial.
pub(super) fn run(
    scopes: &[Scope],
    host: &Host,
    evaluator: &Evaluator,
    reporter: &Reporter,
    emit: impl Fn(&str, Vec<u8>),
) -> Result<(), Error> {
    let (tera_files, go_files): (Vec<_>, _) = files(scopes).into_iter().partition(File::is_tera);
    let mut room = OUTPUT_BYTES;
    for (name, text) in tera::run(&tera_files, reporter)? {
        room -= text.len();
        emit(&name, text);
    }

    let failed = |failure: Failure| match (reporter.failure(&failure), host.cluster.error.take()) {
        (message, Some(source)) => Error::Lookup { message, source },
        (message, None) => Error::Template(message),
    };
    add_all(evaluator, &go_files).map_err(failed)?;
    for file in go_files.iter().filter(|file| !file.is_partial()) {
        host.start_file(&file.name);
        let text = evaluator.run(file.name.as_bytes(), &file.scope.enter(&file.name));
        let text = functions::without_no_value(text.map_err(failed)?);
        let too_much = || Error::Template(format!("{}: {}", file.name, too_much_output()));
        room = room.checked_sub(text.len()).ok_or_else(too_much)?;
        emit(&file.name, text);
    }
    Ok(())
}

/// Subcharts often carry the same library. Only its last copy is parsed, since that one's
/// definitions would replace all the others.
fn add_all(evaluator: &Evaluator, files: &[File]) -> Result<(), Failure> {
    let mut copies = HashMap::<_, Vec<&File>>::default();
    let mut distinct = Vec::new();
    for (index, file) in files.iter().enumerate().rev() {
        let key = if file.is_partial() {
            Ok(&file.text[..])
        } else {
            Err(index)
        };
        let same = copies.entry(key).or_default();
        if same.is_empty() {
            distinct.push((key, file));
        }
        same.push(file);
    }
    for (key, file) in distinct.into_iter().rev() {
        let parsed = evaluator.parse(file.name.as_str(), Blob::new(file.text.clone()))?;
        evaluator.add(&parsed);
        for copy in &copies[&key][1..] {
            evaluator.add_alias(copy.name.as_str(), &parsed);
        }
    }
    Ok(())
}

/// In Helm's order, deepest first, which lets a parent's `define` win over its subcharts'.
fn files<'a>(scopes: &'a [Scope<'a>]) -> Vec<File<'a>> {
    let mut files = Vec::new();
    for scope in scopes {
        let chart = scope.instance.chart;
        let own = chart.templates().map(|(path, text)| File {
            name: format!("{}/{path}", scope.path),
            text,
            scope,
        });
        files.extend(own.filter(|file| file.is_partial() || !chart.0.metadata.is_library()));
    }
    files.sort_by_cached_key(|file| (file.name.matches('/').count(), file.name.clone()));
    files.reverse();
    files.dedup_by(|a, b| a.name == b.name);
    files
}

pub(super) fn too_much_output() -> String {
    let limit = OUTPUT_BYTES / MIB;
    format!("the templates write more than {limit} MiB, which is the limit")
}
