//! Checks that a push comes from a server that knows the webhook's secret, in whichever header that
//! server uses to show it.

use axum::http::HeaderMap;
use data_encoding::{BASE64, HEXLOWER_PERMISSIVE};
use ring::hmac;

/// Headers with the hex HMAC-SHA256 of the body, and what comes before it.
const SIGNATURES: [(&str, &str); 3] = [
    ("x-hub-signature-256", "sha256="),
    ("x-hub-signature", "sha256="),
    ("x-gitea-signature", ""),
];
/// GitLab sends the secret itself.
const TOKEN: &str = "x-gitlab-token";

/// Whether the sender knows the secret. Comparisons take constant time.
pub(super) fn is_genuine(secret: &[u8], headers: &HeaderMap, body: &[u8]) -> bool {
    let key = hmac::Key::new(hmac::HMAC_SHA256, secret);
    let mut signatures = SIGNATURES.iter().filter_map(|(header, prefix)| {
        let digits = headers
            .get(*header)?
            .as_bytes()
            .strip_prefix(prefix.as_bytes())?;
        HEXLOWER_PERMISSIVE.decode(digits).ok()
    });
    let is_secret =
        |token: &[u8]| hmac::verify(&key, token, hmac::sign(&key, secret).as_ref()).is_ok();
    signatures.any(|signature| hmac::verify(&key, body, &signature).is_ok())
        || headers
            .get(TOKEN)
            .is_some_and(|token| is_secret(token.as_bytes()))
        || password(headers).is_some_and(|password| is_secret(&password))
}

/// Azure DevOps signs nothing, and sends the secret as the password of a basic login.
fn password(headers: &HeaderMap) -> Option<Vec<u8>> {
    let (scheme, login) = headers
        .get("authorization")?
        .to_str()
        .ok()?
        .split_once(' ')?;
    let login = BASE64.decode(login.trim().as_bytes()).ok()?;
    let password = login.splitn(2, |byte| *byte == b':').nth(1)?;
    scheme
        .eq_ignore_ascii_case("basic")
        .then(|| password.to_vec())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_right_signature_or_token_passes() {
        // printf '{}' | openssl dgst -sha256 -hmac secret
        let right = "77325902caca812dc259733aacd046b73817372c777b8d95b402647474516e13";
        for (header, value, body, expected) in [
            (
                "x-hub-signature-256",
                &*format!("sha256={right}"),
                "{}",
                true,
            ),
            ("x-hub-signature", &format!("sha256={right}"), "{}", true),
            ("x-gitea-signature", right, "{}", true),
            ("x-gitlab-token", "secret", "{}", true),
            ("x-gitea-signature", right, "{ }", false),
            ("x-gitea-signature", &right[..32], "{}", false),
            ("x-hub-signature-256", "sha256=", "{}", false),
            ("x-gitlab-token", "secre", "{}", false),
            // any:secret, then secret:wrong, then secret alone.
            ("authorization", "Basic YW55OnNlY3JldA==", "{}", true),
            ("authorization", "Basic c2VjcmV0Ondyb25n", "{}", false),
            ("authorization", "Basic c2VjcmV0", "{}", false),
            ("authorization", "Bearer YW55OnNlY3JldA==", "{}", false),
            ("accept", "secret", "{}", false),
        ] {
            let headers = HeaderMap::from_iter([(header.parse().unwrap(), value.parse().unwrap())]);
            let passes = is_genuine(b"secret", &headers, body.as_bytes());
            assert_eq!(passes, expected, "{header}: {value} {body}");
        }
    }
}
