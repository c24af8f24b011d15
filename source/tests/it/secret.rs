use secateur_source::{Class, Credentials};

use crate::fixtures::certificates::Certificates;
use crate::fixtures::{LOGIN, PASSWORD, assert_fails};

#[test]
fn a_secret_that_cannot_work_is_refused_by_its_keys_and_not_its_values() {
    let (ours, theirs) = (Certificates::new(), Certificates::new());
    let docker = format!(r#"{{"auths": "{PASSWORD}"}}"#);
    let cases: [(&[(&str, &str)], _); 7] = [
        (&[("token", PASSWORD)], "holds no credential"),
        (&[LOGIN[1]], "both username and password"),
        (&[LOGIN[0], LOGIN[1], ("bearerToken", PASSWORD)], "keep one"),
        (&[("ca.crt", PASSWORD)], "no PEM certificate"),
        (&[("tls.key", &ours.key)], "both tls.crt and tls.key"),
        (
            &[("tls.crt", &ours.certificate), ("tls.key", &theirs.key)],
            "its own unencrypted key",
        ),
        (
            &[(".dockerconfigjson", &docker)],
            "not a Docker configuration",
        ),
    ];
    for (data, words) in cases {
        let read = Credentials::from_secret(data.iter().copied());
        assert_fails(read.map(drop), Class::Invalid, words);
    }
}
