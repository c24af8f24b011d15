//! Links the binary at a fixed address on Linux, as Go links Helm and kubectl.
//!
//! Otherwise the loader corrects some 55,000 pointers at every start, which takes longer than
//! rendering a small chart. The heap, the stack and shared libraries still get random addresses.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is = |name, value| env::var(name).is_ok_and(|it| it == value);
    let features = env::var("CARGO_CFG_TARGET_FEATURE").unwrap_or_default();
    // A static binary is started by other code, which this flag would not match.
    let is_dynamic = !features.contains("crt-static");
    if is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") && is_dynamic {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
