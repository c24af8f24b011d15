use std::fs;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use secateur_sandbox::Sandbox;

use crate::Result;

/// A kubeconfig that reaches the sandbox through a relay which holds back all that is sent.
pub(crate) fn delay(sandbox: &Sandbox, folder: &Path, latency: Duration) -> Result<PathBuf> {
    let server = sandbox.url().trim_start_matches("https://").to_owned();
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let text = fs::read_to_string(sandbox.kubeconfig())?;
    let path = folder.join("slow-kubeconfig");
    fs::write(
        &path,
        text.replace(&server, &listener.local_addr()?.to_string()),
    )?;
    thread::spawn(move || -> Result<()> {
        for client in listener.incoming() {
            let (client, server) = (client?, TcpStream::connect(&server)?);
            relay(client.try_clone()?, server.try_clone()?, latency)?;
            relay(server, client, Duration::ZERO)?;
        }
        Ok(())
    });
    Ok(path)
}

fn relay(mut from: TcpStream, mut to: TcpStream, latency: Duration) -> Result<()> {
    to.set_nodelay(true)?;
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let _ = sender.send((Instant::now() + latency, buffer[..length].to_vec()));
        }
    });
    thread::spawn(move || {
        for (due, data) in receiver {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            to.write_all(&data)?;
        }
        to.shutdown(Shutdown::Write)
    });
    Ok(())
}
