//! Reads the proxy variables as Go programs such as kubectl and Helm do.
//!
//! Sources and clusters are reached with different HTTP clients, and each parses a proxy's address
//! for itself. Both ask here whether a proxy applies at all, so one `NO_PROXY` means the same to both.

use std::net::IpAddr;

use ipnet::IpNet;

/// The variable that names the proxy for a URL's scheme, in upper and lower case.
pub fn variables_for(scheme: &str) -> [&'static str; 2] {
    match scheme {
        "http" => ["HTTP_PROXY", "http_proxy"],
        _ => ["HTTPS_PROXY", "https_proxy"],
    }
}

/// The name and value of the first of these variables that is set and not empty.
pub fn first_set(
    names: impl IntoIterator<Item = &'static str>,
    variable: impl Fn(&str) -> Option<String>,
) -> Option<(&'static str, String)> {
    let mut set = names.into_iter().filter_map(|it| Some((it, variable(it)?)));
    set.find(|(_, value)| !value.is_empty())
}

/// Whether a server is reached with no proxy, as it is on loopback or `NO_PROXY` lists it.
pub fn is_direct(host: &str, port: u16, variable: impl Fn(&str) -> Option<String>) -> bool {
    let host = host.trim_matches(['[', ']']).to_ascii_lowercase();
    let (_, list) = first_set(["NO_PROXY", "no_proxy"], variable).unwrap_or_default();
    let list = list.to_ascii_lowercase();
    let mut entries = list.split(',').map(str::trim);
    match host.parse().map(|ip: IpAddr| ip.to_canonical()) {
        Ok(ip) => ip.is_loopback() || entries.any(|entry| covers_address(entry, ip, port)),
        Err(_) => host == "localhost" || entries.any(|entry| covers_name(entry, &host, port)),
    }
}

fn covers_address(entry: &str, ip: IpAddr, port: u16) -> bool {
    let is_same = |text: &str| text.trim_matches(['[', ']']).parse() == Ok(ip);
    // The last group of an IPv6 address looks like a port, so an entry that is one stays whole.
    let has_port = entry.parse::<IpAddr>().is_err();
    entry == "*"
        || entry.parse().is_ok_and(|net: IpNet| net.contains(&ip))
        || is_same(entry)
        || has_port && is_same(without_port(entry, port))
}

fn covers_name(entry: &str, host: &str, port: u16) -> bool {
    let domain = without_port(entry, port).trim_start_matches('*');
    // With a dot in front, it leaves out the domain itself.
    let ends_a_label =
        |front: &str| front.is_empty() || front.ends_with('.') || domain.starts_with('.');
    entry == "*" || !domain.is_empty() && host.strip_suffix(domain).is_some_and(ends_a_label)
}

/// An entry for another port keeps it, and so matches no host.
fn without_port(entry: &str, port: u16) -> &str {
    match entry.rsplit_once(':') {
        Some((host, listed)) if listed.parse() == Ok(port) => host,
        _ => entry,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loopback_and_what_is_listed_are_reached_directly() {
        for (list, host, port, expected) in [
            ("", "example.com", 443, false),
            ("", "example.com.", 443, false),
            ("", "LocalHost", 6443, true),
            ("", "127.0.0.2", 443, true),
            ("", "[::1]", 6443, true),
            ("", "[::ffff:127.0.0.1]", 6443, true),
            ("*", "192.0.2.7", 443, true),
            ("*", "example.com", 443, true),
            ("other.test,", "example.com", 443, false),
            ("other.test, Example.com,", "a.example.com", 443, true),
            ("example.com", "example.com", 443, true),
            ("example.com", "badexample.com", 443, false),
            (".example.com", "example.com", 443, false),
            ("*.example.com", "a.example.com", 443, true),
            ("example.com:443", "example.com", 443, true),
            ("example.com:443", "example.com", 6443, false),
            ("192.0.2.0/24", "192.0.2.7", 6443, true),
            ("192.0.2.0/24,1/99", "198.51.100.7", 443, false),
            ("192.0.2.7:6443", "192.0.2.7", 6443, true),
            ("2.7", "192.0.2.7", 443, false),
            ("2001:db8:0::443", "[2001:db8::443]", 443, true),
            ("2001:db8::1:443", "[2001:db8::1]", 443, false),
            ("[2001:db8::1]:6443", "[2001:db8::1]", 6443, true),
        ] {
            let variable = |name: &str| (name == "no_proxy").then(|| list.to_owned());
            assert_eq!(is_direct(host, port, variable), expected, "{list} {host}");
        }
    }
}
