//! git's own daemon on loopback, behind a door that a test can shut.

use std::net::{TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;

pub(crate) struct GitServer {
    pub(crate) url: String,
    door: Arc<Mutex<Door>>,
    folder: PathBuf,
}

#[derive(Default)]
struct Door {
    connections: usize,
    /// Those who wait for an answer, while it is shut.
    waiting: Option<Vec<TcpStream>>,
}

impl GitServer {
    pub(crate) fn of(folder: &Path) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            url: format!("git://{}/.git", listener.local_addr().unwrap()),
            door: Arc::default(),
            folder: folder.to_owned(),
        };
        let (door, folder) = (server.door.clone(), server.folder.clone());
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let mut door = door.lock().unwrap();
                door.connections += 1;
                match &mut door.waiting {
                    Some(waiting) => waiting.push(stream),
                    None => answer(&folder, stream),
                }
            }
        });
        server
    }

    pub(crate) fn connections(&self) -> usize {
        self.door.lock().unwrap().connections
    }

    pub(crate) fn hang(&self) {
        self.door.lock().unwrap().waiting = Some(Vec::new());
    }

    pub(crate) fn waiting(&self) -> usize {
        self.door
            .lock()
            .unwrap()
            .waiting
            .as_ref()
            .map_or(0, Vec::len)
    }

    pub(crate) fn resume(&self) {
        for stream in self.door.lock().unwrap().waiting.take().unwrap() {
            answer(&self.folder, stream);
        }
    }
}

fn answer(folder: &Path, stream: TcpStream) {
    let (socket, mut daemon) = (OwnedFd::from(stream), Command::new("git"));
    daemon.args([
        "daemon",
        "--inetd",
        "--export-all",
        "--log-destination=none",
    ]);
    daemon.arg(format!("--base-path={}", folder.display()));
    daemon
        .stdin(socket.try_clone().unwrap())
        .stdout(socket)
        .stderr(Stdio::null());
    thread::spawn(move || daemon.status());
}
