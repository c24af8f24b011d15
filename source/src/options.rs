//! The settings of a [`Fetcher`](crate::Fetcher). The environment is copied into them, so that a
//! test can give its own.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use crate::{Mirror, limits};

static DEFAULT_MIRRORS: OnceLock<Vec<Mirror>> = OnceLock::new();

/// On whose behalf a [`Fetcher`](crate::Fetcher) works.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// The person at this machine, whose ssh keys, credential helpers, logins and files are used.
    User,
    /// Tenants, who get only what their own credentials give them, and no file of this machine.
    Service,
}

/// Start from [`Options::new`], and change what should differ.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// Decides whether this machine's logins and files may be used.
    pub mode: Mode,
    /// Made on first use.
    pub cache: PathBuf,
    /// Past this, what was used longest ago is removed.
    pub cache_bytes: u64,
    /// For one whole fetch.
    pub timeout: Duration,
    /// For one connection.
    pub connect_timeout: Duration,
    /// For a server's next bytes.
    pub silence_timeout: Duration,
    /// The variables that lead to credentials and proxies.
    pub environment: BTreeMap<String, String>,
    /// Where the user is. A git checkout around it may hold a login, as one made by CI does.
    pub working_directory: Option<PathBuf>,
    /// Where to fetch from in place of the URLs that are asked for.
    pub mirrors: Vec<Mirror>,
}

impl Options {
    /// This process's environment, and the cache under `XDG_CACHE_HOME`.
    pub fn new(mode: Mode) -> Self {
        let variables = env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        Self {
            mode,
            cache: cache_home().join("secateur/sources"),
            cache_bytes: limits::CACHE_BYTES,
            timeout: limits::FETCH_TIME,
            connect_timeout: limits::CONNECT_TIME,
            silence_timeout: limits::SILENCE_TIME,
            environment: variables.collect(),
            working_directory: env::current_dir().ok(),
            mirrors: DEFAULT_MIRRORS.get().cloned().unwrap_or_default(),
        }
    }

    /// Sets the mirrors that [`Options::new`] gives from now on. Like a proxy, they are a fact of
    /// the process's network, and must hold for whatever fetches. Only the first call counts.
    pub fn set_default_mirrors(mirrors: Vec<Mirror>) {
        DEFAULT_MIRRORS.get_or_init(|| mirrors);
    }
}

fn cache_home() -> PathBuf {
    let xdg = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let home = || env::home_dir().unwrap_or_default().join(".cache");
    xdg.filter(|path| path.is_absolute()).unwrap_or_else(home)
}
