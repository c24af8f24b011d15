//! Client certificates, from a kubeconfig and from a plugin.

use data_encoding::{BASE64, HEXLOWER};
use rcgen::{CertificateParams, DnType, KeyPair, PublicKeyData, SigningKey};
use secateur_sandbox::{Controllers, Options};
use serde_json::{Value, json};

use super::{credential, prints, with_plugin};
use crate::support::{Api, assert_says};

/// A self-signed certificate and its key, in PEM.
fn version_3(name: &str) -> (String, String) {
    let (key, mut params) = (KeyPair::generate().unwrap(), CertificateParams::default());
    params.distinguished_name.push(DnType::CommonName, name);
    (params.self_signed(&key).unwrap().pem(), key.serialize_pem())
}

/// rcgen writes only version 3, so this one is put together from the fields of RFC 5280.
fn version_1(name: &str) -> (String, String) {
    let der = |tag: u8, parts: &[&[u8]]| {
        let content = parts.concat();
        let length = match u16::try_from(content.len()).unwrap().to_be_bytes() {
            [0, low @ ..128] => vec![low],
            [0, low] => vec![0x81, low],
            [high, low] => vec![0x82, high, low],
        };
        [vec![tag], length, content].concat()
    };
    let sequence = |parts: &[&[u8]]| der(0x30, parts);
    let oid = |hex: &str| der(0x06, &[&HEXLOWER.decode(hex.as_bytes()).unwrap()]);
    let ecdsa_with_sha256 = sequence(&[&oid("2a8648ce3d040302")]);
    let common_name = sequence(&[&oid("550403"), &der(0x0c, &[name.as_bytes()])]);
    let name = sequence(&[&der(0x31, &[&common_name])]);
    let validity = sequence(&[
        &der(0x17, &[b"200101000000Z"]),
        &der(0x18, &[b"99991231235959Z"]),
    ]);
    let (key, serial) = (KeyPair::generate().unwrap(), der(0x02, &[&[1]]));
    let public = key.subject_public_key_info();
    let signed = sequence(&[
        &serial,
        &ecdsa_with_sha256,
        &name,
        &validity,
        &name,
        &public,
    ]);
    let signature = der(0x03, &[&[0], &key.sign(&signed).unwrap()]);
    let text = BASE64.encode(&sequence(&[&signed, &ecdsa_with_sha256, &signature]));
    let pem = format!("-----BEGIN CERTIFICATE-----\n{text}\n-----END CERTIFICATE-----\n");
    (pem, key.serialize_pem())
}

/// The users have no rights, so each refusal says whom the server saw.
#[test]
fn certificate_of_any_version_is_presented_and_a_plugins_is_renewed() {
    let project = with_plugin("certificates");
    let (ada, old) = (version_3("ada"), version_1("old"));
    project.write("ca.pem", format!("{}{}", ada.0, old.0));
    let api = Api::start(Options {
        controllers: Controllers::None,
        api_server_flags: vec![format!(
            "--client-ca-file={}",
            project.path("ca.pem").display()
        )],
        ..Options::default()
    });
    let plugin =
        serde_json::from_str::<Value>(&project.read("kubeconfig")).unwrap()["users"][0]["user"]
            .take();
    let refusal = |user: &Value| {
        let mut config: Value =
            serde_yaml::from_slice(&std::fs::read(api.kubeconfig()).unwrap()).unwrap();
        config["users"][0]["user"] = user.clone();
        project.write("kubeconfig", config.to_string());
        project.fails("plan engine.yaml")
    };

    project.write("old.crt", &old.0);
    let with_key = |key: &str| json!({"client-certificate": "old.crt", "client-key-data": BASE64.encode(key.as_bytes())});
    assert_says(&refusal(&with_key(&old.1)), &["User \"old\""]);
    assert_says(
        &refusal(&with_key(&ada.1)),
        &["`client-key`", "another certificate"],
    );

    let gives = |(certificate, key): &(String, String), expires: Option<&str>| {
        let status = json!({"clientCertificateData": certificate, "clientKeyData": key, "expirationTimestamp": expires});
        prints(&credential(status), 0)
    };
    project.write("plugin", gives(&ada, None));
    assert_says(&refusal(&plugin), &["User \"ada\""]);
    let (first, later) = (gives(&ada, Some("2020-01-01T00:00:00Z")), gives(&old, None));
    project.write(
        "plugin",
        format!("if [ ! -e ran ]; then\n: >ran\n{first}fi\n{later}"),
    );
    assert_says(&refusal(&plugin), &["User \"old\""]);
}
