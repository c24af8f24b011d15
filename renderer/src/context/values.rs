//! The type of `.Values`, which has methods that a plain map lacks.

use secateur_gotemplate::{Call, Failure, Function, Map, Param, Type, Value};

pub(crate) static VALUES: Type = Type {
    name: "common.Values",
    zero: Value::default,
    methods: &[
        Function::new("AsMap", &[], |call| Ok(as_map(call).into())),
        Function::new("YAML", &[], yaml),
        Function::new("Table", &[Param::String], |call| match at_path(call) {
            Some(Value::Map(table)) => Ok(table.as_type(&VALUES).into()),
            _ => Err(Failure::new(format!("{:?} is not a map", call.text(0)))),
        }),
        Function::new("PathValue", &[Param::String], |call| match at_path(call) {
            Some(Value::Map(_)) | None => {
                Err(Failure::new(format!("{:?} is not a value", call.text(0))))
            }
            Some(value) => Ok(value),
        }),
    ],
};

fn as_map(call: &Call) -> Map {
    let filled = call.this().as_map().filter(|map| !map.is_empty());
    filled.map_or_else(Map::new, |map| map.as_type(Map::ANY))
}

fn yaml(call: &Call) -> Result<Value, Failure> {
    let text = call
        .evaluator()
        .call("mustToYaml", &[call.this().clone()])?;
    let text = text.as_string().map_or(&[][..], |text| text);
    Ok([text, b"\n"].concat().into())
}

fn at_path(call: &Call) -> Option<Value> {
    crate::values::at_path(call.this().as_map()?, &call.text(0))
}
