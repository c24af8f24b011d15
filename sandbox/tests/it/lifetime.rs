use std::io::{BufRead, BufReader, Read};
use std::net::TcpStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::{env, thread};

use secateur_sandbox::{Controllers, Options, Sandbox};

use crate::eventually;

const IS_OWNER: &str = "SECATEUR_SANDBOX_TEST_OWNER";

/// Keeps a sandbox that is never dropped and whose thread has ended, until standard input closes.
fn own_a_sandbox() {
    static SANDBOX: OnceLock<Sandbox> = OnceLock::new();
    let options = Options {
        controllers: Controllers::None,
        ..Options::default()
    };
    let start = || SANDBOX.get_or_init(|| Sandbox::start(options).unwrap());
    let sandbox = thread::spawn(start).join().unwrap();
    println!("\n{} {}", sandbox.url(), sandbox.kubeconfig().display());
    std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
}

/// Runs the calling test again as the sandbox's owner, and signals that process's group.
fn nothing_is_left_after(test: &str, signal: Option<&str>) {
    if env::var_os(IS_OWNER).is_some() {
        return own_a_sandbox();
    }
    let mut owner = Command::new(env::current_exe().unwrap())
        .args(["--exact", "--nocapture", &format!("lifetime::{test}")])
        .env(IS_OWNER, "1")
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(owner.stdout.take().unwrap()).lines();
    let line = lines
        .find_map(|line| Some(line.ok()?.strip_prefix("https://")?.to_owned()))
        .unwrap();
    let (address, kubeconfig) = line.split_once(' ').unwrap();
    let folder = Path::new(kubeconfig).parent().unwrap();
    assert!(TcpStream::connect(address).is_ok() && folder.exists());

    if let Some(signal) = signal {
        let kill = format!("kill -s {signal} -- -{}", owner.id());
        assert!(
            Command::new("sh")
                .args(["-c", &kill])
                .status()
                .unwrap()
                .success()
        );
    }
    owner.wait().unwrap();
    eventually("the folder is removed", || !folder.exists());
    assert!(TcpStream::connect(address).is_err());
}

#[test]
fn exit_leaves_nothing() {
    nothing_is_left_after("exit_leaves_nothing", None);
}

#[test]
fn ctrl_c_leaves_nothing() {
    nothing_is_left_after("ctrl_c_leaves_nothing", Some("INT"));
}

#[test]
fn kill_leaves_nothing() {
    nothing_is_left_after("kill_leaves_nothing", Some("KILL"));
}
