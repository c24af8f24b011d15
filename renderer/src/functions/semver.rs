//! The template functions `semver` and `semverCompare`, on top of the crate's `version` module.
//!
//! `semver` returns an object with the methods of Go's `semver.Version`, which templates call by
//! name.

use std::cmp::Ordering;

use secateur_gotemplate::Param::{Named, String as Text};
use secateur_gotemplate::{Call, Failure, Function, Object, Param, Value};

use super::Outcome;
use crate::version::{Version, VersionRange, is_metadata, is_prerelease};

const POINTER: &str = "*semver.Version";
const OTHER: &[Param] = &[Named(POINTER)];

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("semver", &[Text], |call| {
        let original = call.text(0).into_owned();
        let version = Version::parse(&original).map_err(Failure::new)?;
        Ok(Value::object(Semver {
            version,
            original,
            type_name: POINTER,
        }))
    }),
    Function::new("semverCompare", &[Text, Text], |call| {
        call.budget().step(call.bytes(0).len())?;
        let range = VersionRange::parse(&call.text(0)).map_err(Failure::new)?;
        Ok(range
            .contains(&Version::parse(&call.text(1)).map_err(Failure::new)?)
            .into())
    }),
];

static METHODS: &[Function] = &[
    Function::new("Major", &[], |call| Ok(Value::Uint64(version(call)?.major))),
    Function::new("Minor", &[], |call| Ok(Value::Uint64(version(call)?.minor))),
    Function::new("Patch", &[], |call| Ok(Value::Uint64(version(call)?.patch))),
    Function::new("Prerelease", &[], |call| {
        Ok(version(call)?.prerelease.as_str().into())
    }),
    Function::new("Metadata", &[], |call| {
        Ok(version(call)?.metadata.as_str().into())
    }),
    Function::new("String", &[], |call| Ok(version(call)?.to_string().into())),
    Function::new("Original", &[], |call| {
        Ok(call.receiver::<Semver>()?.original.as_str().into())
    }),
    Function::new("Compare", OTHER, |call| {
        Ok(Value::Int(compare(call)? as i64))
    }),
    Function::new("Equal", OTHER, |call| Ok(compare(call)?.is_eq().into())),
    Function::new("LessThan", OTHER, |call| Ok(compare(call)?.is_lt().into())),
    Function::new("LessThanEqual", OTHER, |call| {
        Ok(compare(call)?.is_le().into())
    }),
    Function::new("GreaterThan", OTHER, |call| {
        Ok(compare(call)?.is_gt().into())
    }),
    Function::new("GreaterThanEqual", OTHER, |call| {
        Ok(compare(call)?.is_ge().into())
    }),
    Function::new("IncMajor", &[], |call| {
        release(call, version(call)?.major.wrapping_add(1), 0, 0)
    }),
    Function::new("IncMinor", &[], |call| {
        let old = version(call)?;
        release(call, old.major, old.minor.wrapping_add(1), 0)
    }),
    // The release after `1.2.3-rc.1` is `1.2.3`, so a prerelease keeps its patch number.
    Function::new("IncPatch", &[], |call| {
        let old = version(call)?;
        release(
            call,
            old.major,
            old.minor,
            old.patch.wrapping_add(old.prerelease.is_empty().into()),
        )
    }),
    Function::new("SetPrerelease", &[Text], |call| {
        let prerelease = suffix(call, is_prerelease)?;
        derive(
            call,
            Version {
                prerelease,
                ..version(call)?.clone()
            },
        )
    }),
    Function::new("SetMetadata", &[Text], |call| {
        let metadata = suffix(call, is_metadata)?;
        derive(
            call,
            Version {
                metadata,
                ..version(call)?.clone()
            },
        )
    }),
];

#[derive(Debug)]
struct Semver {
    version: Version,
    original: String,
    type_name: &'static str,
}

impl Object for Semver {
    fn type_name(&self) -> &'static str {
        self.type_name
    }

    fn methods(&self) -> &'static [Function] {
        METHODS
    }

    fn text(&self) -> Option<String> {
        Some(self.version.to_string())
    }

    fn marshal(&self) -> Value {
        self.version.to_string().into()
    }
}

fn version<'a>(call: &Call<'a>) -> Result<&'a Version, Failure> {
    Ok(&call.receiver::<Semver>()?.version)
}

fn compare(call: &Call) -> Result<Ordering, Failure> {
    let other = call
        .arg(0)
        .as_object::<Semver>()
        .ok_or_else(|| Failure::new("expected a version to compare with"))?;
    Ok(version(call)?.precedence(&other.version))
}

fn suffix(call: &Call, is_valid: fn(&str) -> bool) -> Result<String, Failure> {
    let text = call.text(0);
    if text.len() > 256 || !is_valid(&text) {
        return Err(Failure::new(format!(
            "{text:?} cannot be part of a version"
        )));
    }
    Ok(text.into_owned())
}

fn release(call: &Call, major: u64, minor: u64, patch: u64) -> Outcome {
    derive(
        call,
        Version {
            major,
            minor,
            patch,
            ..Version::default()
        },
    )
}

/// Wraps a version that a method has made from its receiver. As in Go, it keeps the receiver's `v`
/// prefix, and its type is the struct and not a pointer to it.
fn derive(call: &Call, version: Version) -> Outcome {
    let prefix = if call.receiver::<Semver>()?.original.starts_with('v') {
        "v"
    } else {
        ""
    };
    let original = format!("{prefix}{version}");
    Ok(Value::object(Semver {
        version,
        original,
        type_name: &POINTER[1..],
    }))
}
