//! Describes a request that did not succeed, and works out what the server's answer means.
//!
//! The client asks a [`Failure`] whether to retry. The applier asks it whether an object is gone, a
//! field is immutable or a webhook is down. Kubernetes tells several of these apart only in the
//! wording of its message, so the phrases that we match are collected here.

use std::fmt;

use serde::Deserialize;

use crate::Class;
use secateur_secrets::Redactor;

/// A failed request. Its text says what was attempted and why that failed, with known Secret values
/// removed.
#[derive(Clone, Debug)]
pub struct Failure {
    /// What the request was for, such as `delete ConfigMap web/settings`.
    pub(crate) attempt: String,
    pub(crate) cause: Cause,
}

/// Why a request failed. `Deadline` holds the seconds waited, and `LeaseLost` means that the fence
/// was closed, so the write was not sent.
#[derive(Clone, Debug)]
pub(crate) enum Cause {
    Refused(Box<Refusal>),
    Connection { url: String, problem: String },
    Credentials(String),
    Deadline(u64),
    Unreadable(String),
    LeaseLost,
}

/// An answer with an HTTP status other than success.
#[derive(Clone, Debug)]
pub(crate) struct Refusal {
    code: u16,
    reason: String,
    /// The server's message, with Secret values removed.
    message: String,
    names_object: bool,
    /// Each field that was refused.
    fields: Vec<String>,
    sort: Sort,
}

/// Refusals that only their text tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Sort {
    Immutable,
    WebhookDown,
    /// The objects of a custom kind cannot be read, since the webhook that converts them fails.
    ConversionDown,
    /// A webhook or an admission policy said no.
    Denied,
    /// The object's `managedFields` name a version that its CRD does not have any more, or the
    /// stored object no longer fits a schema.
    StaleFieldsVersion,
    /// A list in the manifest has two items with one key, or one with none. An apply cannot express
    /// that, though the server can store it.
    ListKeys,
    /// A manifest that does not fit the schema, which the server reports as its own fault.
    Untyped,
    /// RBAC does not allow the request.
    NoAccess,
    /// A webhook with side effects stands in the way of dry runs, though not of writes.
    NoDryRun,
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    reason: String,
    message: String,
    details: Details,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Details {
    name: String,
    causes: Vec<FieldCause>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct FieldCause {
    field: String,
    message: String,
}

impl FieldCause {
    fn is_immutable(&self) -> bool {
        const PHRASES: [&str; 7] = [
            "is immutable",
            "are immutable",
            "cannot change roleRef",
            "may not change once set",
            "may not be changed in an update",
            "pod updates may not change fields",
            "cannot be modified",
        ];
        // The refused value comes first and could hold any of the phrases.
        let text = if self.message.starts_with("Invalid value: ") {
            self.message.rsplit(": ").next().unwrap_or_default()
        } else {
            &self.message
        };
        PHRASES.iter().any(|phrase| text.contains(phrase))
            || (text.starts_with("Forbidden: updates to") && text.contains("forbidden"))
    }
}

impl Refusal {
    /// Reads the `Status` in an error's body. Set `about_secret` if the request sent a Secret: the
    /// server can quote its values in forms that the redactor does not know, so the message is then
    /// withheld.
    pub(crate) fn parse(code: u16, body: &[u8], redactor: &Redactor, about_secret: bool) -> Self {
        let status = serde_json::from_slice(body).unwrap_or_else(|_| Status {
            message: String::from_utf8_lossy(body).trim().to_owned(),
            ..Status::default()
        });
        const UNCONVERTIBLE: [&str; 5] = [
            "failed to create typed live object",
            "field not declared in schema",
            "request to convert CR to an invalid group/version",
            "failed to prune fields",
            "failed to convert",
        ];
        const BAD_KEYS: [&str; 3] = [
            "duplicate entries for key",
            "omits key field",
            "omits all key fields",
        ];
        let causes = &status.details.causes;
        let says = |phrase| status.message.contains(phrase);
        let sort = match code {
            422 if !causes.is_empty() && causes.iter().all(FieldCause::is_immutable) => {
                Sort::Immutable
            }
            500.. if says("failed calling webhook") => Sort::WebhookDown,
            429 | 500.. if says("conversion webhook for") => Sort::ConversionDown,
            400..500 if says("denied the request") || says("denied request") => Sort::Denied,
            400 | 500 if BAD_KEYS.iter().any(|phrase| says(phrase)) => Sort::ListKeys,
            500 if says("failed to create typed patch object") => Sort::Untyped,
            400 | 500 if UNCONVERTIBLE.iter().any(|phrase| says(phrase)) => {
                Sort::StaleFieldsVersion
            }
            403 if says(" cannot ") && says(" resource ") => Sort::NoAccess,
            400 if says("does not support dry run") => Sort::NoDryRun,
            _ => Sort::Other,
        };
        let mut fields: Vec<_> = causes.iter().map(|cause| cause.field.clone()).collect();
        fields.retain(|field| !field.is_empty());
        fields.dedup();
        // A denial by RBAC and a failure to call a webhook do not quote the manifest, so they are
        // shown even for a Secret.
        let message = if !about_secret || matches!(sort, Sort::NoAccess | Sort::WebhookDown) {
            shorten(redactor.text(&status.message))
        } else if fields.is_empty() {
            format!("{} {WITHHELD}", status.reason)
        } else {
            format!("{} is invalid {WITHHELD}", fields.join(", "))
        };
        Self {
            code,
            message,
            reason: status.reason,
            names_object: !status.details.name.is_empty(),
            fields,
            sort,
        }
    }
}

pub(crate) const WITHHELD: &str =
    "(the server's words are withheld, since they may quote the Secret)";

/// Cuts the middle out of a long message. The server can quote a whole pod template, and what is
/// wrong with it comes at the end.
pub(crate) fn shorten(text: String) -> String {
    const HALF: usize = 600;
    if text.len() <= 2 * HALF {
        return text;
    }
    let head = &text[..text.floor_char_boundary(HALF)];
    let tail = &text[text.ceil_char_boundary(text.len() - HALF)..];
    format!("{head} [...] {tail}")
}

/// The innermost error. Those around it say only which layer it passed through.
pub(crate) fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}

impl Failure {
    fn refusal(&self) -> Option<&Refusal> {
        match &self.cause {
            Cause::Refused(refusal) => Some(refusal),
            _ => None,
        }
    }

    /// The HTTP status code, if the server answered with a refusal.
    pub fn code(&self) -> Option<u16> {
        self.refusal().map(|refusal| refusal.code)
    }

    fn is(&self, sort: Sort) -> bool {
        self.refusal().is_some_and(|refusal| refusal.sort == sort)
    }

    /// Whether the server says that the object does not exist. A 404 that names no object only
    /// means that the path is not served, which proves nothing about the object.
    pub fn is_gone(&self) -> bool {
        self.refusal()
            .is_some_and(|r| r.code == 404 && r.names_object)
    }

    /// Whether it is a 404 for the path itself, as when the kind or version is not served.
    pub fn is_unknown_path(&self) -> bool {
        self.code() == Some(404) && !self.is_gone()
    }

    /// Whether it is a 409: the object has changed since it was read, or exists already.
    pub fn is_conflict(&self) -> bool {
        self.code() == Some(409)
    }

    pub fn is_forbidden(&self) -> bool {
        self.code() == Some(403)
    }

    /// Whether the server could not call an admission webhook. A webhook's denial does not count.
    pub fn is_webhook_down(&self) -> bool {
        self.is(Sort::WebhookDown)
    }

    /// Whether an apply failed because the object's `managedFields` name an API version that the
    /// server cannot convert to any more.
    pub fn is_stale_fields_version(&self) -> bool {
        self.is(Sort::StaleFieldsVersion)
    }

    /// Whether the objects of a custom kind cannot be read because their conversion webhook fails.
    pub fn is_conversion_down(&self) -> bool {
        self.is(Sort::ConversionDown)
    }

    /// Whether a webhook or an admission policy refused the object.
    pub fn is_denial(&self) -> bool {
        self.is(Sort::Denied)
    }

    /// Whether this user may not make such a request at all, whatever the object holds.
    pub fn is_lack_of_access(&self) -> bool {
        self.is(Sort::NoAccess)
    }

    /// Whether a Service asked for an address or a port that another one has.
    pub fn is_about_an_allocation(&self) -> bool {
        self.refusal()
            .is_some_and(|it| it.code == 422 && it.message.contains("already allocated"))
    }

    /// Whether an apply failed because a list in the manifest has two items with one key, or one
    /// with none.
    pub fn is_about_list_keys(&self) -> bool {
        self.is(Sort::ListKeys)
    }

    /// Whether the server may have refused only the result of merging the manifest into the live
    /// object, so that another result could be accepted.
    pub fn may_be_about_the_merge(&self) -> bool {
        self.refusal().is_some_and(|it| match it.sort {
            Sort::Denied | Sort::ListKeys | Sort::StaleFieldsVersion => true,
            Sort::Other => it.code == 422,
            _ => false,
        })
    }

    /// Whether the refusal of a dry run means that the write would be refused too. Others say that
    /// something is missing, busy or down at the moment.
    pub fn foretells_a_refusal(&self) -> bool {
        self.refusal().is_some_and(|it| match it.sort {
            Sort::WebhookDown | Sort::ConversionDown | Sort::NoDryRun => false,
            Sort::Other => matches!(it.code, 400 | 403 | 413 | 422),
            _ => true,
        })
    }

    /// Whether the server names `resourceVersion` as what it refused, or failed without saying why.
    ///
    /// Other refusals do not count, so that a manifest which an apply finds invalid never gets in
    /// by a more lenient request.
    pub fn may_be_about_a_version(&self) -> bool {
        self.refusal().is_some_and(|it| match it.code {
            400 | 422 => it.message.to_lowercase().contains("resourceversion"),
            code => code == 500 && it.sort == Sort::Other,
        })
    }

    /// The fields that were refused.
    pub fn fields(&self) -> &[String] {
        self.refusal().map_or(&[], |refusal| &refusal.fields)
    }

    /// The refused fields, if their being immutable is all that is wrong. Only such a failure may
    /// lead to deleting and recreating the object, since that would cure no other (rule 13 in
    /// docs/safety-rules.md).
    pub fn immutable_fields(&self) -> Option<String> {
        self.is(Sort::Immutable).then(|| self.fields().join(", "))
    }

    /// Whether the same request may succeed a moment later. The refusals that `Sort` names are
    /// excluded, even if their code is 500: the caller has to deal with those.
    pub(crate) fn is_transient(&self) -> bool {
        match &self.cause {
            Cause::Refused(refusal) => {
                matches!(refusal.code, 429 | 500 | 502..=504) && refusal.sort == Sort::Other
            }
            Cause::Connection { .. } | Cause::Deadline(_) => true,
            Cause::Credentials(_) | Cause::Unreadable(_) | Cause::LeaseLost => false,
        }
    }

    /// The class that metrics count this failure under.
    pub fn class(&self) -> Class {
        match &self.cause {
            Cause::Refused(_) if self.is(Sort::Untyped) || self.is_about_list_keys() => {
                Class::Invalid
            }
            Cause::Refused(refusal) => Class::of_status(refusal.code, &refusal.reason),
            Cause::Deadline(_) => Class::Timeout,
            Cause::Credentials(_) => Class::Forbidden,
            Cause::LeaseLost => Class::Conflict,
            Cause::Connection { .. } | Cause::Unreadable(_) => Class::Internal,
        }
    }
}

impl std::error::Error for Failure {}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let attempt = &self.attempt;
        match &self.cause {
            Cause::Refused(refusal) => {
                write!(
                    f,
                    "cannot {attempt}: {} ({})",
                    refusal.message, refusal.code
                )?;
                match refusal.code {
                    401 => f.write_str("; log in again, or check the kubeconfig's credentials"),
                    403 if refusal.message.contains(" cannot ") => {
                        f.write_str("; grant that verb in a role bound to this user")
                    }
                    _ => Ok(()),
                }
            }
            Cause::Connection { url, problem } => write!(
                f,
                "cannot reach the cluster at {url} to {attempt}: {problem}; check that it is up, \
                 and that the kubeconfig and context are the right ones"
            ),
            Cause::Credentials(problem) => write!(f, "cannot log in to {attempt}: {problem}"),
            Cause::Deadline(seconds) => {
                write!(
                    f,
                    "cannot {attempt}: the cluster gave no answer in {seconds} s"
                )
            }
            Cause::Unreadable(problem) => {
                write!(
                    f,
                    "cannot {attempt}: the answer is not a Kubernetes API's ({problem})"
                )
            }
            Cause::LeaseLost => f.write_str(
                "this run lost its Lease, so it stopped writing; run again to go on from here",
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn failure(code: u16, causes: &[&str], about_secret: bool) -> Failure {
        let cause = |message| json!({"field": "spec.x", "message": message});
        let details = json!({"causes": causes.iter().map(cause).collect::<Vec<_>>()});
        let body = json!({"message": causes.join(", "), "details": details}).to_string();
        let refusal = Refusal::parse(code, body.as_bytes(), &Redactor::default(), about_secret);
        Failure {
            attempt: "apply it".to_owned(),
            cause: Cause::Refused(Box::new(refusal)),
        }
    }

    #[test]
    fn rule_13_only_a_refusal_for_nothing_but_immutable_fields_counts() {
        const FROZEN: &str = r#"Invalid value: {"a":"b"}: field is immutable"#;
        for (code, causes, expected) in [
            (422, &[FROZEN][..], true),
            (
                422,
                &["Forbidden: updates to parameters are forbidden."],
                true,
            ),
            (422, &[FROZEN, "Required value"], false),
            (
                422,
                &[r#"Invalid value: "is immutable": must be a number"#],
                false,
            ),
            (422, &[], false),
            (409, &[FROZEN], false),
        ] {
            let found = failure(code, causes, false).immutable_fields().is_some();
            assert_eq!(found, expected, "{code} {causes:?}");
        }
    }

    #[test]
    fn rule_16_the_servers_words_about_a_secret_are_withheld() {
        let text = failure(422, &["Invalid value: []byte{0x68, 0x75}"], true).to_string();
        assert!(
            text.contains("spec.x is invalid") && !text.contains("0x68"),
            "{text}"
        );
    }
}
