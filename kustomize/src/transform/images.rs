//! Changes the name, tag or digest of an image, in every `containers` and `initContainers` of any
//! kind, and then in the listed fields.

use regex::Regex;

use crate::budget::Budget;
use crate::error::Result;
use crate::field_spec::FieldSpec;
use crate::fields::Fields;
use crate::node::Node;
use crate::set::Set;
use crate::target;

pub(super) struct Image {
    name: String,
    /// Set if `name` needs a regular expression.
    pattern: Option<Regex>,
    new_name: String,
    new_tag: String,
    tag_suffix: String,
    digest: String,
}

impl Image {
    pub(super) fn read(fields: &Fields) -> Result<Self> {
        let name = fields.text("name")?;
        let whole = format!(r"^{name}(:[[:word:].\{{}}-]*)?(@sha256:[[:word:].\{{}}-]*)?$");
        Ok(Self {
            // As in Kustomize, a name that is no valid pattern matches nothing.
            pattern: (!target::is_plain(&name))
                .then(|| target::compile(&whole, &name).ok())
                .flatten(),
            name,
            new_name: fields.text("newName")?,
            new_tag: fields.text("newTag")?,
            tag_suffix: fields.text("tagSuffix")?,
            digest: fields.text("digest")?,
        })
    }

    pub(super) fn run(&self, set: &mut Set, specs: &[FieldSpec], budget: &Budget) -> Result<()> {
        set.edit_all(|resource| {
            let object = &mut resource.node;
            if object.text("kind") == "CustomResourceDefinition" {
                return Ok(());
            }
            let mut seen = 0;
            if let Some(new) = self.in_containers(object, false, &mut seen) {
                *object = new;
            }
            budget.steps(seen)?;
            specs.iter().try_for_each(|spec| {
                spec.visit(object, None, &mut |field| {
                    if !matches!(field, Node::Scalar(_)) {
                        return Err(format!("it is {}, not an image's name", field.sort()).into());
                    }
                    if let Some(new) = self.changed(field) {
                        budget.bytes(new.written().len())?;
                        *field = new;
                    }
                    Ok(())
                })
            })
        })
    }

    /// A changed copy, or `None` so that what has no such image stays shared.
    fn in_containers(&self, node: &Node, is_container: bool, seen: &mut usize) -> Option<Node> {
        let mut copy = None;
        *seen += 1;
        for (at, item) in node.items().iter().enumerate() {
            if let Some(new) = self.in_containers(item, is_container, seen) {
                copy.get_or_insert_with(|| node.clone()).items_mut()?[at] = new;
            }
        }
        for (at, (key, value)) in node.entries().iter().enumerate() {
            let new = match (&*key.text, value) {
                ("image", Node::Scalar(_)) if is_container => self.changed(value),
                (_, Node::Scalar(_)) => None,
                ("containers" | "initContainers", Node::List(_)) => {
                    self.in_containers(value, true, seen)
                }
                _ => self.in_containers(value, false, seen),
            };
            if let Some(new) = new {
                *seen += new.written().len();
                copy.get_or_insert_with(|| node.clone()).entries_mut()?[at].1 = new;
            }
        }
        copy
    }

    fn matches(&self, image: &str) -> bool {
        if let Some(pattern) = &self.pattern {
            return pattern.is_match(image);
        }
        let Some((name, rest)) = image.split_at_checked(self.name.len()) else {
            return false;
        };
        let is_word = |text: &str| {
            text.chars()
                .all(|c| c.is_ascii_alphanumeric() || "_.{}-".contains(c))
        };
        target::fits(self.name.as_bytes(), name.as_bytes()) && {
            let (tag, digest) = rest.split_once("@sha256:").unwrap_or((rest, ""));
            is_word(digest) && (tag.is_empty() || tag.strip_prefix(':').is_some_and(is_word))
        }
    }

    fn changed(&self, field: &Node) -> Option<Node> {
        let image = Some(field.written()).filter(|image| self.matches(image))?;
        let (rest, digest) = image.split_once('@').unwrap_or((image, ""));
        // A colon before the first slash is a registry's port.
        let start = rest.find('/').unwrap_or(0);
        let (name, tag) = match rest[start..].find(':') {
            Some(at) => (&rest[..start + at], &rest[start + at + 1..]),
            None => (rest, ""),
        };
        let (tag, digest) = match (&*self.new_tag, &*self.digest, &*self.tag_suffix) {
            ("", "", "") => (tag.to_owned(), digest),
            ("", "", suffix) => (format!("{tag}{suffix}"), ""),
            (tag, digest, _) => (tag.to_owned(), digest),
        };
        let mut new = if self.new_name.is_empty() {
            name
        } else {
            &self.new_name
        }
        .to_owned();
        for (mark, part) in [(':', &*tag), ('@', digest)] {
            if !part.is_empty() {
                new.push(mark);
                new += part;
            }
        }
        Some(Node::string(new))
    }
}
