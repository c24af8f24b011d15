//! Template functions for passwords, keys and certificates, such as `bcrypt` and `genCA`.
//!
//! Whatever is random in them is derived from the render's seed, so a second render gives the same
//! keys, and an upgrade does not replace them.

mod aes;
mod certificate;
mod der;
mod generate;
mod key;
mod passwords;
mod primes;

use secateur_gotemplate::Param::{Int, List, Named, String as Text, Uint32};
use secateur_gotemplate::{Function, Param};

use certificate::{Role, issue};

const CERTIFICATE: Param = Named(certificate::TYPE_NAME);

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("bcrypt", &[Text], |call| {
        Ok(passwords::bcrypt(call, call.bytes(0))?.into())
    }),
    Function::new("htpasswd", &[Text, Text], passwords::htpasswd),
    Function::new(
        "derivePassword",
        &[Uint32, Text, Text, Text, Text],
        passwords::derive,
    ),
    Function::new("encryptAES", &[Text, Text], aes::encrypt),
    Function::new("decryptAES", &[Text, Text], aes::decrypt),
    Function::new("genPrivateKey", &[Text], generate::private_key),
    Function::new("buildCustomCert", &[Text, Text], certificate::build_custom),
    Function::new("genCA", &[Text, Int], |call| issue(call, Role::Authority)),
    Function::new("genCAWithKey", &[Text, Int, Text], |call| {
        issue(call, Role::Authority)
    }),
    Function::new("genSelfSignedCert", &[Text, List, List, Int], |call| {
        issue(call, Role::SelfSigned)
    }),
    Function::new(
        "genSelfSignedCertWithKey",
        &[Text, List, List, Int, Text],
        |call| issue(call, Role::SelfSigned),
    ),
    Function::new(
        "genSignedCert",
        &[Text, List, List, Int, CERTIFICATE],
        |call| issue(call, Role::Signed),
    ),
    Function::new(
        "genSignedCertWithKey",
        &[Text, List, List, Int, CERTIFICATE, Text],
        |call| issue(call, Role::Signed),
    ),
];

/// How many steps of the render's budget a millisecond of computing costs. Making a key takes real
/// time, so it is charged first, and a loop that makes many hits the limit.
const STEPS_PER_MILLISECOND: usize = 25_000;
