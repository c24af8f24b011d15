use rustls::NamedGroup;
use rustls::crypto::CryptoProvider;

/// rustls offers P-384 first. That costs each side milliseconds more than X25519 does, and a run
/// opens dozens of connections. kube takes no provider but the process's default.
pub(super) fn prefer_x25519() {
    #[expect(deprecated, reason = "ring is the one provider of the whole binary")]
    let mut provider: CryptoProvider = rustls::crypto::ring::default_provider();
    (provider.kx_groups).sort_by_key(|group| group.name() != NamedGroup::X25519);
    // There may be one already.
    let _ = provider.install_default();
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A server in FIPS mode takes only the NIST curves.
    #[test]
    fn x25519_comes_first_and_the_nist_curves_stay() {
        prefer_x25519();
        let groups = &CryptoProvider::get_default().expect("installed").kx_groups;
        let names: Vec<_> = groups.iter().map(|group| group.name()).collect();
        assert_eq!(names[0], NamedGroup::X25519);
        assert!(names.contains(&NamedGroup::secp256r1));
    }
}
