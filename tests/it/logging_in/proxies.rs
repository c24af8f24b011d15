//! Reaching the cluster through a proxy. Each proxy is the test's own, and leads only to the sandbox.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::thread;
use std::time::Duration;

use data_encoding::BASE64;
use rustls::{ServerConnection, StreamOwned};
use serde_json::json;

use super::{CANARY, read_head, serve, settings, tls_server};
use crate::support::{Project, Run, assert_says, config_map};

/// A short form of 127.0.0.1 that only the resolver knows. The proxy rules take it for the name of
/// some other machine, and yet no test leaves this one.
const ELSEWHERE: &str = "127.1";

fn sandbox_port() -> u16 {
    let server = settings()["clusters"][0]["cluster"]["server"].take();
    server
        .as_str()
        .unwrap()
        .rsplit(':')
        .next()
        .unwrap()
        .parse()
        .unwrap()
}

fn relay(mut client: TcpStream) -> io::Result<()> {
    let mut server = TcpStream::connect(("127.0.0.1", sandbox_port()))?;
    let (mut from, mut to) = (client.try_clone()?, server.try_clone()?);
    thread::spawn(move || io::copy(&mut from, &mut to).and(to.shutdown(Shutdown::Both)));
    io::copy(&mut server, &mut client).map(drop)
}

/// Lets in only `me`, with the password `p@ss`. So does `socks_proxy`.
fn http_proxy() -> SocketAddr {
    serve(|mut client| {
        let head = read_head(&mut client)?;
        if !head.starts_with("CONNECT ") || !head.contains(&BASE64.encode(b"me:p@ss")) {
            return client.write_all(b"HTTP/1.1 407 Who\r\n\r\n");
        }
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        relay(client)
    })
}

fn socks_proxy() -> SocketAddr {
    serve(|mut client| {
        let mut exchange = |expected: &[u8], answer: &[u8]| {
            let mut request = vec![0; expected.len()];
            client.read_exact(&mut request)?;
            assert_eq!(request, expected);
            client.write_all(answer)
        };
        exchange(&[5, 1, 2], &[5, 2])?;
        exchange(b"\x01\x02me\x04p@ss", &[1, 0])?;
        let connect = [
            b"\x05\x01\x00\x03\x05",
            ELSEWHERE.as_bytes(),
            &sandbox_port().to_be_bytes(),
        ];
        exchange(&connect.concat(), &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
        relay(client)
    })
}

fn plan(host: &str, proxy_url: &str, variables: &[(&str, &str)]) -> Run {
    let (project, mut config) = (Project::on_cluster("proxied"), settings());
    let cluster = &mut config["clusters"][0]["cluster"];
    cluster["server"] = json!(format!("https://{host}:{}", sandbox_port()));
    cluster["tls-server-name"] = json!("localhost");
    cluster["proxy-url"] = json!(proxy_url);
    project.write("kubeconfig", config.to_string());
    project.release(&[config_map("proxied", "a")]);
    let mut command = project.command("plan engine.yaml --kubeconfig kubeconfig");
    command.env_remove("NO_PROXY").env_remove("no_proxy");
    Run::of(command.envs(variables.iter().copied()))
}

#[test]
fn proxy_url_applies_whatever_the_variables_say() {
    let (http, socks) = (http_proxy(), socks_proxy());
    let variables = [("HTTPS_PROXY", "not a proxy"), ("NO_PROXY", "*")];
    plan(
        ELSEWHERE,
        &format!("socks5://me:p%40ss@{socks}"),
        &variables,
    )
    .exits(0);
    plan("127.0.0.1", &format!("http://me:p%40ss@{http}"), &variables).exits(0);
    let said = plan(
        "127.0.0.1",
        &format!("http://me:{CANARY}@{http}"),
        &variables,
    )
    .exits(1)
    .stderr;
    assert_says(&said, &[&http.to_string(), "`proxy-url`", "authorization"]);
    assert!(!said.contains(CANARY), "{said}");
}

#[test]
fn https_proxy_needs_no_scheme_and_spares_loopback_and_what_is_listed() {
    let proxy = http_proxy();
    let (right, wrong) = (format!("me:p%40ss@{proxy}"), format!("me:{CANARY}@{proxy}"));
    let with = |host, proxy: &str, list: &str| {
        plan(host, "", &[("HTTPS_PROXY", proxy), ("NO_PROXY", list)])
    };
    let others = ".example.test,192.0.2.0/24,";
    with(ELSEWHERE, &right, others).exits(0);
    with(ELSEWHERE, &wrong, &format!("{others}{ELSEWHERE},")).exits(0);
    with("127.0.0.1", &wrong, "").exits(0);
    for unusable in [wrong, format!("ftp://me:{CANARY}@{proxy}")] {
        let said = with(ELSEWHERE, &unusable, others).exits(1).stderr;
        assert!(
            said.contains("HTTPS_PROXY") && !said.contains(CANARY),
            "{said}"
        );
    }
}

#[test]
fn proxy_may_speak_tls_itself() {
    let (tls, authority) = tls_server("localhost");
    let plain = http_proxy();
    let proxy = serve(move |socket| {
        // One TLS stream cannot be shared by two threads, so the two directions take turns.
        let mut behind = TcpStream::connect(plain)?;
        for side in [&socket, &behind] {
            side.set_read_timeout(Some(Duration::from_millis(5)))?;
        }
        let mut client = StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), socket);
        let is_waiting =
            |copy: io::Result<u64>| copy.is_err_and(|it| it.kind() == io::ErrorKind::WouldBlock);
        while is_waiting(io::copy(&mut client, &mut behind))
            && is_waiting(io::copy(&mut behind, &mut client))
        {}
        Ok(())
    });
    let (project, mut config) = (Project::on_cluster("proxied-in-tls"), settings());
    let cluster = &mut config["clusters"][0]["cluster"];
    let own = BASE64.decode(
        cluster["certificate-authority-data"]
            .as_str()
            .unwrap()
            .as_bytes(),
    );
    cluster["certificate-authority-data"] =
        json!(BASE64.encode(&[own.unwrap(), authority.into()].concat()));
    cluster["proxy-url"] = json!(format!("https://me:p%40ss@localhost:{}", proxy.port()));
    project.write("kubeconfig", config.to_string());
    project.release(&[config_map("one", "a")]);
    project.succeeds("plan engine.yaml --kubeconfig kubeconfig");
}

#[test]
fn rehearsal_ignores_the_proxy_variables() {
    let (project, proxy) = (Project::offline(), format!("http://{}", http_proxy()));
    project.release(&[config_map("one", "a")]);
    let mut command = project.command("rehearse engine.yaml --from engine.yaml");
    command.env_remove("NO_PROXY").env_remove("no_proxy");
    Run::of(command.env("HTTPS_PROXY", &proxy).env("HTTP_PROXY", &proxy)).exits(0);
}
