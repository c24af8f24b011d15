//! The functions that Helm adds to run templates (`include`, `tpl`), to end the render (`required`,
//! `fail`) and to read the cluster (`lookup`).
//!
//! Unlike most functions, `include`, `tpl` and `lookup` need the state of the render, which they
//! get from the `Host`.

use std::rc::Rc;

use secateur_gotemplate::Param::{Any, String as Text};
use secateur_gotemplate::{Blob, Call, Failure, Function, Map, Parsed, Str, Value};

use super::Outcome;
use crate::convert;
use crate::host::{Host, Nesting};
use crate::limits::INCLUDE_RECURSION;

/// What errors call the text that `tpl` runs.
pub(crate) const TPL_SOURCE: &str = "<tpl>";
/// How much `tpl` text may have its parsed form cached. Without a bound, a loop that builds a new
/// text each time would fill the memory.
const CACHED_TPL_BYTES: usize = 1 << 20;

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("include", &[Text, Any], include),
    Function::new("tpl", &[Text, Any], tpl),
    Function::new("required", &[Text, Any], required),
    Function::new("fail", &[Text], |call| Err(Failure::new(call.text(0)))),
    Function::new("lookup", &[Text, Text, Text, Text], lookup),
];

fn include(call: &Call) -> Outcome {
    let (running, name) = (&call.state::<Host>()?.nesting.includes, call.string(0));
    let depth = running.borrow().len();
    // The limit is on how often one name is nested. That cannot be exceeded until the whole stack
    // is deeper than the limit, so ordinary calls skip the count.
    if depth > INCLUDE_RECURSION {
        call.budget().step(depth * (1 + name.len() / 32) / 8)?;
        if running
            .borrow()
            .iter()
            .filter(|other| **other == name)
            .count()
            > INCLUDE_RECURSION
        {
            return Err(Failure::new(format!(
                "{name:?} includes itself more than {INCLUDE_RECURSION} times, which is the limit"
            )));
        }
    }
    running.borrow_mut().push(name);
    let output = call.evaluator().run(call.bytes(0), call.arg(1));
    running.borrow_mut().pop();
    output.map(Value::from)
}

fn tpl(call: &Call) -> Outcome {
    let text = call.string(0);
    // Without an action or the words `<no value>`, a text is its own output.
    if memchr::memchr2(b'{', b'<', &text).is_none() {
        return Ok(text.into());
    }
    let tree = tpl_tree(call, text)?;
    let output = call.evaluator().run_once(&tree, call.arg(1))?;
    Ok(without_no_value(output).into())
}

fn tpl_tree(call: &Call, text: Str) -> Result<Rc<Parsed>, Failure> {
    let Nesting {
        tpl_trees,
        tpl_bytes,
        ..
    } = &call.state::<Host>()?.nesting;
    if let Some(tree) = tpl_trees.borrow().get(&text) {
        return Ok(tree.clone());
    }
    let tree = Rc::new(
        call.evaluator()
            .parse(TPL_SOURCE, Blob::new(text.clone()))?,
    );
    if tpl_bytes.get() + text.len() < CACHED_TPL_BYTES {
        tpl_bytes.set(tpl_bytes.get() + text.len());
        tpl_trees.borrow_mut().insert(text, tree.clone());
    }
    Ok(tree)
}

/// Removes `<no value>`, which Go prints for a missing value. Helm removes these words from the
/// output of each file and of `tpl`, even where the chart wrote them itself.
pub(crate) fn without_no_value(output: Vec<u8>) -> Vec<u8> {
    const WORDS: &[u8] = b"<no value>";
    let found = memchr::memchr_iter(b'<', &output).filter(|&at| output[at..].starts_with(WORDS));
    let (mut kept, mut start) = (Vec::new(), 0);
    for at in found {
        kept.extend_from_slice(&output[start..at]);
        start = at + WORDS.len();
    }
    if start == 0 {
        return output;
    }
    kept.extend_from_slice(&output[start..]);
    kept
}

fn required(call: &Call) -> Outcome {
    // As in Helm, only nil and the empty string count as missing. `0` and `false` pass.
    let value = call.arg(1);
    if value.is_nil() || value.as_string().is_some_and(|text| text.is_empty()) {
        return Err(Failure::new(call.text(0)));
    }
    Ok(value.clone())
}

fn lookup(call: &Call) -> Outcome {
    let query = [0, 1, 2, 3].map(|index| call.text(index).into_owned());
    let answer = call.state::<Host>()?.cluster.ask(query)?;
    let before = call.budget().live_bytes();
    // As in Helm, an object that does not exist gives an empty map.
    let object = answer
        .as_object()
        .map_or_else(Map::new, convert::from_json_map_with_integers);
    call.budget()
        .reserve(call.budget().live_bytes().saturating_sub(before))?;
    Ok(object.into())
}
