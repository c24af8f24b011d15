//! Our certificates and ciphertexts beside Helm's.

use serde_json::{Value, json};
use x509_parser::certificate::X509Certificate;
use x509_parser::pem::{Pem, parse_x509_pem};

use crate::fixture::{chart_files, helm, render};

/// What the pipeline gives, in Helm or here.
fn evaluate(pipeline: &str, run: fn(&[(&str, &str)]) -> String) -> Value {
    let output = run(&[(
        "templates/a.yaml",
        &format!("#=> {{{{ {pipeline} | toJson }}}}"),
    )]);
    let answer = output.lines().find_map(|line| line.strip_prefix("#=> "));
    serde_json::from_str(answer.expect("the answer")).expect("JSON")
}

fn in_helm(files: &[(&str, &str)]) -> String {
    helm(&chart_files(files), &[]).expect("Helm renders it")
}

fn here(files: &[(&str, &str)]) -> String {
    render(files).expect("we render it")
}

fn block(pair: &Value) -> Pem {
    parse_x509_pem(pair["Cert"].as_str().expect("text").as_bytes())
        .expect("PEM")
        .1
}

/// All but the serial number, the moment of issue and the signature.
fn essence(certificate: &X509Certificate) -> String {
    let validity = certificate.validity();
    let hours = (validity.not_after.timestamp() - validity.not_before.timestamp()) / 3600;
    let names = (
        certificate.subject().as_raw(),
        certificate.issuer().as_raw(),
    );
    let algorithm = &certificate.signature_algorithm;
    format!(
        "{:?}",
        (
            hours,
            names,
            certificate.public_key().raw,
            algorithm,
            certificate.extensions()
        )
    )
}

#[test]
fn certificates_for_our_keys_are_helms_and_verify() {
    for key in [
        r#"(genCA "" 1).Key"#,
        r#"genPrivateKey "ecdsa""#,
        r#"genPrivateKey "ed25519""#,
    ] {
        let key = evaluate(key, here);
        let authority = format!(r#"(genCAWithKey "ca" 9 {key})"#);
        let pipeline = format!(
            r#"list {authority}
            (genSignedCertWithKey "*.é" (list "10.0.0.1" "::1") (list "*.a" "b") 36500 {authority} {key})
            (genSelfSignedCertWithKey "" nil (list "a") 1 {key})"#
        );
        let (ours, helms) = (evaluate(&pipeline, here), evaluate(&pipeline, in_helm));
        for index in 0..3 {
            assert_eq!(ours[index]["Key"], helms[index]["Key"]);
            let (ours, helms) = (block(&ours[index]), block(&helms[index]));
            let (ours, helms) = (ours.parse_x509().unwrap(), helms.parse_x509().unwrap());
            assert_eq!(essence(&ours), essence(&helms));
            ours.verify_signature(Some(helms.public_key())).unwrap();
        }
    }
}

#[test]
fn authority_made_by_helm_signs_here() {
    let authority = evaluate(r#"genCA "ca" 1"#, in_helm);
    let (cert, key) = (&authority["Cert"], &authority["Key"]);
    let pipeline =
        format!(r#"buildCustomCert (b64enc {cert}) (b64enc {key}) | genSignedCert "a" nil nil 1"#);
    let (leaf, authority) = (block(&evaluate(&pipeline, here)), block(&authority));
    let (leaf, authority) = (leaf.parse_x509().unwrap(), authority.parse_x509().unwrap());
    assert_eq!(leaf.issuer(), authority.subject());
    assert_ne!(leaf.public_key(), authority.public_key());
    leaf.verify_signature(Some(authority.public_key())).unwrap();
}

#[test]
fn helm_decrypts_what_we_encrypt() {
    let ciphertext = evaluate(r#"encryptAES "key" "more than one block of text""#, here);
    let text = evaluate(&format!(r#"decryptAES "key" {ciphertext}"#), in_helm);
    assert_eq!(text, json!("more than one block of text"));
}
