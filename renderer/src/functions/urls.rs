//! The template functions `urlParse` and `urlJoin`. They take URLs apart as Go's `net/url` does,
//! which is more forgiving than browsers and normalises nothing.

use std::net::Ipv6Addr;

use secateur_gotemplate::Param::{Map as Dict, String as Text};
use secateur_gotemplate::{Call, Failure, Function, Map, Str, Value};

use super::Outcome;

/// The signs that each part may hold unescaped, besides letters, digits and `-_.~`.
const IN_USER: &[u8] = b"$&+,;=";
const IN_HOST: &[u8] = b"!$&'()*+,;=:[]<>\"";
const IN_PATH: &[u8] = b"$&+,/:;=@";
const IN_FRAGMENT: &[u8] = b"$&+,/:;=?@!()*";

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("urlParse", &[Text], |call| {
        call.budget().step(call.bytes(0).len() / 4)?;
        parse(call.bytes(0)).map(Value::from).map_err(|error| {
            Failure::new(format!("unable to parse url {:?}: {error}", call.text(0)))
        })
    }),
    Function::new("urlJoin", &[Dict], join),
];

#[derive(Debug, thiserror::Error)]
enum UrlError {
    #[error("invalid control character in URL")]
    Control,
    #[error("missing protocol scheme")]
    Scheme,
    #[error("first path segment in URL cannot contain colon")]
    Colon,
    #[error("invalid URL escape")]
    Escape,
    #[error("invalid userinfo")]
    User,
    #[error("invalid host")]
    Host,
    #[error("invalid port after host")]
    Port,
}

fn cut(text: &[u8], mark: u8) -> (&[u8], Option<&[u8]>) {
    memchr::memchr(mark, text).map_or((text, None), |at| (&text[..at], Some(&text[at + 1..])))
}

fn is_plain(byte: u8, signs: &[u8]) -> bool {
    byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) || signs.contains(&byte)
}

fn escape(text: &[u8], signs: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    for &byte in text {
        if is_plain(byte, signs) {
            out.push(byte)
        } else {
            out.extend(format!("%{byte:02X}").bytes())
        }
    }
    out
}

fn unescape(text: &[u8]) -> Result<Vec<u8>, UrlError> {
    let mut parts = text.split(|&byte| byte == b'%');
    let mut out = parts.next().unwrap_or_default().to_vec();
    for part in parts {
        let (code, rest) = part.split_at_checked(2).ok_or(UrlError::Escape)?;
        out.extend(
            data_encoding::HEXLOWER_PERMISSIVE
                .decode(code)
                .map_err(|_| UrlError::Escape)?,
        );
        out.extend_from_slice(rest);
    }
    Ok(out)
}

fn parse(url: &[u8]) -> Result<Map, UrlError> {
    let (url, fragment) = cut(url, b'#');
    if url.iter().any(u8::is_ascii_control) {
        return Err(UrlError::Control);
    }
    let (scheme, rest) = split_scheme(url)?;
    let (rest, query) = cut(rest, b'?');
    let (authority, path, opaque): (&[u8], &[u8], &[u8]) = match rest {
        [b'/', b'/', after @ ..] if !(scheme.is_empty() && after.starts_with(b"/")) => {
            let (authority, path) = after.split_at(cut(after, b'/').0.len());
            (authority, path, b"")
        }
        _ if !scheme.is_empty() && !rest.starts_with(b"/") => (b"", b"", rest),
        _ if cut(rest, b'/').0.contains(&b':') => return Err(UrlError::Colon),
        _ => (b"", rest, b""),
    };
    let at = memchr::memrchr(b'@', authority);
    let scheme = scheme.to_ascii_lowercase();
    let host = host(&authority[at.map_or(0, |at| at + 1)..], &scheme)?;
    Ok(Map::from_iter([
        ("scheme", scheme.into()),
        ("userinfo", user(&authority[..at.unwrap_or(0)])?.into()),
        ("hostname", hostname(&host).into()),
        ("host", host.into()),
        ("path", unescape(path)?.into()),
        ("opaque", opaque.into()),
        ("query", query.unwrap_or_default().into()),
        ("fragment", unescape(fragment.unwrap_or_default())?.into()),
    ]))
}

fn split_scheme(url: &[u8]) -> Result<(&[u8], &[u8]), UrlError> {
    let is_scheme = |text: &[u8]| {
        text[0].is_ascii_alphabetic()
            && text
                .iter()
                .all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte))
    };
    match cut(url, b':') {
        ([], Some(_)) => Err(UrlError::Scheme),
        (scheme, Some(rest)) if is_scheme(scheme) => Ok((scheme, rest)),
        _ => Ok((b"", url)),
    }
}

/// Checks the `name:password` part of a URL, and escapes it again as Go would print it.
fn user(text: &[u8]) -> Result<Vec<u8>, UrlError> {
    if !text.iter().all(|&byte| is_plain(byte, b":!$&'()*+,;=%@")) {
        return Err(UrlError::User);
    }
    let parts = text
        .splitn(2, |&byte| byte == b':')
        .map(|part| Ok(escape(&unescape(part)?, IN_USER)));
    Ok(parts.collect::<Result<Vec<_>, _>>()?.join(&b':'))
}

fn host(text: &[u8], scheme: &[u8]) -> Result<Vec<u8>, UrlError> {
    let host = unescape(text)?;
    let port = if let Some(bracketed) = host.strip_prefix(b"[") {
        let (address, after) = cut(bracketed, b']');
        String::from_utf8_lossy(cut(address, b'%').0)
            .parse::<Ipv6Addr>()
            .map_err(|_| UrlError::Host)?;
        after.ok_or(UrlError::Host)?
    } else {
        // Only what is not ASCII, and the percent sign, may be escaped.
        let escapes_ascii = |code: &[u8]| matches!(code, [b'%', b'0'..=b'7', _]) && code != b"%25";
        if text.contains(&b'[') || text.windows(3).any(escapes_ascii) {
            return Err(UrlError::Host);
        }
        // The URLs of databases may list several hosts, each with its port.
        let colon = if matches!(scheme, b"http" | b"https") {
            memchr::memchr(b':', text)
        } else {
            memchr::memrchr(b':', text)
        };
        &text[colon.unwrap_or(text.len())..]
    };
    if !port
        .split_first()
        .is_none_or(|(colon, digits)| *colon == b':' && digits.iter().all(u8::is_ascii_digit))
    {
        return Err(UrlError::Port);
    }
    let is_valid = text
        .iter()
        .all(|&byte| !byte.is_ascii() || byte == b'%' || is_plain(byte, IN_HOST));
    if is_valid {
        Ok(host)
    } else {
        Err(UrlError::Host)
    }
}

fn hostname(host: &[u8]) -> &[u8] {
    let colon = memchr::memrchr(b':', host)
        .filter(|colon| host[colon + 1..].iter().all(u8::is_ascii_digit));
    match &host[..colon.unwrap_or(host.len())] {
        [b'[', address @ .., b']'] => address,
        name => name,
    }
}

fn join(call: &Call) -> Outcome {
    let part = |name: &str| match call.map(0).get(name) {
        None => Ok(Str::default()),
        Some(Value::String(text)) => call.budget().step(text.len()).map(|()| text),
        Some(other) => Err(Failure::new(format!(
            "the {name} must be a string, not {}",
            other.kind()
        ))),
    };
    let (scheme, host, opaque) = (part("scheme")?, part("host")?, part("opaque")?);
    let user = user(&part("userinfo")?).map_err(Failure::new)?;
    let path = match &*part("path")? {
        b"*" => b"*".to_vec(),
        path => escape(path, IN_PATH),
    };
    let mut out = Vec::new();
    let mut add = |before: &[u8], text: &[u8], after: &[u8]| {
        if !text.is_empty() {
            out.extend([before, text, after].concat());
        }
    };
    add(b"", &scheme, b":");
    add(b"", &opaque, b"");
    if opaque.is_empty() {
        let has_authority =
            !host.is_empty() || !user.is_empty() || !scheme.is_empty() && !path.is_empty();
        add(b"", if has_authority { b"//" } else { b"" }, b"");
        add(b"", &user, b"@");
        add(b"", &escape(&host, IN_HOST), b"");
        let before_path: &[u8] = match cut(&path, b'/').0 {
            [_, ..] if !host.is_empty() => b"/",
            // A first segment with a colon would be read as a scheme.
            first if !has_authority && first.contains(&b':') => b"./",
            _ => b"",
        };
        add(before_path, &path, b"");
    }
    add(b"?", &part("query")?, b"");
    add(b"#", &escape(&part("fragment")?, IN_FRAGMENT), b"");
    Ok(out.into())
}
