//! Commits and tags that git and ssh-keygen signed. `git verify-commit` says what the answer is.

use std::fs;

use secateur_source::{Class, Error, Fetcher, Reference, Remote, Signers};

use crate::fixtures::repository::{Host, Repository};
use crate::fixtures::{HOUR, NOW, ONE_X, assert_fails, run};

const DATE: &str = "2020-06-15T12:00:00Z";

/// Gives the public key, without its comment.
fn new_key(host: &Host, name: &str, kind: &str) -> String {
    let mut keygen = host.0.command("ssh-keygen");
    keygen.args(["-q", "-N", "", "-C", "", "-f", name, "-t"]);
    run(keygen.args(kind.split(' ')));
    let public = fs::read_to_string(host.0.path(&format!("{name}.pub")));
    public.unwrap().trim().to_owned()
}

fn signing(host: &Host, repository: &Repository, key: &str, line: &str) -> String {
    let mut git = host.0.command("git");
    git.args(["-C", &repository.path(), "-c", "gpg.format=ssh", "-c"]);
    git.arg(format!("user.signingkey={}", host.0.path(key).display()));
    run(git.env("GIT_COMMITTER_DATE", DATE).args(line.split(' ')));
    repository.git("rev-parse HEAD")
}

fn verify(
    fetcher: &Fetcher,
    url: &str,
    reference: Reference<'_>,
    signers: &str,
) -> Result<(), Error> {
    let (remote, signers) = (Remote::new(url), Signers::parse("the file", signers)?);
    let tree = fetcher.git(&remote, reference, NOW)?;
    fetcher.verify_commit(&remote, tree.commit().unwrap(), reference, &signers, NOW)
}

#[test]
fn allowed_signers_allows_what_it_does_under_git() {
    let host = Host::new();
    let repository = host.repository("app");
    let kinds = [
        ("ed", "ed25519"),
        ("ec", "ecdsa"),
        ("rsa", "rsa -b 2048"),
        ("ca", "ed25519"),
    ];
    let [ed, ec, rsa, ca] = kinds.map(|(name, kind)| new_key(&host, name, kind));
    let certify = "-q -s ca -I id -n ada@example.com -V 20200101:20210101 ec.pub";
    run(host.0.command("ssh-keygen").args(certify.split(' ')));
    let sign = |key| signing(&host, &repository, key, "commit -S --allow-empty -m signed");
    let [by_ed, by_ec, by_rsa, certified] = ["ed", "ec", "rsa", "ec-cert.pub"].map(sign);
    let text = repository
        .git(&format!("cat-file commit {by_ed}"))
        .replace("\nsigned", "\nedited\n");
    let edited = repository.pipe("hash-object -t commit -w --stdin", text.as_bytes());
    let unsigned = repository.commit("unsigned");
    let opened = secateur_source::Repository::open(repository.path().as_ref()).unwrap();
    for (commit, signers, fault) in [
        (
            &by_ed,
            format!("# keys\n\nbo {ec}\r\n  *@example.com,bo {ed} a \"comment"),
            "",
        ),
        (&by_ec, format!("\"ada\" {ec}"), ""),
        (&by_rsa, format!("ada\t{rsa}"), ""),
        (&by_ed, format!("ada {ec}"), "is not in allowed_signers"),
        (&unsigned, format!("ada {ed}"), "is not signed"),
        (&edited, format!("ada {ed}"), "does not match"),
        (&by_ed, format!("!ada {ed}"), "for nobody"),
        (&by_ed, format!("ada namespaces=\"file,g?t\" {ed}"), ""),
        (
            &by_ed,
            format!("ada namespaces=\"file,GIT\" {ed}"),
            "namespace",
        ),
        (
            &by_ed,
            format!("ada namespaces=\"*,!git\" {ed}"),
            "namespace",
        ),
        (
            &by_ed,
            format!("ada valid-after=\"20200101\",Valid-Before=\"202006161200Z\" {ed}"),
            "",
        ),
        (&by_ed, format!("ada valid-before=\"99991231\" {ed}"), ""),
        (
            &by_ed,
            format!("ada valid-after=\"20200701\" {ed}"),
            "not yet valid",
        ),
        (
            &by_ed,
            format!("ada valid-before=\"20200614120000Z\" {ed}"),
            "expired",
        ),
        (
            &by_ed,
            format!("old valid-before=\"20190101\" {ed}\nada {ed}"),
            "",
        ),
        (
            &by_ed,
            format!("ada cert-authority {ed}"),
            "is not in allowed_signers",
        ),
        (&certified, format!("*@example.com cert-authority {ca}"), ""),
        (
            &certified,
            format!("*@example.org cert-authority {ca}"),
            "none of the names",
        ),
        (
            &certified,
            format!("* cert-authority {ed}"),
            "is not in allowed_signers",
        ),
        (&certified, format!("* {ca}"), "is not in allowed_signers"),
        (&by_ed, ed.clone(), "line 1 of the file is not `NAME"),
        (
            &by_ed,
            format!("ada from=\"here\" {ed}"),
            "unknown option `from`",
        ),
        (&by_ed, format!("ada valid-after=\"2020\" {ed}"), "YYYYMMDD"),
        (&by_ed, "# nobody".to_owned(), "lists no key"),
    ] {
        let ours = Signers::parse("the file", &signers)
            .and_then(|it| opened.verify_commit(commit, Reference::DefaultBranch, &it));
        let file = host.0.write("signers", format!("{signers}\n"));
        let mut git = host.0.command("git");
        git.args([
            "-C",
            "app",
            "-c",
            &format!("gpg.ssh.allowedSignersFile={file}"),
        ]);
        let gits = git.args(["verify-commit", commit]).output().unwrap();
        assert_eq!(
            gits.status.success(),
            fault.is_empty(),
            "{signers}: {gits:?}"
        );
        match fault {
            "" => assert!(ours.is_ok(), "{signers}: {ours:?}"),
            _ => assert_fails(ours, Class::Invalid, fault),
        }
    }

    let line = format!("\"a b\" cert-authority,namespaces=\"git\",valid-after=\"20200101Z\" {ed}");
    for at in 0..line.len() {
        for letter in ["", "\"", ",", " ", "é", "9"] {
            let damaged = format!("{}{letter}{}", &line[..at], &line[at + 1..]);
            let error = Signers::parse("the file", &damaged).err();
            assert!(
                error.is_none_or(|it| it.class() == Class::Invalid),
                "{damaged}"
            );
        }
    }
}

#[test]
fn a_signed_tag_vouches_for_its_commit_under_its_own_name_and_while_its_key_is_allowed() {
    let host = Host::new();
    let repository = host.repository("app");
    let [ada, bo] = ["ada", "bo"].map(|name| format!("{name} {}", new_key(&host, name, "ed25519")));
    let commit = signing(&host, &repository, "ada", "tag -s -m release v1.0.0");
    repository.git("update-ref refs/tags/v2.0.0 refs/tags/v1.0.0");
    repository.git("tag -a -m unsigned plain");
    let ((server, url), fetcher) = (host.daemon(), host.0.user());
    let (served, local) = (format!("{url}/app"), repository.path());
    for url in [&served, &local] {
        // The branch comes first, so that the commit is cached without any tag.
        for (reference, signers, fault) in [
            (Reference::Branch("main"), &ada, "is not signed"),
            (Reference::Revision("main"), &ada, "is not signed"),
            (Reference::Tag("v1.0.0"), &ada, ""),
            (
                Reference::Tag("v1.0.0"),
                &bo,
                "its tag v1.0.0 is signed by the key SHA256:",
            ),
            (Reference::Range(ONE_X), &ada, ""),
            (Reference::Revision(&commit), &ada, ""),
            (
                Reference::Tag("v2.0.0"),
                &ada,
                "was made under the name v1.0.0",
            ),
            (Reference::Tag("plain"), &ada, "its tag plain is not signed"),
            (Reference::Branch("main"), &ada, "is not signed"),
        ] {
            match (verify(&fetcher, url, reference, signers), fault) {
                (verdict, "") => verdict.unwrap(),
                (verdict, _) => assert_fails(verdict, Class::Invalid, fault),
            }
        }
    }
    drop(server);
    verify(&fetcher, &served, Reference::Tag("v1.0.0"), &ada).unwrap();
    assert!(verify(&fetcher, &served, Reference::Tag("v1.0.0"), &bo).is_err());
    let (remote, bo) = (Remote::new(served), Signers::parse("", &bo).unwrap());
    assert!(
        fetcher
            .verify_commit(&remote, &commit, Reference::Commit(&commit), &bo, HOUR)
            .is_err()
    );
}
