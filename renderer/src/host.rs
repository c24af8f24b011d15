//! What a template function may know of the render that called it.

use std::cell::Cell;
use std::time::SystemTime;

use secateur_gotemplate::{Call, Failure};

pub(crate) struct Host {
    now: SystemTime,
    seed: [u8; 32],
    used_seed: Cell<bool>,
}

/// The release's time.
pub(crate) fn now(call: &Call) -> Result<SystemTime, Failure> {
    Ok(call.state::<Host>()?.now)
}

/// The key for one random draw.
pub(crate) fn draw(call: &Call) -> Result<[u8; 32], Failure> {
    let host = call.state::<Host>()?;
    host.used_seed.set(true);
    Ok(host.seed)
}
