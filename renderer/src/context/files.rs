//! `.Files`: a chart's other files, with Helm's methods such as `Get` and `Glob`. They read only
//! what was loaded with the chart, never the disk.

use secateur_gotemplate::{Blob, Call, Failure, Function, List, Map, Param, Str, Type, Value};

use crate::Chart;
use crate::glob::{Dialect, Glob};

const PATH: &[Param] = &[Param::String];

static FILES: Type = Type {
    name: "engine.files",
    zero: || Blob::new([]).into(),
    methods: &[
        Function::new("Get", PATH, |call| {
            Ok(contents(call).as_deref().unwrap_or_default().into())
        }),
        Function::new("GetBytes", PATH, |call| {
            Ok(contents(call).map_or_else(FILES.zero, Value::from))
        }),
        Function::new("Lines", PATH, lines),
        Function::new("Glob", PATH, glob),
        Function::new("AsConfig", &[], |call| as_yaml(call, |bytes| bytes.into())),
        Function::new("AsSecrets", &[], |call| {
            as_yaml(call, |bytes| data_encoding::BASE64.encode(bytes).into())
        }),
    ],
};

pub(super) fn of(chart: &Chart) -> Map {
    let files = chart.other_files();
    let entries = files.map(|(path, bytes)| (path.as_str(), Blob::new(bytes.clone()).into()));
    entries.collect::<Map>().as_type(&FILES)
}

fn contents(call: &Call) -> Option<Blob> {
    match call.this().as_map()?.get(call.bytes(0))? {
        Value::Bytes(bytes) => Some(bytes),
        _ => None,
    }
}

fn entries(call: &Call) -> Vec<(Str, Value)> {
    call.this().as_map().map(Map::entries).unwrap_or_default()
}

fn lines(call: &Call) -> Result<Value, Failure> {
    let Some(bytes) = contents(call) else {
        return Ok(List::typed(List::STRINGS, Vec::new()).into());
    };
    if bytes.is_empty() {
        return Err(Failure::new("the file is empty, which Helm refuses"));
    }
    let count = memchr::memchr_iter(b'\n', &bytes).count();
    call.budget().reserve(bytes.len() + 64 * count)?;
    let text = bytes.strip_suffix(b"\n").unwrap_or(&bytes);
    Ok(List::strings(text.split(|&byte| byte == b'\n')).into())
}

/// As in Helm, a pattern that is not valid matches every file.
fn glob(call: &Call) -> Result<Value, Failure> {
    let pattern = call.text(0);
    call.budget().reserve(pattern.len() * 32)?;
    let (glob, matching) = (Glob::new(&pattern, Dialect::Files), Map::typed(&FILES));
    for (path, contents) in entries(call) {
        call.budget().step(1 + pattern.len() * path.len() / 32)?;
        if glob
            .as_ref()
            .is_none_or(|glob| glob.matches(&path.to_text()))
        {
            matching.insert(path, contents);
        }
    }
    Ok(matching.into())
}

fn as_yaml(call: &Call, encode: fn(&[u8]) -> Value) -> Result<Value, Failure> {
    let by_name = Map::typed(Map::STRINGS);
    for (path, contents) in entries(call) {
        if let Value::Bytes(bytes) = contents {
            call.budget().reserve(2 * bytes.len())?;
            let name = path.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
            by_name.insert(name, encode(&bytes));
        }
    }
    call.evaluator().call("toYaml", &[by_name.into()])
}
