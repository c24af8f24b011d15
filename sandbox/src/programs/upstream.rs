//! Downloading the projects' own releases, checked against their published SHA-256.

use std::env::consts::{ARCH, OS};
use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use data_encoding::HEXLOWER;
use flate2::read::GzDecoder;
use sha2::{Digest, Sha256};
use ureq::Agent;
use ureq::tls::RootCerts;

use super::{API_SERVER, CONTROLLER_MANAGER, ETCD, Version};
use crate::client;

const ETCD_VERSION: &str = "v3.6.4";
const DOWNLOAD_BYTES: u64 = 512 << 20;

pub(super) struct Releases {
    agent: Agent,
    kubernetes: String,
    etcd: String,
    architecture: &'static str,
}

impl Releases {
    pub(super) fn official() -> io::Result<Self> {
        let architecture = match (OS, ARCH) {
            ("linux", "x86_64") => "amd64",
            ("linux", "aarch64") => "arm64",
            ("linux", "s390x") => "s390x",
            _ => {
                let message = format!(
                    "Kubernetes publishes no server for {OS} on {ARCH}; install micromamba"
                );
                return Err(io::Error::other(message));
            }
        };
        let config = Agent::config_builder()
            .tls_config(client::tls(RootCerts::PlatformVerifier))
            .timeout_connect(Some(Duration::from_secs(30)))
            .timeout_per_read(Some(Duration::from_secs(60)))
            .timeout_global(Some(Duration::from_secs(3600)));
        Ok(Self {
            agent: config.https_only(true).build().new_agent(),
            kubernetes: "https://dl.k8s.io/release".to_owned(),
            etcd: "https://github.com/etcd-io/etcd/releases/download".to_owned(),
            architecture,
        })
    }

    pub(super) fn download(&self, version: &Version, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(folder)?;
        let (version, architecture) = (self.complete(version)?, self.architecture);
        for name in [API_SERVER, CONTROLLER_MANAGER] {
            let url = format!(
                "{}/v{version}/bin/linux/{architecture}/{name}",
                self.kubernetes
            );
            let checksum = self.text(&format!("{url}.sha256"))?;
            write_program(&folder.join(name), &self.verified(&url, &checksum)?)?;
        }
        write_program(&folder.join(ETCD), &self.etcd_program()?)
    }

    fn complete(&self, version: &Version) -> io::Result<Version> {
        if version.has_patch() {
            return Ok(version.clone());
        }
        let latest = self.text(&format!("{}/stable-{version}.txt", self.kubernetes))?;
        Version::parse(latest.trim()).map_err(io::Error::other)
    }

    fn etcd_program(&self) -> io::Result<Vec<u8>> {
        let release = format!("{}/{ETCD_VERSION}", self.etcd);
        let name = format!("etcd-{ETCD_VERSION}-linux-{}.tar.gz", self.architecture);
        let checksums = self.text(&format!("{release}/SHA256SUMS"))?;
        let checksum = checksums.lines().find(|line| line.ends_with(&name));
        let archive = self.verified(&format!("{release}/{name}"), checksum.unwrap_or_default())?;
        for entry in tar::Archive::new(GzDecoder::new(&archive[..])).entries()? {
            let entry = entry?;
            if entry.header().entry_type().is_file() && entry.path()?.ends_with(ETCD) {
                let mut program = Vec::new();
                entry.take(DOWNLOAD_BYTES).read_to_end(&mut program)?;
                return Ok(program);
            }
        }
        Err(io::Error::other(format!("{name} has no {ETCD} in it")))
    }

    fn verified(&self, url: &str, checksum_line: &str) -> io::Result<Vec<u8>> {
        let bytes = self.get(url)?;
        if checksum_line.split_whitespace().next() != Some(&sha256(&bytes)) {
            let message = format!("{url} does not match its published checksum");
            return Err(io::Error::other(message));
        }
        Ok(bytes)
    }

    fn text(&self, url: &str) -> io::Result<String> {
        Ok(String::from_utf8_lossy(&self.get(url)?).into_owned())
    }

    fn get(&self, url: &str) -> io::Result<Vec<u8>> {
        let read = |mut response: ureq::http::Response<ureq::Body>| {
            let body = response.body_mut().with_config();
            body.limit(DOWNLOAD_BYTES).read_to_vec()
        };
        let bytes = self.agent.get(url).call().and_then(read);
        bytes.map_err(|error| io::Error::other(format!("{url}: {error}")))
    }
}

fn sha256(bytes: &[u8]) -> String {
    HEXLOWER.encode(&Sha256::digest(bytes))
}

fn write_program(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = File::create(path)?;
    file.write_all(bytes)?;
    file.set_permissions(Permissions::from_mode(0o755))?;
    file.sync_all()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::io::{BufRead, BufReader};
    use std::net::TcpListener;

    use flate2::{Compression, write::GzEncoder};

    use super::*;

    const SERVER: &str = "/v1.34.3/bin/linux/amd64/kube-apiserver";
    const ARCHIVE: &str = "/v3.6.4/etcd-v3.6.4-linux-amd64.tar.gz";

    fn published() -> BTreeMap<String, Vec<u8>> {
        let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
        for name in ["etcdctl", ETCD] {
            let mut header = tar::Header::new_gnu();
            header.set_size(name.len() as u64);
            let path = format!("etcd-v3.6.4-linux-amd64/{name}");
            archive
                .append_data(&mut header, path, name.as_bytes())
                .unwrap();
        }
        let archive = archive.into_inner().unwrap().finish().unwrap();
        let sums = format!("00  other.zip\n{}  {}\n", sha256(&archive), &ARCHIVE[8..]);
        let mut files = BTreeMap::from([
            ("/stable-1.34.txt".to_owned(), b"v1.34.3\n".to_vec()),
            ("/v3.6.4/SHA256SUMS".to_owned(), sums.into_bytes()),
            (ARCHIVE.to_owned(), archive),
        ]);
        for name in [API_SERVER, CONTROLLER_MANAGER] {
            let path = SERVER.replace(API_SERVER, name);
            files.insert(
                format!("{path}.sha256"),
                sha256(name.as_bytes()).into_bytes(),
            );
            files.insert(path, name.into());
        }
        files
    }

    fn serve(files: BTreeMap<String, Vec<u8>>) -> Releases {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let body = &files[head[0].split(' ').nth(1).unwrap()];
                stream
                    .write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")
                    .unwrap();
                stream.write_all(body).unwrap();
            }
        });
        Releases {
            agent: Agent::config_builder().proxy(None).build().new_agent(),
            kubernetes: url.clone(),
            etcd: url,
            architecture: "amd64",
        }
    }

    #[test]
    fn latest_patch_of_a_minor_version_is_downloaded() {
        let folder = tempfile::tempdir().unwrap();
        let version = Version::parse("1.34").unwrap();
        serve(published())
            .download(&version, folder.path())
            .unwrap();
        for name in [ETCD, API_SERVER, CONTROLLER_MANAGER] {
            assert_eq!(fs::read_to_string(folder.path().join(name)).unwrap(), name);
            assert!(super::super::is_executable(&folder.path().join(name)));
        }
    }

    #[test]
    fn download_that_fails_its_checksum_is_not_installed() {
        for (path, program) in [(SERVER, API_SERVER), (ARCHIVE, ETCD)] {
            let (folder, mut files) = (tempfile::tempdir().unwrap(), published());
            files.get_mut(path).unwrap().pop();
            let error = serve(files)
                .download(&Version::default(), folder.path())
                .unwrap_err();
            assert!(error.to_string().contains("published checksum"), "{error}");
            assert!(!folder.path().join(program).exists());
        }
    }
}
