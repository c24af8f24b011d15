//! Template functions that choose between values, such as `default` and `coalesce`.
//!
//! A value is "empty" for Sprig exactly when `if` takes it for false, so both use `Value::is_true`.

use secateur_gotemplate::Param::{Any, Bool, String as Text};
use secateur_gotemplate::{Function, Value};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::variadic("default", &[Any], Any, |call| {
        Ok(call.arg(usize::from(call.arg(1).is_true())).clone())
    }),
    Function::new("empty", &[Any], |call| Ok((!call.arg(0).is_true()).into())),
    Function::variadic("coalesce", &[], Any, |call| {
        Ok(call
            .args()
            .iter()
            .find(|value| value.is_true())
            .cloned()
            .unwrap_or_default())
    }),
    Function::variadic("all", &[], Any, |call| {
        Ok(call.args().iter().all(Value::is_true).into())
    }),
    Function::variadic("any", &[], Any, |call| {
        Ok(call.args().iter().any(Value::is_true).into())
    }),
    Function::new("ternary", &[Any, Any, Bool], |call| {
        Ok(call.arg(usize::from(!call.bool(2))).clone())
    }),
    // As in Helm without `--enable-dns`: a render asks nothing of the network.
    Function::new("getHostByName", &[Text], |_| Ok("".into())),
];
