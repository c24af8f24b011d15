//! What a template function may know of the render that called it, and the functions that need more.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::time::SystemTime;

use secateur_gotemplate::Param::{Any, String as Text};
use secateur_gotemplate::{Blob, Call, Failure, Function, Map, Parsed, Str, Value};
use sha2::{Digest, Sha256};

use crate::limits::INCLUDE_RECURSION;
use crate::render::Cluster;
use crate::{Context, convert};

/// What errors call the text that `tpl` runs.
pub(crate) const TPL_SOURCE: &str = "<tpl>";
/// A loop that makes new texts for `tpl` must not fill the memory with their trees.
const CACHED_TPL_BYTES: usize = 1 << 20;

pub(crate) static FUNCTIONS: &[Function] = &[
    Function::new("include", &[Text, Any], include),
    Function::new("tpl", &[Text, Any], tpl),
    Function::new("required", &[Text, Any], required),
    Function::new("fail", &[Text], |call| Err(Failure::new(call.text(0)))),
    Function::new("lookup", &[Text, Text, Text, Text], lookup),
];

pub(crate) struct Host {
    now: SystemTime,
    seed: [u8; 32],
    pub(crate) used_seed: Cell<bool>,
    pub(crate) cluster: Cluster,
    file: RefCell<String>,
    /// How often each call site has drawn while this file ran.
    draws: RefCell<HashMap<(Str, u32), u64>>,
    includes: RefCell<Vec<Str>>,
    tpl_trees: RefCell<HashMap<Str, Rc<Parsed>>>,
    tpl_bytes: Cell<usize>,
}

impl Host {
    pub(crate) fn new(context: &Context, cluster: Cluster) -> Self {
        Self {
            now: context.now,
            seed: context.seed,
            used_seed: Cell::new(false),
            cluster,
            file: RefCell::default(),
            draws: RefCell::default(),
            includes: RefCell::default(),
            tpl_trees: RefCell::default(),
            tpl_bytes: Cell::new(0),
        }
    }

    pub(crate) fn start_file(&self, name: &str) {
        name.clone_into(&mut self.file.borrow_mut());
        self.draws.borrow_mut().clear();
    }
}

/// The release's time.
pub(crate) fn now(call: &Call) -> Result<SystemTime, Failure> {
    Ok(call.state::<Host>()?.now)
}

/// The key for one random draw. It depends on where the draw is made and not on the draws before
/// it, so a branch that a `lookup` turns off leaves every other value as it was.
pub(crate) fn draw(call: &Call) -> Result<[u8; 32], Failure> {
    let host = call.state::<Host>()?;
    host.used_seed.set(true);
    let (source, offset) = call.site();
    let mut draws = host.draws.borrow_mut();
    let count = draws.entry((source.clone(), offset)).or_default();
    *count += 1;
    let mut hash = Sha256::new_with_prefix(host.seed);
    for name in [host.file.borrow().as_bytes(), source] {
        hash.update((name.len() as u64).to_be_bytes());
        hash.update(name);
    }
    hash.update(offset.to_be_bytes());
    hash.update(count.to_be_bytes());
    Ok(hash.finalize().into())
}

fn include(call: &Call) -> Result<Value, Failure> {
    let (running, name) = (&call.state::<Host>()?.includes, call.string(0));
    let nested = || {
        running
            .borrow()
            .iter()
            .filter(|other| **other == name)
            .count()
    };
    if running.borrow().len() > INCLUDE_RECURSION && nested() > INCLUDE_RECURSION {
        return Err(Failure::new(format!(
            "{name:?} includes itself more than {INCLUDE_RECURSION} times, which is the limit"
        )));
    }
    running.borrow_mut().push(name);
    let output = call.evaluator().run(call.bytes(0), call.arg(1));
    running.borrow_mut().pop();
    output.map(Value::from)
}

fn tpl(call: &Call) -> Result<Value, Failure> {
    let (host, text) = (call.state::<Host>()?, call.string(0));
    if !text.iter().any(|byte| matches!(byte, b'{' | b'<')) {
        return Ok(text.into());
    }
    let cached = host.tpl_trees.borrow().get(&text).cloned();
    let tree = match cached {
        Some(tree) => tree,
        None => Rc::new(
            call.evaluator()
                .parse(TPL_SOURCE, Blob::new(text.clone()))?,
        ),
    };
    if host.tpl_bytes.get() + text.len() < CACHED_TPL_BYTES {
        host.tpl_trees
            .borrow_mut()
            .entry(text)
            .or_insert_with_key(|text| {
                host.tpl_bytes.set(host.tpl_bytes.get() + text.len());
                tree.clone()
            });
    }
    let output = call.evaluator().run_once(&tree, call.arg(1))?;
    Ok(without_no_value(output).into())
}

/// Helm deletes these words from what a file or `tpl` prints, wherever they came from.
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

fn required(call: &Call) -> Result<Value, Failure> {
    let value = call.arg(1);
    if value.is_nil() || value.as_string().is_some_and(|text| text.is_empty()) {
        return Err(Failure::new(call.text(0)));
    }
    Ok(value.clone())
}

fn lookup(call: &Call) -> Result<Value, Failure> {
    let query = [0, 1, 2, 3].map(|index| call.text(index).into_owned());
    let answer = call.state::<Host>()?.cluster.ask(query)?;
    let before = call.budget().live_bytes();
    let object = answer
        .as_object()
        .map_or_else(Map::new, convert::from_json_map_with_integers);
    call.budget()
        .reserve(call.budget().live_bytes().saturating_sub(before))?;
    Ok(object.into())
}
