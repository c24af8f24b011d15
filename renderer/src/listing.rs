//! A chart rendered into the text that `helm template` prints, for `secateur template`. Unlike a
//! `Package`, it keeps each document as the template wrote it.

use std::collections::BTreeMap;
use std::io::{self, Write};

use crate::glob::{Dialect, Glob};
use crate::render::{Document, RenderRequest, Role, split};
use crate::{Chart, Context, Error, Overrides, convert, runes};

const SOURCE_LINE: &[u8] = b"# Source: ";

/// Helm's flags of the same names.
#[derive(Clone, Copy, Debug, Default)]
pub struct ListingOptions {
    /// Also lists the files of `crds/`.
    pub include_crds: bool,
    /// Leaves out all hooks, tests included.
    pub no_hooks: bool,
    /// Leaves out the hooks that `helm test` would run.
    pub skip_tests: bool,
    /// Does not check the values against `values.schema.json`.
    pub skip_schema_validation: bool,
}

/// The rendered documents as the templates wrote them, in Helm's order.
pub struct Listing(Vec<Document>);

impl Listing {
    /// Runs the templates. A folder of plain manifests is listed as it stands.
    pub fn render(
        chart: &Chart,
        overrides: &Overrides,
        context: &Context,
        options: ListingOptions,
    ) -> Result<Self, Error> {
        if chart.0.plain_folder.is_some() {
            let documents = chart.0.files.iter().map(|(path, text)| Document {
                source: path.clone(),
                text: text.clone(),
                role: Role::Manifest,
            });
            return Ok(Self(documents.collect()));
        }
        let request = RenderRequest {
            chart,
            values: &overrides.0,
            convert: convert::from_json_map_with_integers,
            context,
            secrets: &[],
            checks_schema: !options.skip_schema_validation,
        };
        let mut documents = request.run()?.documents;
        documents.retain(|document| match document.role {
            Role::Crds => options.include_crds,
            Role::Manifest => true,
            Role::Hook => !options.no_hooks,
            Role::Test => !options.no_hooks && !options.skip_tests,
        });
        Ok(Self(documents))
    }

    /// Everything, as one stream.
    pub fn write_to(&self, mut out: impl Write) -> io::Result<()> {
        let is_hook = |document: &Document| matches!(document.role, Role::Hook | Role::Test);
        let (manifests, hooks) = self.0.split_at(self.0.partition_point(|one| !is_hook(one)));
        let (others, last) = manifests.split_at(manifests.len().saturating_sub(1));
        let last = last.iter().flat_map(parts).collect::<Vec<_>>().concat();
        let last = runes::trim_end(&last, char::is_whitespace);
        let all = others.iter().flat_map(parts).chain([last, b"\n"]);
        all.chain(hooks.iter().flat_map(parts))
            .try_for_each(|part| out.write_all(part))?;
        out.flush()
    }

    /// What [`Listing::write_to`] writes.
    pub fn text(&self) -> Vec<u8> {
        let mut text = Vec::new();
        let _cannot_fail = self.write_to(&mut text);
        text
    }

    /// `--show-only`: the documents of the files that each pattern matches, such as `templates/*.yaml`.
    pub fn text_of(&self, patterns: &[String]) -> Result<Vec<u8>, Error> {
        let (all, mut out) = (self.text(), Vec::new());
        for pattern in patterns {
            let (glob, before) = (Glob::new(pattern, Dialect::Path), out.len());
            let is_shown = |path: &str| glob.as_ref().is_some_and(|glob| glob.matches(path));
            for piece in split(&all).filter(|piece| path_in_chart(piece).is_some_and(is_shown)) {
                out.extend([b"---\n", piece, b"\n"].concat());
            }
            if out.len() == before {
                let problem = format!("no template that writes anything matches {pattern}");
                return Err(Error::Chart(problem));
            }
        }
        Ok(out)
    }

    /// The source of each document, in order.
    pub fn sources(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|document| document.source.as_str())
    }

    /// `--output-dir`: the text of each source.
    pub fn files(&self) -> BTreeMap<&str, Vec<u8>> {
        let mut files = BTreeMap::<_, Vec<u8>>::new();
        for document in &self.0 {
            files
                .entry(&*document.source)
                .or_default()
                .extend(parts(document).concat());
        }
        files
    }
}

fn parts(Document { source, text, .. }: &Document) -> [&[u8]; 6] {
    [b"---\n", SOURCE_LINE, source.as_bytes(), b"\n", text, b"\n"]
}

fn path_in_chart(piece: &[u8]) -> Option<&str> {
    let start = memchr::memmem::find(piece, SOURCE_LINE)? + SOURCE_LINE.len();
    let line = piece[start..].split(|&byte| byte == b'\n').next()?;
    Some(str::from_utf8(line).ok()?.split_once('/')?.1)
}
