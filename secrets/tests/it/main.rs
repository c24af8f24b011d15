//! Files that the real `sops` encrypted, compared with what it decrypts them to.
#![cfg(test)]

use std::fs;
use std::process::Command;

use secateur_secrets::{Keys, decrypt, disguise};
use tempfile::TempDir;

const YAML: &str = r#"# top
password: hunter22 # beside
list:
  # within
  - 1
  - {deep: [true, [a, b]]}
numbers: [1.50, -3, 1e21, .inf]
texts: ["", "yes", "0644", "a: b", "x\n\ty\n", " x ", "ü\u2028\u0085\x7f", "'\"\\", "null"]
nothing: null
none: {}
"on": key
base: &base {a: b}
merged: {<<: *base}
as_unencrypted: [yes, 0644, 1.0, "1.0", 2001-01-01T10:00:00.50+01:00, True, ~, 1e21, inf, 1e999, "x\ny"]
---
second: document
"#;
const FILES: [(&str, &[u8]); 5] = [
    ("a.yaml", YAML.as_bytes()),
    (
        "a.json",
        br#"{"z": "hunter22", "a": [1, 1.5, null, true, {}], "b_unencrypted": [1e21, 2.0, -1]}"#,
    ),
    (
        "a.env",
        b"Z=hunter22\nA=\"b\" c\\nd\nEMPTY=\nB_unencrypted=a\\nb=c\n",
    ),
    (
        "a.ini",
        b"top = 1\n[db]\n; why\npassword = hunter22\nm = \"\"\"a\nb\"\"\"\nx_unencrypted = `a#b`\n",
    ),
    ("a.bin", b"hunter22\xff\0\n"),
];

struct Person {
    folder: TempDir,
    recipient: String,
    keys: Keys,
}

fn run(command: &mut Command) -> Vec<u8> {
    let output = command
        .output()
        .expect("scripts/test installs sops and age");
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    output.stdout
}

impl Person {
    fn new(flags: &[&str]) -> Self {
        let (folder, mut keys) = (tempfile::tempdir().unwrap(), Keys::default());
        let (key, file) = (
            run(Command::new("age-keygen").args(flags)),
            folder.path().join("key"),
        );
        fs::write(&file, &key).unwrap();
        keys.add("key", &key).unwrap();
        let recipient = String::from_utf8(run(Command::new("age-keygen").arg("-y").arg(file)));
        let recipient = recipient.unwrap().trim().to_owned();
        Self {
            folder,
            recipient,
            keys,
        }
    }

    fn sops(&self, arguments: &[&str], name: &str, bytes: &[u8]) -> Vec<u8> {
        fs::write(self.folder.path().join(name), bytes).unwrap();
        let mut sops = Command::new("sops");
        sops.current_dir(self.folder.path())
            .env("SOPS_AGE_KEY_FILE", "key");
        run(sops.args(arguments).arg(name))
    }

    fn encrypt(&self, flags: &[&str], name: &str, bytes: &[u8]) -> String {
        let arguments = [&["encrypt", "--age", &self.recipient], flags].concat();
        String::from_utf8(self.sops(&arguments, name, bytes)).unwrap()
    }

    /// The file in the layout of `sops`, without comments.
    fn normalised(&self, name: &str, encrypted: &str) -> String {
        let plain = self.sops(&["decrypt"], name, encrypted.as_bytes());
        let plain = String::from_utf8_lossy(&plain).replace(" # beside", "");
        let lines = plain.split_inclusive('\n');
        lines
            .filter(|line| !line.trim().starts_with(['#', ';']))
            .collect()
    }

    fn refusal(&self, text: &str) -> String {
        decrypt("a.yaml", text.as_bytes(), &self.keys)
            .err()
            .unwrap()
            .to_string()
    }
}

#[test]
fn each_format_means_what_it_means_to_sops() {
    let person = Person::new(&[]);
    let only_some: &[&str] = &["--encrypted-regex", "^(password|z|Z|data)$"];
    for flags in [&[], only_some] {
        for (name, bytes) in FILES {
            let encrypted = person.encrypt(flags, name, bytes);
            let plain = decrypt(name, encrypted.as_bytes(), &person.keys)
                .unwrap()
                .unwrap();
            let again = person.encrypt(&[], name, &plain.bytes);
            assert_eq!(
                person.normalised(name, &again),
                person.normalised(name, &encrypted),
                "{name}"
            );
            match name {
                "a.bin" | "a.env" => assert_eq!(plain.bytes, bytes),
                _ => assert!(plain.secrets.contains(&"hunter22".to_owned()), "{name}"),
            }
            assert!(decrypt(name, bytes, &person.keys).unwrap().is_none());
        }
    }
}

#[test]
fn post_quantum_key_opens_a_file() {
    let person = Person::new(&["-pq"]);
    let encrypted = person.encrypt(&[], "a.yaml", b"a: b");
    let plain = decrypt("a.yaml", encrypted.as_bytes(), &person.keys);
    assert_eq!(plain.unwrap().unwrap().bytes, b"a: b\n");
}

#[test]
fn any_change_after_encryption_is_refused() {
    let person = Person::new(&[]);
    let text = person.encrypt(&[], "a.yaml", b"a: hunter22\nb: two\nc_unencrypted: three");
    let lines = Vec::from_iter(text.split_inclusive('\n'));
    for (changed, part) in [
        (text.replace("three", "four"), "MAC"),
        (lines[1..].concat(), "MAC"),
        (format!("d: added\n{text}"), "MAC"),
        ([lines[1], lines[0]].concat() + &lines[2..].concat(), "MAC"),
        (
            text.replacen("a:", "moved:", 1),
            "`moved` cannot be decrypted",
        ),
        (
            text.replacen("type:str", "type:int", 1),
            "`a` cannot be decrypted",
        ),
        (text.replacen("iv:", "iv:A", 1), "`a` is damaged"),
    ] {
        let said = person.refusal(&changed);
        assert!(said.starts_with("a.yaml ") && said.contains(part), "{said}");
        assert!(!said.contains("hunter22"), "{said}");
    }
    assert!(Person::new(&[]).refusal(&text).contains(&person.recipient));
    let keyless = decrypt("a.yaml", text.as_bytes(), &Keys::default());
    assert!(keyless.err().unwrap().is_keyless());
}

#[test]
fn mac_may_cover_only_what_is_encrypted() {
    let person = Person::new(&[]);
    let config = "creation_rules: [{mac_only_encrypted: true}]";
    fs::write(person.folder.path().join(".sops.yaml"), config).unwrap();
    let text = person.encrypt(&[], "a.yaml", b"a: one\nb_unencrypted: three");
    let plain = decrypt(
        "a.yaml",
        text.replace("three", "four").as_bytes(),
        &person.keys,
    );
    assert_eq!(
        plain.unwrap().unwrap().bytes,
        b"a: one\nb_unencrypted: four\n"
    );
    assert!(
        person
            .refusal(text.split_once('\n').unwrap().1)
            .contains("MAC")
    );
}

#[test]
fn joined_files_are_opened_each_by_itself_and_a_sops_secret_stays() {
    let person = Person::new(&[]);
    let [one, two] = [b"a: 1", b"b: 2"].map(|text| person.encrypt(&[], "a.yaml", text));
    let theirs = person.encrypt(
        &["--encrypted-regex", "spec"],
        "a.yaml",
        b"kind: SopsSecret\nspec: a",
    );
    let joined = format!("{one}---\nplain: [yes]\n---\n{two}---\n{theirs}");
    let plain = decrypt("a.yaml", joined.as_bytes(), &person.keys)
        .unwrap()
        .unwrap();
    let expected = format!("a: 1\n---\nplain: [yes]\n---\nb: 2\n---\n{theirs}");
    assert_eq!(String::from_utf8(plain.bytes).unwrap(), expected);
}

#[test]
fn placeholder_changes_only_with_its_value() {
    let person = Person::new(&[]);
    let before = person.encrypt(&[], "a.yaml", b"a: one\nb: two");
    let path = person.folder.path().join("a.yaml");
    fs::write(&path, &before).unwrap();
    let mut sops = Command::new("sops");
    sops.env("SOPS_AGE_KEY_FILE", person.folder.path().join("key"));
    run(sops.arg("set").arg(&path).args([r#"["b"]"#, r#""three""#]));
    let [before, after] = [before.into_bytes(), fs::read(path).unwrap()]
        .map(|bytes| disguise("a.yaml", &bytes).unwrap().unwrap().secrets);
    assert_eq!(before[0], after[0]);
    assert_ne!(before[1], after[1]);
}

#[test]
fn damaged_files_cause_no_panic_and_no_error_quotes_a_value() {
    let (person, mut random) = (Person::new(&[]), fastrand::Rng::with_seed(18));
    let pieces = [
        "\n",
        "---\n",
        ": ",
        "[",
        "{",
        "\"",
        "\"\"\"",
        "`",
        "=",
        "*a",
        "&a ",
        "é",
        "- ",
        "!!binary ",
        "sops:",
    ];
    let rounds = std::env::var("FUZZ_ROUNDS").map_or(150, |it| it.parse().unwrap());
    for (name, bytes) in FILES {
        let (encrypted, mut refused) = (person.encrypt(&[], name, bytes), 0);
        for _ in 0..rounds {
            let mut bytes = encrypted.clone().into_bytes();
            for _ in 0..random.usize(1..4) {
                let start = random.usize(..bytes.len());
                let end = bytes.len().min(start + random.usize(..8));
                bytes.splice(start..end, pieces[random.usize(..pieces.len())].bytes());
            }
            for error in [
                decrypt(name, &bytes, &person.keys).err(),
                disguise(name, &bytes).err(),
            ] {
                refused += usize::from(error.is_some());
                assert!(!error.is_some_and(|it| it.to_string().contains("hunter22")));
            }
        }
        assert!(refused > rounds / 2, "{name}");
    }
}
