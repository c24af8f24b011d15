//! What a node means in the end. Kustomize writes an object as YAML and reads that back before it
//! prints it, and this has the effects of that trip.

use std::borrow::Cow;

use secateur_renderer::yaml::Meaning;
use secateur_renderer::{Shape, Writable};

use super::{Node, Scalar, Style, Tag};

impl Writable for Node {
    fn shape(&self) -> Result<Shape<'_, Self>, String> {
        match self {
            Self::Scalar(scalar) => scalar.shape(),
            Self::List(items) => Ok(Shape::List(items)),
            Self::Map(entries) => {
                if let Some((key, _)) = entries.iter().find(|(key, _)| key.tag != Tag::String) {
                    return Err(format!("the key `{}` is no string; quote it", key.text));
                }
                let entries = entries
                    .iter()
                    .map(|(key, value)| (key.text.as_bytes(), value));
                Ok(Shape::Map(entries.collect()))
            }
        }
    }
}

impl Scalar {
    fn shape(&self) -> Result<Shape<'_, Node>, String> {
        let text = &*self.text;
        if self.style == Style::Folded {
            return Ok(Shape::String(refolded(text)));
        }
        if self.style != Style::Plain || self.tag == Tag::String {
            return Ok(Shape::String(text.into()));
        }
        let meaning = Meaning::of(text);
        let fits = [Tag::Open, Tag::of(meaning)].contains(&self.tag)
            || (self.tag, Tag::of(meaning)) == (Tag::Float, Tag::Integer);
        if !fits {
            return Err("a replacement gave it a value of another type; \
                        write a value of that type there for it to replace"
                .to_owned());
        }
        Ok(match meaning {
            Meaning::Null => Shape::Null,
            Meaning::Bool(truth) => Shape::Bool(truth),
            Meaning::Integer(number) => Shape::Integer(number),
            Meaning::Float(number) => Shape::Float(number),
            Meaning::Time => Shape::String(rfc_3339(text).into()),
            Meaning::String => Shape::String(text.into()),
        })
    }
}

/// Go's library decides by a `>` block's first character whether to double the break after each
/// unindented line, where it should look at the next line. So the block does not always read back
/// as it was.
fn refolded(text: &str) -> Cow<'_, str> {
    let is_escaped = |c: char| c.is_control() && !matches!(c, '\n' | '\t') || c > '\u{fffd}';
    if text.ends_with(' ') || text.contains(" \n") || text.contains(is_escaped) {
        return text.into();
    }
    let is_flush = |line: &str| !line.is_empty() && !line.starts_with([' ', '\t']);
    let doubles = is_flush(text.trim_start_matches('\n'));
    let (mut out, mut rest) = (String::with_capacity(text.len()), text);
    while let Some((line, after)) = rest.split_once('\n') {
        rest = after.trim_start_matches('\n');
        let mut breaks = 1 + after.len() - rest.len();
        out += line;
        if is_flush(line) {
            let is_clipped = rest.is_empty() && breaks == 1;
            breaks += usize::from(doubles && !is_clipped);
            breaks -= usize::from(is_flush(rest));
        }
        match breaks {
            0 => out.push(' '),
            _ => out.extend(std::iter::repeat_n('\n', breaks)),
        }
    }
    (out + rest).into()
}

/// A YAML timestamp as Go writes it in JSON.
fn rfc_3339(text: &str) -> String {
    let (date, time) = text.split_once(['T', 't', ' ']).unwrap_or((text, "0:0:0"));
    let time = time.trim_start();
    let (time, zone) = time.split_at(time.find(['Z', '+', '-']).unwrap_or(time.len()));
    let (time, fraction) = time.split_once(['.', ',']).unwrap_or((time, ""));
    let padded = |text: &str, mark: &str| {
        Vec::from_iter(text.split(mark).map(|part| format!("{part:0>2}"))).join(mark)
    };
    let fraction = fraction.get(..9).unwrap_or(fraction).trim_end_matches('0');
    let dot = if fraction.is_empty() { "" } else { "." };
    let zone = match zone {
        "" | "+00:00" | "-00:00" => "Z",
        zone => zone,
    };
    format!(
        "{}T{}{dot}{fraction}{zone}",
        padded(date, "-"),
        padded(time, ":")
    )
}
