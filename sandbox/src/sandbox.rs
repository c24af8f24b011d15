//! Starting, restarting and stopping the control plane.

use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use crate::client::Client;
use crate::identity::{self, Identity};
use crate::programs::{API_SERVER, CONTROLLER_MANAGER, ETCD, Programs};
use crate::supervisor::{Process, Supervisor};
use crate::{Error, Options, flags};

const PATIENCE: Duration = Duration::from_secs(300);
const POLL: Duration = Duration::from_millis(40);
const PORT_ATTEMPTS: usize = 20;
/// Below the ports that the kernel hands out, so no connection takes ours during a restart.
const PORTS: Range<u16> = 20_000..32_000;

/// A running control plane. It stops on drop, or when this process ends in any way.
pub struct Sandbox {
    // Dropped in this order: the supervisor waits for the processes to end.
    controller_manager: Option<Process>,
    api_server: Option<Process>,
    _etcd: Process,
    supervisor: Supervisor,
    programs: Programs,
    options: Options,
    identity: Identity,
    kubeconfig: PathBuf,
    port: u16,
    url: String,
}

impl Sandbox {
    /// Finds or installs the programs, and returns once they all work.
    pub fn start(options: Options) -> Result<Self, Error> {
        Self::start_on(options, free_port)
    }

    fn start_on(options: Options, port: impl FnMut() -> Result<u16, Error>) -> Result<Self, Error> {
        let programs = Programs::find_or_install(&options)?;
        let supervisor =
            Supervisor::new().map_err(|cause| Error::system("make its folder", cause))?;
        let mut sandbox = Self {
            controller_manager: None,
            api_server: None,
            identity: Identity::create(supervisor.folder())?,
            kubeconfig: supervisor.folder().join(identity::KUBECONFIG),
            _etcd: start_etcd(&supervisor, &programs)?,
            supervisor,
            programs,
            options,
            port: 0,
            url: String::new(),
        };
        sandbox.claim_port(port)?;
        let (path, url) = (&sandbox.kubeconfig, &sandbox.url);
        sandbox.identity.write_kubeconfig(path, url)?;
        sandbox.restart_controllers()?;
        Ok(sandbox)
    }

    /// A kubeconfig for the administrator. The programs' logs are beside it.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// `https://127.0.0.1:PORT`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Kills the API server, as a crash would. The store stays.
    pub fn stop_api_server(&mut self) {
        self.api_server = None;
    }

    /// Kills the API server if it runs, and starts it on the same port and store.
    pub fn restart_api_server(&mut self) -> Result<(), Error> {
        let port = self.port;
        self.claim_port(|| Ok(port))
    }

    /// Makes the garbage collector see new CRDs now; by itself it looks every 30 seconds.
    pub fn restart_controllers(&mut self) -> Result<(), Error> {
        self.controller_manager = None;
        let Some(program) = &self.programs.controller_manager else {
            return Ok(());
        };
        let command = flags::controller_manager(program, &self.options);
        let mut process = self.supervisor.spawn(CONTROLLER_MANAGER, command)?;
        let client = Client::new(&self.url, &self.identity);
        wait_for(&mut process, || client.leave_garbage())?;
        wait_for(&mut process, || client.is_garbage_collected())?;
        self.controller_manager = Some(process);
        Ok(())
    }

    /// A port can be taken between our choosing it and the server binding it.
    fn claim_port(&mut self, mut port: impl FnMut() -> Result<u16, Error>) -> Result<(), Error> {
        self.stop_api_server();
        for _ in 1..PORT_ATTEMPTS {
            match self.start_api_server(port()?) {
                Err(error) if error.is_port_taken() => {}
                result => return result,
            }
        }
        self.start_api_server(port()?)
    }

    fn start_api_server(&mut self, port: u16) -> Result<(), Error> {
        let extra = &self.options.api_server_flags;
        let command = flags::api_server(&self.programs.api_server, port, extra);
        let mut process = self.supervisor.spawn(API_SERVER, command)?;
        let url = format!("https://127.0.0.1:{port}");
        let client = Client::new(&url, &self.identity);
        wait_for(&mut process, || client.is_ready())?;
        (self.api_server, self.port, self.url) = (Some(process), port, url);
        Ok(())
    }
}

impl fmt::Debug for Sandbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Sandbox").field(&self.url).finish()
    }
}

fn start_etcd(supervisor: &Supervisor, programs: &Programs) -> Result<Process, Error> {
    let mut process = supervisor.spawn(ETCD, flags::etcd(&programs.etcd))?;
    // An API server that finds no socket backs off for a second.
    let socket = supervisor.folder().join(flags::ETCD_SOCKET);
    wait_for(&mut process, || {
        socket.metadata().is_ok_and(|m| m.file_type().is_socket())
    })?;
    Ok(process)
}

fn wait_for(process: &mut Process, is_ready: impl Fn() -> bool) -> Result<(), Error> {
    let (program, start) = (process.name, Instant::now());
    while !is_ready() {
        if process.has_exited() {
            let log = process.log_tail();
            return Err(Error::Exited { program, log });
        }
        if start.elapsed() > PATIENCE {
            return Err(Error::NotReady {
                program,
                seconds: PATIENCE.as_secs(),
                log: process.log_tail(),
            });
        }
        thread::sleep(POLL);
    }
    Ok(())
}

fn free_port() -> Result<u16, Error> {
    let first = rand::random_range(PORTS);
    let is_free = |port: &u16| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok();
    let found = (first..PORTS.end).chain(PORTS.start..first).find(is_free);
    found.ok_or_else(|| Error::system("listen on loopback", std::io::ErrorKind::AddrNotAvailable))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Controllers;

    #[test]
    fn port_taken_before_the_server_binds_is_replaced() {
        let thief = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let taken = thief.local_addr().unwrap().port();
        let mut first = Some(taken);
        let options = Options {
            controllers: Controllers::None,
            ..Options::default()
        };
        let sandbox =
            Sandbox::start_on(options, || first.take().map_or_else(free_port, Ok)).unwrap();
        assert_ne!(sandbox.port, taken);
        assert!(Client::new(sandbox.url(), &sandbox.identity).is_ready());
    }
}
