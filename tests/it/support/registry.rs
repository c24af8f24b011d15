//! The distribution registry on loopback, without TLS or logins.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::{Child, Stdio};

use super::{Project, eventually};

pub(crate) struct Registry {
    pub(crate) address: SocketAddr,
    process: Child,
}

impl Registry {
    pub(crate) fn start(project: &Project) -> Self {
        let address = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap();
        let settings =
            format!("version: 0.1\nstorage: {{inmemory: {{}}}}\nhttp: {{addr: '{address}'}}\n");
        project.write("registry.yaml", settings);
        let mut serve = project.program("docker-registry");
        serve
            .args(["serve", "registry.yaml"])
            .env("OTEL_TRACES_EXPORTER", "none");
        let process = serve
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let registry = Self { address, process };
        eventually("the registry listens", || {
            TcpStream::connect(address).is_ok()
        });
        registry
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
