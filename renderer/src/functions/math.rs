//! Template functions for arithmetic and ranges of numbers, such as `add` and `div`. Integers wrap
//! around, as in Go.

use std::io::Write;

use secateur_gotemplate::Param::{Any, Float, Int};
use secateur_gotemplate::{Budget, Call, Failure, Function, List, Value};

use super::cast::{to_float, to_int};
use super::{Outcome, reserve_values};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("add1", &[Any], |call| {
        Ok(Value::Int64(to_int(call.arg(0)).wrapping_add(1)))
    }),
    Function::variadic("add", &[], Any, |call| fold(call, i64::wrapping_add)),
    Function::new("sub", &[Any, Any], |call| fold(call, i64::wrapping_sub)),
    Function::variadic("mul", &[Any], Any, |call| fold(call, i64::wrapping_mul)),
    Function::new("div", &[Any, Any], |call| divide(call, i64::wrapping_div)),
    Function::new("mod", &[Any, Any], |call| divide(call, i64::wrapping_rem)),
    Function::variadic("max", &[Any], Any, |call| fold(call, i64::max)),
    Function::variadic("biggest", &[Any], Any, |call| fold(call, i64::max)),
    Function::variadic("min", &[Any], Any, |call| fold(call, i64::min)),
    Function::variadic("maxf", &[Any], Any, |call| Ok(greatest(call, 1.0).into())),
    Function::variadic("minf", &[Any], Any, |call| {
        Ok((-greatest(call, -1.0)).into())
    }),
    Function::new("ceil", &[Any], |call| {
        Ok(to_float(call.arg(0)).ceil().into())
    }),
    Function::new("floor", &[Any], |call| {
        Ok(to_float(call.arg(0)).floor().into())
    }),
    Function::variadic("round", &[Any, Int], Float, round),
    Function::new("until", &[Int], |call| {
        ints(call, 0, call.int(0), call.int(0).signum())
    }),
    Function::new("untilStep", &[Int, Int, Int], |call| {
        ints(call, call.int(0), call.int(1), call.int(2))
    }),
    Function::variadic("seq", &[], Int, seq),
];

fn fold(call: &Call, operation: fn(i64, i64) -> i64) -> Outcome {
    Ok(Value::Int64(
        call.args()
            .iter()
            .map(to_int)
            .reduce(operation)
            .unwrap_or(0),
    ))
}

fn divide(call: &Call, operation: fn(i64, i64) -> i64) -> Outcome {
    if to_int(call.arg(1)) == 0 {
        return Err(Failure::new("integer divide by zero"));
    }
    fold(call, operation)
}

/// The largest argument after each is multiplied by `sign`, so that -1 serves `minf`. As in Go's
/// `math.Max`, infinity beats NaN, and NaN beats every other number.
fn greatest(call: &Call, sign: f64) -> f64 {
    let numbers = call.args().iter().map(|value| sign * to_float(value));
    let rank = |number: f64| (number == f64::INFINITY, number.is_nan());
    numbers
        .max_by(|a, b| rank(*a).cmp(&rank(*b)).then(a.total_cmp(b)))
        .unwrap_or(0.0)
}

fn round(call: &Call) -> Outcome {
    let threshold = if call.args().len() > 2 {
        call.float(2)
    } else {
        0.5
    };
    let scale = 10f64.powi(call.int(1).clamp(-400, 400) as i32);
    let scaled = to_float(call.arg(0)) * scale;
    let whole = if scaled.fract() >= threshold {
        scaled.ceil()
    } else {
        scaled.floor()
    };
    Ok((whole / scale).into())
}

/// Counts from `start` towards `stop`, which is left out. Gives nothing if the step leads away from
/// `stop`. The length is charged to the budget before any number is made.
fn steps(
    start: i64,
    stop: i64,
    step: i64,
    budget: &Budget,
) -> Result<impl Iterator<Item = i64>, Failure> {
    let leads_there = step != 0 && (step < 0) == (stop < start);
    let length = if leads_there {
        stop.abs_diff(start).div_ceil(step.unsigned_abs())
    } else {
        0
    };
    reserve_values(budget, usize::try_from(length).unwrap_or(usize::MAX))?;
    Ok((0..length as i64).map(move |index| start.wrapping_add(index.wrapping_mul(step))))
}

fn ints(call: &Call, start: i64, stop: i64, step: i64) -> Outcome {
    let numbers = steps(start, stop, step, call.budget())?;
    Ok(List::typed(List::INTS, numbers.map(Value::Int).collect()).into())
}

fn seq(call: &Call) -> Outcome {
    let (start, step, end) = match call.args().len() {
        1 => (1, None, call.int(0)),
        2 => (call.int(0), None, call.int(1)),
        3 => (call.int(0), Some(call.int(1)), call.int(2)),
        _ => return Ok("".into()),
    };
    let direction = if end < start { -1 } else { 1 };
    let mut out = Vec::new();
    for number in steps(
        start,
        end.wrapping_add(direction),
        step.unwrap_or(direction),
        call.budget(),
    )? {
        write!(out, "{number} ").map_err(Failure::new)?;
    }
    out.pop();
    Ok(out.into())
}
