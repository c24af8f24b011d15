//! The git repository that every Engine follows.

use std::fs;
use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Result, run};

const TEMPLATE: &str = "\
apiVersion: v1
kind: ConfigMap
metadata: {name: web}
data: {version: '{{ .Values.version }}'}
---
apiVersion: v1
kind: Secret
metadata: {name: web}
stringData: {name: '{{ .Release.Namespace }}'}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: web}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {clusterIP: None, selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: web}
rules: [{apiGroups: [''], resources: [configmaps], verbs: [get]}]
";

pub(crate) fn commit(home: &Path, version: u32) -> Result<()> {
    let chart = home.join("repo/chart");
    fs::create_dir_all(chart.join("templates"))?;
    fs::write(
        chart.join("Chart.yaml"),
        "apiVersion: v2\nname: web\nversion: 1.0.0\n",
    )?;
    fs::write(chart.join("values.yaml"), format!("version: {version}\n"))?;
    fs::write(chart.join("templates/all.yaml"), TEMPLATE)?;
    for line in [
        "init -b main",
        "add .",
        "-c user.name=bench -c user.email=bench@example.com commit -m release",
    ] {
        run(Command::new("git")
            .args(line.split(' '))
            .current_dir(home.join("repo")))?;
    }
    Ok(())
}

/// The repository's URL, and how many connections have been made to it.
pub(crate) fn serve(home: &Path) -> Result<(String, Arc<AtomicUsize>)> {
    let (listener, count) = (
        TcpListener::bind("127.0.0.1:0")?,
        Arc::<AtomicUsize>::default(),
    );
    let answer = (
        format!("git://{}/repo", listener.local_addr()?),
        count.clone(),
    );
    let base = format!("--base-path={}", home.display());
    std::thread::spawn(move || -> Result<()> {
        loop {
            let socket = OwnedFd::from(listener.accept()?.0);
            count.fetch_add(1, Ordering::Relaxed);
            let mut daemon = Command::new("git");
            daemon.args([
                "daemon",
                "--inetd",
                "--export-all",
                "--log-destination=none",
                &base,
            ]);
            daemon
                .stdin(socket.try_clone()?)
                .stdout(socket)
                .stderr(Stdio::null())
                .status()?;
        }
    });
    Ok(answer)
}
