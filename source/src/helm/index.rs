//! `index.yaml`, read as a stream of events: of its tens of MiB, three fields an entry are kept.

use std::collections::BTreeMap;

use granit_parser::{Event, Parser, StrInput};
use serde::{Deserialize, Serialize};

use crate::error::printable;
use crate::{Error, Version, limits};

#[derive(Serialize, Deserialize)]
pub(super) struct Index(BTreeMap<String, Vec<Entry>>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Entry {
    pub(super) version: String,
    /// The first, which is the one that Helm uses.
    pub(super) url: String,
    /// Empty when the index has none.
    pub(super) digest: String,
}

impl Index {
    pub(super) fn parse(yaml: &[u8]) -> Result<Self, Error> {
        let yaml = str::from_utf8(yaml)
            .map_err(|error| Error::invalid(format!("its index.yaml is not UTF-8: {error}")))?;
        let parser = Parser::new_from_str(yaml.trim_start_matches('\u{feff}'));
        let mut reader = Reader { parser, entries: 0 };
        let mut charts = None;
        let top = reader.next()?;
        reader.mapping(top, |reader, key, value| {
            if key != "entries" {
                return reader.skip(value);
            }
            let charts = charts.insert(BTreeMap::new());
            reader.mapping(value, |reader, name, versions| {
                charts.insert(name.to_owned(), reader.versions(versions)?);
                Ok(())
            })
        })?;
        charts.map(Self).ok_or_else(|| {
            Error::invalid("its index.yaml has no `entries`; is this the URL of a Helm repository?")
        })
    }

    pub(super) fn find(&self, name: &str, version: Version<'_>) -> Result<Entry, Error> {
        let entries = self.0.get(name).filter(|entries| !entries.is_empty());
        let entries = entries.ok_or_else(|| Error::not_found("its index has no such chart"))?;
        let versions: Vec<_> = entries.iter().map(|e| e.version.as_str()).collect();
        let chosen = version.choose(&versions)?;
        let entry = entries.iter().find(|entry| entry.version == chosen);
        entry.cloned().ok_or_else(|| version.absent(&versions))
    }
}

/// Each method is given the first event of a node and reads to the node's end. A node of an
/// unexpected shape is passed over, so that one odd entry does not close a whole repository.
struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    entries: usize,
}

impl<'a> Reader<'a> {
    fn versions(&mut self, first: Event<'a>) -> Result<Vec<Entry>, Error> {
        let mut entries = Vec::new();
        self.count()?;
        self.sequence(first, |reader, item| {
            reader.count()?;
            entries.push(reader.entry(item)?);
            Ok(())
        })?;
        entries.retain(|entry| !entry.version.is_empty());
        Ok(entries)
    }

    fn entry(&mut self, first: Event<'a>) -> Result<Entry, Error> {
        let mut entry = Entry::default();
        self.mapping(first, |reader, key, value| {
            match key {
                "version" => entry.version = printable(&reader.text(value)?),
                "digest" => entry.digest = reader.text(value)?,
                "urls" => reader.sequence(value, |reader, url| {
                    let url = reader.text(url)?;
                    if entry.url.is_empty() {
                        entry.url = url;
                    }
                    Ok(())
                })?,
                _ => reader.skip(value)?,
            }
            Ok(())
        })?;
        Ok(entry)
    }

    fn count(&mut self) -> Result<(), Error> {
        self.entries += 1;
        if self.entries > limits::INDEX_ENTRIES {
            return Err(too_many(limits::INDEX_ENTRIES, "entries"));
        }
        Ok(())
    }

    fn mapping(
        &mut self,
        first: Event<'a>,
        mut each: impl FnMut(&mut Self, &str, Event<'a>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if !matches!(first, Event::MappingStart(..)) {
            return self.skip(first);
        }
        loop {
            let key = match self.next()? {
                Event::MappingEnd => return Ok(()),
                Event::Scalar(key, ..) => key,
                other => self.text(other)?.into(),
            };
            let value = self.next()?;
            each(self, &key, value)?;
        }
    }

    fn sequence(
        &mut self,
        first: Event<'a>,
        mut each: impl FnMut(&mut Self, Event<'a>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if !matches!(first, Event::SequenceStart(..)) {
            return self.skip(first);
        }
        loop {
            match self.next()? {
                Event::SequenceEnd => return Ok(()),
                item => each(self, item)?,
            }
        }
    }

    fn text(&mut self, first: Event<'a>) -> Result<String, Error> {
        match first {
            Event::Scalar(text, ..) if text.len() as u64 > limits::INDEX_FIELD_BYTES => {
                let what = "a version, URL or digest in its index";
                Err(limits::too_large(what, limits::INDEX_FIELD_BYTES))
            }
            Event::Scalar(text, ..) if !matches!(&*text, "null" | "~") => Ok(text.into_owned()),
            // Passing over it could drop a digest, or hide the newest version.
            Event::Alias(_) => Err(Error::invalid(
                "its index has a YAML alias for a version, URL or digest; write it out",
            )),
            other => self.skip(other).map(|()| String::new()),
        }
    }

    fn skip(&mut self, first: Event<'a>) -> Result<(), Error> {
        let (mut event, mut depth) = (first, 0_usize);
        loop {
            match event {
                Event::MappingStart(..) | Event::SequenceStart(..) => depth += 1,
                Event::MappingEnd | Event::SequenceEnd => depth = depth.saturating_sub(1),
                _ => {}
            }
            if depth == 0 {
                return Ok(());
            }
            event = self.next()?;
        }
    }

    fn next(&mut self) -> Result<Event<'a>, Error> {
        loop {
            let event = self.parser.next_event();
            let event = event.ok_or_else(|| Error::invalid("its index.yaml ends too soon"))?;
            let (event, _) = event.map_err(|error| {
                let error = printable(&error.to_string());
                Error::invalid(format!("its index.yaml is not YAML: {error}"))
            })?;
            // The parser numbers them from 1, and keeps the name of each.
            if event.anchor_id() > Some(limits::INDEX_ANCHORS) {
                return Err(too_many(limits::INDEX_ANCHORS, "YAML anchors"));
            }
            let ends = matches!(
                event,
                Event::MappingEnd | Event::SequenceEnd | Event::StreamEnd
            );
            if ends || event.is_node() {
                return Ok(event);
            }
        }
    }
}

fn too_many(limit: usize, what: &str) -> Error {
    Error::invalid(format!("its index has more than {limit} {what}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_is_found_among_odd_ones_in_yaml_and_json() {
        let yaml = "\u{feff}# generated\nentries:\n  none:\n  web:\n  - null\n  - {name: web}\n  \
                    - dependencies: [{version: 9.9.9}]\n    version: 1.10\n    digest:\n    urls: [a, b]\n";
        let json = r#"{"entries":{"web":[{"version":"1.10","digest":null,"urls":["a"]}]}}"#;
        for text in [yaml, json] {
            let entry = Index::parse(text.as_bytes())
                .unwrap()
                .find("web", Version::Exact("1.10"));
            let Entry {
                version,
                url,
                digest,
            } = entry.unwrap();
            assert_eq!([version, url, digest], ["1.10", "a", ""]);
        }
    }

    #[test]
    fn what_is_not_an_index_is_refused() {
        let deep = format!("entries: {}", "[".repeat(100_000));
        let alias = "x: &x a\nentries: {web: [{digest: *x}]}";
        for text in [
            "",
            "<html>Sign in</html>",
            "a: b",
            "entries: {web: [",
            alias,
            &deep,
        ] {
            assert!(Index::parse(text.as_bytes()).is_err(), "{text:.40}");
        }
    }
}
