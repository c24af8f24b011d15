//! Go templates outside any chart, as the fields of an Argo CD ApplicationSet hold them. They have
//! Sprig's functions, and the two that Argo CD adds for making names.

use std::sync::LazyLock;
use std::thread;
use std::time::UNIX_EPOCH;

use secateur_gotemplate::{
    Blob, Budget, Call, Evaluator, Failure, Function, Functions, Limits, Map, MissingKey, Param,
    Value,
};

use crate::convert::{self, JsonMap};
use crate::host::{Cluster, Host};
use crate::limits::{TEMPLATES, THREAD_STACK};
use crate::{Error, functions};

/// An ApplicationSet has thousands of sets of texts rendered, so each gets less than a chart.
const LIMITS: Limits = Limits {
    steps: TEMPLATES.steps / 100,
    ..TEMPLATES
};

static NAMING: [Function; 2] = [
    Function::new("normalize", &[Param::String], |call| {
        Ok(dns_name(&call.text(0)).as_str().into())
    }),
    Function::variadic("slugify", &[], Param::Any, slugify),
];

static FUNCTIONS: LazyLock<Functions> =
    LazyLock::new(|| Functions::new(functions::helms().chain(&NAMING)));

/// Runs each text as a template of its own, with `data` as its dot.
pub fn render_texts(
    texts: &[&str],
    data: &JsonMap,
    missing_key: MissingKey,
) -> Result<Vec<String>, Error> {
    let render = || {
        let rendered = render_here(texts, data, missing_key);
        Map::break_cycles();
        rendered
    };
    let failed = |why: &str| Error::Template(format!("cannot run a template: {why}"));
    thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(THREAD_STACK);
        let worker = builder.spawn_scoped(scope, render);
        let worker = worker.map_err(|why| failed(&why.to_string()))?;
        worker.join().map_err(|_| failed("it ended abruptly"))?
    })
}

fn render_here(
    texts: &[&str],
    data: &JsonMap,
    missing_key: MissingKey,
) -> Result<Vec<String>, Error> {
    let budget = Budget::new(LIMITS);
    let host = Host::new(UNIX_EPOCH, [0; 32], Cluster::new(None));
    let evaluator = Evaluator::new(&FUNCTIONS, &budget, &host).with_missing_key(missing_key);
    let data = Value::from(convert::from_json_map(data));
    let render = |text: &&str| {
        let failed = |why: String| Error::Template(format!("in `{:.80}`: {why}", text.trim()));
        let owned = text.as_bytes().to_vec();
        let parsed = evaluator.parse("template", Blob::new(owned));
        let output = parsed.and_then(|parsed| evaluator.run_once(&parsed, &data));
        let output = output.map_err(|failure| failed(failure.to_string()))?;
        // There is no secret seed here, so anyone could work the value out.
        if host.used_seed.get() {
            return Err(failed("only a chart may draw a random value".to_owned()));
        }
        Ok(String::from_utf8_lossy(&output).into_owned())
    };
    texts.iter().map(render).collect()
}

/// The text in lower case, with `-` for each character that a DNS name may not have.
pub fn dns_name(text: &str) -> String {
    let is_allowed = |c: char| matches!(c, 'a'..='z' | '0'..='9' | '.');
    let lower = text.to_lowercase();
    let name = lower.chars().map(|c| if is_allowed(c) { c } else { '-' });
    let name = String::from_iter(name.take(253));
    name.trim_matches(['-', '.']).to_owned()
}

/// `slugify [LENGTH [AT_A_WORD]] TEXT`.
fn slugify(call: &Call) -> Result<Value, Failure> {
    let (longest, at_a_word, text) = match call.args() {
        [Value::String(_)] => (50, true, 0),
        [Value::Int(longest), Value::String(_)] => (*longest, true, 1),
        [
            Value::Int(longest),
            Value::Bool(at_a_word),
            Value::String(_),
        ] => (*longest, *at_a_word, 2),
        _ => {
            return Err(Failure::new(
                "it takes a length and a boolean, both optional, and a string",
            ));
        }
    };
    let name = dns_name(&call.text(text));
    let words = name.split(['-', '.']).filter(|word| !word.is_empty());
    let mut slug = Vec::from_iter(words).join("-");
    if let Ok(longest @ 1..) = usize::try_from(longest)
        && slug.len() > longest
    {
        let last_gap = slug[..=longest].rfind('-').filter(|_| at_a_word);
        slug.truncate(last_gap.unwrap_or(longest));
    }
    Ok(slug.as_str().into())
}
