//! Starting, restarting and stopping the control plane.

use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use crate::client::Client;
use crate::identity::{self, Identity};
use crate::options::Pods;
use crate::programs::{API_SERVER, CONTROLLER_MANAGER, ETCD, Programs};
use crate::simulation::{self, Simulation};
use crate::supervisor::{Process, Supervisor};
use crate::{Controllers, Error, Options, flags};

const PATIENCE: Duration = Duration::from_secs(300);
const POLL: Duration = Duration::from_millis(40);
const PORT_ATTEMPTS: usize = 20;
/// Below the ports that the kernel hands out, so no connection takes ours during a restart.
const PORTS: Range<u16> = 20_000..32_000;

/// A running control plane. It stops on drop, or when this process ends in any way.
pub struct Sandbox {
    // Dropped in this order: the supervisor waits for the processes to end.
    simulation: Option<Simulation>,
    controller_manager: Option<Process>,
    api_server: Option<Process>,
    _etcd: Process,
    supervisor: Supervisor,
    programs: Programs,
    options: Options,
    pods: Pods,
    identity: Identity,
    kubeconfig: PathBuf,
    port: u16,
    url: String,
}

impl Sandbox {
    /// Finds or installs the programs, and returns once they all work.
    pub fn start(options: Options) -> Result<Self, Error> {
        Self::start_on(options, Pods::None, free_port)
    }

    /// Like [`start`](Self::start), with Kubernetes' workload controllers and a simulated node.
    ///
    /// No container runs. The node reports a pod as ready, or a Job's as complete, once the
    /// ConfigMaps, Secrets and claims that it needs exist. Since pods need controllers,
    /// [`Controllers::None`] counts as the default here.
    pub fn start_with_pods(mut options: Options) -> Result<Self, Error> {
        if options.controllers == Controllers::None {
            options.controllers = Controllers::default();
        }
        let mut sandbox = Self::start_on(options, Pods::Simulated, free_port)?;
        let client = Client::new(&sandbox.url, &sandbox.identity);
        if let Some(api_server) = &mut sandbox.api_server {
            for (folder, object) in simulation::first_objects() {
                wait_for(api_server, || client.create(&folder, &object))?;
            }
        }
        if let Some(controller_manager) = &mut sandbox.controller_manager {
            wait_for(controller_manager, || client.admits_pods())?;
        }
        let simulation = Simulation::start(&sandbox.kubeconfig);
        sandbox.simulation = Some(simulation.map_err(|e| Error::system("simulate a node", e))?);
        Ok(sandbox)
    }

    fn start_on(
        options: Options,
        pods: Pods,
        port: impl FnMut() -> Result<u16, Error>,
    ) -> Result<Self, Error> {
        let programs = Programs::find_or_install(&options)?;
        let supervisor =
            Supervisor::new().map_err(|cause| Error::system("make its folder", cause))?;
        let mut sandbox = Self {
            simulation: None,
            controller_manager: None,
            api_server: None,
            identity: Identity::create(supervisor.folder())?,
            kubeconfig: supervisor.folder().join(identity::KUBECONFIG),
            _etcd: start_etcd(&supervisor, &programs)?,
            supervisor,
            programs,
            options,
            pods,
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
        let command = flags::controller_manager(program, self.pods, &self.options);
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
        let command = flags::api_server(&self.programs.api_server, port, self.pods, extra);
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

    #[test]
    fn port_taken_before_the_server_binds_is_replaced() {
        let thief = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let taken = thief.local_addr().unwrap().port();
        let mut first = Some(taken);
        let options = Options {
            controllers: Controllers::None,
            ..Options::default()
        };
        let sandbox = Sandbox::start_on(options, Pods::None, || {
            first.take().map_or_else(free_port, Ok)
        })
        .unwrap();
        assert_ne!(sandbox.port, taken);
        assert!(Client::new(sandbox.url(), &sandbox.identity).is_ready());
    }
}
