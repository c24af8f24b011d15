//! The files that Flux leaves out of a source: its defaults, each `.sourceignore`, and the source's
//! own `ignore`.
//!
//! The patterns are git's, but the last one that matches a file or a folder above it decides. So
//! unlike in git, a file can be taken back from an ignored folder.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use secateur_source::{Kind, Tree};

use crate::Error;
use crate::glob::Glob;

const FILE: &str = ".sourceignore";
/// Those of Flux's defaults that could be taken for manifests.
static DEFAULTS: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let patterns = ".github/ .circleci/ .travis.yml .gitlab-ci.yml appveyor.yml .drone.yml \
                    cloudbuild.yaml codeship-services.yml codeship-steps.yml .goreleaser.yml \
                    .sops.yaml .flux.yaml";
    patterns.split(' ').filter_map(Rule::parse).collect()
});

struct Rule {
    glob: Glob,
    takes_back: bool,
    /// It is matched against whole paths from its own folder, and not against each name.
    is_anchored: bool,
    wants_folder: bool,
}

impl Rule {
    fn parse(line: &str) -> Option<Self> {
        let line = Some(line.trim_end()).filter(|it| !it.is_empty() && !it.starts_with('#'))?;
        let pattern = line.strip_prefix('!').unwrap_or(line);
        let name = pattern.strip_suffix('/').unwrap_or(pattern);
        let plain = name.trim_start_matches('/').replace('{', "\\{");
        Some(Self {
            glob: Glob::new(&plain).ok()?,
            takes_back: line.starts_with('!'),
            is_anchored: name.contains('/'),
            wants_folder: pattern.ends_with('/'),
        })
    }

    fn matches(&self, file: &str) -> bool {
        let folders = file.match_indices('/').map(|(at, _)| &file[..at]);
        let mut paths = folders.chain((!self.wants_folder).then_some(file));
        paths.any(|path| match path.rsplit_once('/') {
            Some((_, name)) if !self.is_anchored => self.glob.matches(name),
            _ => self.glob.matches(path),
        })
    }
}

pub(super) struct Ignore<'a> {
    top: &'a Tree,
    own: Vec<Rule>,
    /// Those of each folder that was asked about, whose path ends in `/` unless it is the top.
    folders: BTreeMap<String, Vec<Rule>>,
}

impl<'a> Ignore<'a> {
    pub(super) fn new(top: &'a Tree, own: &str) -> Self {
        Self {
            top,
            own: own.lines().filter_map(Rule::parse).collect(),
            folders: BTreeMap::new(),
        }
    }

    /// Whether the file at this clean path is left out.
    pub(super) fn has(&mut self, file: &str) -> Result<bool, Error> {
        let verdict = |rules: &[Rule], path: &str| {
            let last = rules.iter().rev().find(|it| it.matches(path));
            last.map(|it| !it.takes_back)
        };
        let mut is_ignored = verdict(&DEFAULTS, file);
        let starts = file.match_indices('/').map(|(at, _)| at + 1);
        for (folder, rest) in [0].into_iter().chain(starts).map(|at| file.split_at(at)) {
            if !self.folders.contains_key(folder) {
                self.folders.insert(folder.to_owned(), self.read(folder)?);
            }
            is_ignored = verdict(&self.folders[folder], rest).or(is_ignored);
        }
        Ok(verdict(&self.own, file).or(is_ignored) == Some(true))
    }

    fn read(&self, folder: &str) -> Result<Vec<Rule>, Error> {
        let path = format!("{folder}{FILE}");
        if self.top.kind(&path)? != Kind::File {
            return Ok(Vec::new());
        }
        let bytes = self.top.read(&path)?;
        let text = String::from_utf8_lossy(&bytes);
        Ok(text.lines().filter_map(Rule::parse).collect())
    }
}
