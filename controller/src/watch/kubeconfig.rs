//! Opens the kubeconfig that an Engine names for a remote cluster.
//!
//! A tenant wrote it, and a kubeconfig can run programs and read files, such as the controller's
//! own token. So every field that does either is refused.

use data_encoding::BASE64;
use kube::config::Kubeconfig;
use secateur_applier::Cluster;
use secateur_crds::KubeConfigSecret;
use serde_json::Value;

/// Makes a client from the Secret that an Engine's `kubeConfig` names, without sending a request.
///
/// The error completes the sentence "the kubeconfig ...".
pub fn open_remote(secret: &Value, reference: &KubeConfigSecret) -> Result<Cluster, String> {
    open(&text_in(secret, reference)?)
}

pub(crate) fn text_in(secret: &Value, reference: &KubeConfigSecret) -> Result<String, String> {
    let keys = (reference.key.as_deref()).map_or(vec!["value", "value.yaml"], |key| vec![key]);
    let encoded = keys.iter().find_map(|key| secret["data"][key].as_str());
    let bytes = encoded.and_then(|text| BASE64.decode(text.as_bytes()).ok());
    let bytes = bytes.ok_or_else(|| format!("is missing; put it under the key `{}`", keys[0]))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Makes a client, without sending a request. Call it inside a tokio runtime.
///
/// The error completes the sentence "the kubeconfig ...", and quotes none of it, since it holds
/// credentials.
pub(crate) fn open(text: &str) -> Result<Cluster, String> {
    let kubeconfig = Kubeconfig::from_yaml(text).or(Err("is not valid YAML for a kubeconfig"))?;
    if let Some(field) = forbidden_field(&kubeconfig) {
        return Err(format!(
            "sets `{field}`, which would run a program or read a file of the controller; \
             put a token or certificate into the kubeconfig itself"
        ));
    }
    let config = secateur_cluster::current_config(&kubeconfig).or(Err(
        "needs a current-context whose cluster has a valid server, certificate and proxy",
    ))?;
    Ok(Cluster::from_config(config).or(Err("has a credential or proxy that cannot be used"))?)
}

fn forbidden_field(kubeconfig: &Kubeconfig) -> Option<&'static str> {
    let users = kubeconfig.auth_infos.iter().flat_map(|it| &it.auth_info);
    let of_users = users.flat_map(|user| {
        [
            ("exec", user.exec.is_some()),
            ("auth-provider", user.auth_provider.is_some()),
            ("tokenFile", user.token_file.is_some()),
            ("client-certificate", user.client_certificate.is_some()),
            ("client-key", user.client_key.is_some()),
        ]
    });
    let clusters = kubeconfig.clusters.iter().flat_map(|it| &it.cluster);
    let of_clusters =
        clusters.map(|it| ("certificate-authority", it.certificate_authority.is_some()));
    let mut fields = of_users.chain(of_clusters);
    fields.find_map(|(field, is_set)| is_set.then_some(field))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kubeconfig(user: &str, cluster: &str) -> String {
        format!(
            "users: [{{name: u, user: {{{user}}}}}]\nclusters: [{{name: c, cluster: {{{cluster}}}}}]"
        )
    }

    #[test]
    fn programs_and_files_are_refused() {
        for (user, cluster, expected) in [
            ("token: t", "certificate-authority-data: eA==", None),
            ("exec: {command: plugin}", "", Some("exec")),
            ("auth-provider: {name: gcp}", "", Some("auth-provider")),
            ("tokenFile: token", "", Some("tokenFile")),
            (
                "client-certificate: tls.crt",
                "",
                Some("client-certificate"),
            ),
            ("client-key: tls.key", "", Some("client-key")),
            (
                "",
                "certificate-authority: ca.crt",
                Some("certificate-authority"),
            ),
        ] {
            let parsed = Kubeconfig::from_yaml(&kubeconfig(user, cluster)).unwrap();
            assert_eq!(forbidden_field(&parsed), expected, "{user}{cluster}");
        }
    }

    #[test]
    fn errors_quote_nothing() {
        for text in ["users: hunter2", "hunter2: [", "current-context: hunter2"] {
            let problem = open(text).err().unwrap();
            assert!(!problem.contains("hunter2"), "{problem}");
        }
    }
}
