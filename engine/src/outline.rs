//! Where each key and value is in a YAML text.

use std::collections::BTreeSet;
use std::ops::Range;

use granit_parser::{Event, Parser, Span};

/// One key and its value, or one item of a list, as byte ranges.
pub(super) struct Place {
    pub(super) path: Vec<String>,
    pub(super) key: Range<usize>,
    /// Set for a scalar that is written out.
    pub(super) scalar: Option<Range<usize>>,
}

/// A problem that the text has whatever it is meant to say.
pub(super) struct Flaw {
    pub(super) at: Range<usize>,
    pub(super) problem: String,
    pub(super) advice: &'static str,
}

enum Open {
    List {
        items: usize,
    },
    Map {
        keys: BTreeSet<String>,
        pending: Option<(String, Range<usize>)>,
    },
}

#[derive(Default)]
struct Outliner {
    places: Vec<Place>,
    open: Vec<Open>,
    path: Vec<String>,
}

pub(super) fn outline(text: &str) -> Result<Vec<Place>, Flaw> {
    let mut outliner = Outliner::default();
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| {
            let line = error.marker().line();
            unreadable(text, line, error.marker().col(), error.info())
        })?;
        outliner.visit(&event, &span)?;
    }
    Ok(outliner.places)
}

impl Outliner {
    fn visit(&mut self, event: &Event<'_>, span: &Span) -> Result<(), Flaw> {
        let at = span.byte_range().unwrap_or_default();
        let (text, opens) = match event {
            Event::Scalar(text, ..) => (Some(text.as_ref()), None),
            Event::Alias(_) => (None, None),
            Event::SequenceStart(..) => (None, Some(Open::List { items: 0 })),
            Event::MappingStart(..) => {
                let (keys, pending) = Default::default();
                (None, Some(Open::Map { keys, pending }))
            }
            Event::SequenceEnd | Event::MappingEnd => {
                self.open.pop();
                self.path.pop();
                return Ok(());
            }
            _ => return Ok(()),
        };
        let name = self.name_node(text, &at)?;
        if let Some((name, key)) = &name {
            // The first entry of `path` stands for the document.
            let path = self.path.iter().skip(1).chain([name]).cloned().collect();
            let (key, scalar) = (key.clone(), text.map(|_| at));
            self.places.push(Place { path, key, scalar });
        }
        if let Some(opens) = opens {
            self.open.push(opens);
            self.path.push(name.unwrap_or_default().0);
        }
        Ok(())
    }

    /// The key or index of the node that starts here; `None` when it is itself a key.
    fn name_node(
        &mut self,
        text: Option<&str>,
        at: &Range<usize>,
    ) -> Result<Option<(String, Range<usize>)>, Flaw> {
        match self.open.last_mut() {
            None => Ok(None),
            Some(Open::List { items }) => {
                *items += 1;
                Ok(Some(((*items - 1).to_string(), at.clone())))
            }
            Some(Open::Map { pending, .. }) if pending.is_some() => Ok(pending.take()),
            Some(Open::Map { keys, pending }) => {
                let key = text.unwrap_or("<<");
                if key != "<<" && !keys.insert(key.to_owned()) {
                    return Err(Flaw {
                        at: at.clone(),
                        problem: format!("`{key}` is given twice"),
                        advice: "this would silently replace the first; keep one",
                    });
                }
                *pending = Some((key.to_owned(), at.clone()));
                Ok(None)
            }
        }
    }
}

fn unreadable(text: &str, line: usize, column: usize, reason: String) -> Flaw {
    let mut lines = text.split_inclusive('\n');
    let before = lines.by_ref().take(line.saturating_sub(1));
    let start: usize = before.map(str::len).sum();
    let line = lines.next().unwrap_or_default();
    let indent = &line[..line.len() - line.trim_start_matches([' ', '\t']).len()];
    if let Some(tab) = indent.find('\t') {
        return Flaw {
            at: start + tab..start + tab + 1,
            problem: "a tab is used as indentation, which YAML does not allow".to_owned(),
            advice: "indent with spaces",
        };
    }
    let offset: usize = line.chars().take(column).map(char::len_utf8).sum();
    Flaw {
        at: start + offset..start + offset,
        problem: format!("invalid YAML: {reason}"),
        advice: "here",
    }
}
