//! The functions that Helm offers to templates: Sprig's, and its own.
//!
//! Each topic is a module with a `FUNCTIONS` table, and [`ALL`] joins the tables. A function must
//! give what Helm's gives, quirks included; `tests/cases/` holds Helm's recorded answers. One that
//! can do much work pays for it from the call's budget first.

mod cast;
mod crypto;
mod decimal;
mod decoded;
mod defaults;
mod dicts;
mod encodings;
mod entropy;
mod helm;
mod identifiers;
mod json;
mod lists;
mod math;
mod paths;
mod random;
mod reflection;
mod regex;

mod semver;
mod strings;
mod time;
mod toml;
mod urls;
mod words;
mod yaml;

pub use yaml::{Shape, Writable, write_yaml};

use std::sync::LazyLock;

use secateur_gotemplate::{Budget, Failure, Function, Functions, Value};

pub(crate) use helm::{TPL_SOURCE, without_no_value};

type Outcome = Result<Value, Failure>;

pub(crate) static ALL: LazyLock<Functions> = LazyLock::new(|| Functions::new(helms()));

pub(crate) fn helms() -> impl Iterator<Item = &'static Function> {
    let tables = [
        cast::FUNCTIONS,
        crypto::FUNCTIONS,
        decimal::FUNCTIONS,
        defaults::FUNCTIONS,
        dicts::FUNCTIONS,
        encodings::FUNCTIONS,
        helm::FUNCTIONS,
        identifiers::FUNCTIONS,
        json::FUNCTIONS,
        lists::FUNCTIONS,
        math::FUNCTIONS,
        paths::FUNCTIONS,
        random::FUNCTIONS,
        reflection::FUNCTIONS,
        regex::FUNCTIONS,
        semver::FUNCTIONS,
        strings::FUNCTIONS,
        time::FUNCTIONS,
        toml::FUNCTIONS,
        urls::FUNCTIONS,
        words::FUNCTIONS,
        yaml::FUNCTIONS,
    ];
    tables.into_iter().flatten()
}

fn count(number: i64) -> Result<usize, Failure> {
    usize::try_from(number).map_err(|_| Failure::new(format!("the count {number} is negative")))
}

fn reserve_values(budget: &Budget, values: usize) -> Result<(), Failure> {
    budget.reserve(values.saturating_mul(size_of::<Value>()))
}

/// Helm's `to…` functions give an empty string for what they cannot write.
fn or_empty(outcome: Outcome) -> Outcome {
    match outcome {
        Err(failure) if !failure.is_limit() => Ok("".into()),
        other => other,
    }
}
