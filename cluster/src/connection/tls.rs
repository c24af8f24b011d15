//! Sets the order of TLS key exchanges for the process, before a connection is made.

use rustls::NamedGroup;
use rustls::crypto::CryptoProvider;

/// Makes rustls offer X25519 first. Left alone it offers P-384 first, which costs each side some
/// milliseconds more, and a run opens dozens of connections. kube takes no provider as an argument,
/// so this one is installed as the default of the whole process.
pub(super) fn prefer_x25519() {
    let mut provider = provider();
    (provider.kx_groups).sort_by_key(|group| group.name() != NamedGroup::X25519);
    // This fails only if a provider is installed already, as it is from the second call on.
    let _ = provider.install_default();
}

#[expect(deprecated, reason = "ring is the one provider of the whole binary")]
pub(super) fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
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
