//! What a caller can choose about a sandbox.

type Progress = Box<dyn Fn(&str) + Send + Sync>;

/// The default takes whichever Kubernetes is found, with the controllers that deletes need.
#[derive(Default)]
pub struct Options {
    /// Such as `1.33` or `v1.34.3`. Programs of another version are then passed over.
    pub kubernetes_version: Option<String>,
    /// Fewer start sooner.
    pub controllers: Controllers,
    /// Passed to kube-apiserver after the sandbox's own.
    pub api_server_flags: Vec<String>,
    /// Passed to kube-controller-manager after the sandbox's own.
    pub controller_flags: Vec<String>,
    /// Receives a line for the user before each slow step, such as an install.
    pub progress: Option<Progress>,
}

/// Which of kube-controller-manager's controllers run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Controllers {
    /// The namespace, garbage-collector and volume-protection controllers.
    #[default]
    Deletion,
    /// Those and the ones named, such as `horizontal-pod-autoscaler-controller`.
    DeletionAnd(Vec<String>),
    /// None: quicker to start, but a deleted Namespace or claim terminates for ever.
    None,
}

/// What becomes of a sandbox's workloads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pods {
    /// No controller makes pods for them.
    None,
    /// The real controllers make pods, and a simulated node reports on them.
    Simulated,
}

impl Options {
    pub(crate) fn report(&self, line: &str) {
        if let Some(progress) = &self.progress {
            progress(line);
        }
    }
}
