//! Prints one value of any type under one verb, such as `%v`. Actions and `printf` both end up
//! here.

use super::rune::push_rune;
use super::spec::Spec;
use crate::{Budget, Failure, List, Map, Object, Value};

pub(super) struct Printer<'a> {
    pub(super) out: &'a mut Vec<u8>,
    pub(super) spec: Spec,
    budget: &'a Budget,
}

type Printed = Result<(), Failure>;

/// Each byte's digits followed by spaces, and the length up to and including the first space.
static DECIMAL_BYTES: [([u8; 4], usize); 256] = {
    let (mut table, mut byte) = ([([b' '; 4], 0); 256], 0);
    while byte < table.len() {
        let mut digits = 1 + (byte >= 10) as usize + (byte >= 100) as usize;
        table[byte].1 = digits + 1;
        let mut rest = byte as u8;
        while digits > 0 {
            digits -= 1;
            table[byte].0[digits] = b'0' + rest % 10;
            rest /= 10;
        }
        byte += 1;
    }
    table
};

impl<'a> Printer<'a> {
    pub(super) fn new(out: &'a mut Vec<u8>, budget: &'a Budget) -> Self {
        Self {
            out,
            spec: Spec::default(),
            budget,
        }
    }

    pub(super) fn text(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    pub(super) fn argument(&mut self, value: &Value, verb: char) -> Printed {
        match (value, verb) {
            (_, 'T') => drop(
                self.spec
                    .string(self.out, value.type_name().as_bytes(), 's'),
            ),
            (Value::Missing | Value::Nil, 'v') => self.spec.pad(self.out, b"<nil>"),
            (Value::Missing | Value::Nil, _) => self.complain(verb, "<nil>"),
            (Value::Object(object), _)
                if object.type_name().starts_with('*') && object.text().is_none() =>
            {
                self.text("&");
                self.value(value, verb)?;
            }
            _ => self.value(value, verb)?,
        }
        Ok(())
    }

    /// Writes Go's marker for a mistake in the format, such as `%!d(MISSING)`.
    pub(super) fn complain(&mut self, verb: char, complaint: &str) {
        self.text("%!");
        push_rune(self.out, verb);
        self.text(&format!("({complaint})"));
    }

    fn value(&mut self, value: &Value, verb: char) -> Printed {
        let (spec, start) = (self.spec, self.out.len());
        let suits = match value {
            Value::Missing | Value::Nil => {
                self.text(if spec.go_syntax {
                    "interface {}(nil)"
                } else {
                    "<nil>"
                });
                true
            }
            Value::Bool(value) if matches!(verb, 'v' | 't') => {
                spec.pad(self.out, if *value { b"true" } else { b"false" });
                true
            }
            Value::Bool(_) => false,
            Value::Int(value) | Value::Int64(value) => {
                spec.integer(self.out, (*value).into(), verb)
            }
            Value::Uint8(value) => self.unsigned((*value).into(), verb),
            Value::Uint64(value) => self.unsigned(*value, verb),
            Value::Float(value) => spec.float(self.out, *value, verb),
            Value::String(text) => spec.string(self.out, text, verb),
            Value::Bytes(bytes) => return self.bytes(bytes, verb),
            Value::List(list) => return self.budget.descend(|| self.list(list, verb)),
            Value::Map(map) => return self.budget.descend(|| self.map(map, verb)),
            Value::Object(object) => return self.budget.descend(|| self.object(&**object, verb)),
        };
        if !suits {
            self.wrong_verb(value.type_name(), value, verb)?;
        }
        self.pay_since(start)
    }

    /// Pays for what was written from `start` on.
    pub(super) fn pay_since(&self, start: usize) -> Printed {
        self.budget.reserve(self.out.len() - start)?;
        self.budget.fits(self.out.len())
    }

    fn wrong_verb(&mut self, type_name: &str, value: &Value, verb: char) -> Printed {
        self.text(&format!("%!{verb}({type_name}="));
        self.value(value, 'v')?;
        self.text(")");
        Ok(())
    }

    fn unsigned(&mut self, value: u64, verb: char) -> bool {
        if self.spec.go_syntax {
            return Spec {
                sharp: true,
                ..self.spec
            }
            .integer(self.out, value.into(), 'x');
        }
        self.spec.integer(self.out, value.into(), verb)
    }

    fn bytes(&mut self, bytes: &[u8], verb: char) -> Printed {
        if matches!(verb, 's' | 'q' | 'x' | 'X') {
            return self.value(&bytes.into(), verb);
        }
        if matches!(verb, 'v' | 'd') && self.spec == Spec::default() {
            return self.decimal_bytes(bytes);
        }
        self.sequence("[]byte", ["[", "]"], bytes, |this, &byte| {
            this.value(&Value::Uint8(byte), verb)
        })
    }

    /// A chart that prints `$`, as `dict` does with a misplaced key, prints every one of its files this way.
    fn decimal_bytes(&mut self, bytes: &[u8]) -> Printed {
        let (start, most) = (self.out.len(), 4 * bytes.len() + 2);
        self.budget.reserve(most)?;
        self.budget.fits(start + most)?;
        self.out.resize(start + most, b'[');
        let mut end = start + 1;
        for &byte in bytes {
            let (text, length) = DECIMAL_BYTES[usize::from(byte)];
            self.out[end..end + 4].copy_from_slice(&text);
            end += length;
        }
        self.out.truncate(end - usize::from(!bytes.is_empty()));
        self.text("]");
        Ok(())
    }

    fn list(&mut self, list: &List, verb: char) -> Printed {
        if self.spec.go_syntax && list.is_nil() {
            self.text(&format!("{}(nil)", list.go_type().name));
            return Ok(());
        }
        self.sequence(list.go_type().name, ["[", "]"], list, |this, item| {
            this.value(item, verb)
        })
    }

    fn map(&mut self, map: &Map, verb: char) -> Printed {
        if self.spec.go_syntax && map.is_nil() {
            self.text(&format!("{}(nil)", map.go_type().name));
            return Ok(());
        }
        self.sequence(
            map.go_type().name,
            ["map[", "]"],
            &map.entries(),
            |this, (key, value)| {
                this.value(&key.clone().into(), verb)?;
                this.text(":");
                this.value(value, verb)
            },
        )
    }

    fn object(&mut self, object: &dyn Object, verb: char) -> Printed {
        let prefers_text = !self.spec.go_syntax && matches!(verb, 'v' | 's' | 'q' | 'x' | 'X');
        if let Some(text) = object.text().filter(|_| prefers_text) {
            return self.value(&text.into(), verb);
        }
        if let Some(scalar) = object.scalar() {
            return self.value(&scalar, verb);
        }
        let type_name = object.type_name().trim_start_matches('*');
        self.sequence(
            type_name,
            ["{", "}"],
            &object.fields(),
            |this, (name, value)| {
                if this.spec.field_names || this.spec.go_syntax {
                    this.text(&format!("{name}:"));
                }
                this.value(value, verb)
            },
        )
    }

    fn sequence<T>(
        &mut self,
        type_name: &str,
        [open, close]: [&str; 2],
        items: &[T],
        print: impl Fn(&mut Self, &T) -> Printed,
    ) -> Printed {
        let [name, open, separator, close] = if self.spec.go_syntax {
            [type_name, "{", ", ", "}"]
        } else {
            ["", open, " ", close]
        };
        self.text(name);
        self.text(open);
        for (index, item) in items.iter().enumerate() {
            self.text(if index == 0 { "" } else { separator });
            print(self, item)?;
        }
        self.text(close);
        self.budget.fits(self.out.len())
    }
}
