//! Logins in `~/.netrc`, which git over HTTP uses when no credential helper has one.

use super::User;
use crate::Error;
use crate::login::Login;

impl User<'_> {
    pub(super) fn netrc_login(self, host: &str) -> Result<Option<Login>, Error> {
        Ok(find(&self.read_in_home(".netrc")?, host))
    }
}

/// A `default` entry is ignored: a repository's submodules could send it anywhere.
fn find(text: &str, host: &str) -> Option<Login> {
    let lines = text.lines().filter(|l| !l.trim_start().starts_with('#'));
    let mut words = lines.flat_map(str::split_whitespace);
    let (mut wanted, mut username, mut password) = (false, None, None);
    while let Some(word) = words.next() {
        if wanted && matches!(word, "machine" | "default") {
            break;
        }
        match word {
            "machine" => wanted = words.next()?.eq_ignore_ascii_case(host),
            "login" => username = words.next().filter(|_| wanted),
            "password" => password = words.next().filter(|_| wanted),
            _ => {}
        }
    }
    Some(Login {
        username: username.unwrap_or_default().to_owned(),
        password: password?.to_owned(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_named_machine_is_used() {
        let text = "machine a login me password machine\n# machine c\nmachine b\n password two\n\
                    default login all password three";
        let password = |host| find(text, host).map(|login| login.password);
        assert_eq!(password("a").as_deref(), Some("machine"));
        assert_eq!(password("b").as_deref(), Some("two"));
        assert_eq!(password("c"), None);
    }
}
