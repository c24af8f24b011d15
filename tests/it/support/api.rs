//! The cluster as its administrator sees it, by API path.

use std::path::Path;
use std::sync::LazyLock;

use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use secateur_sandbox::{Options, Sandbox};
use serde_json::Value;
use tokio::runtime::Runtime;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
static SHARED: LazyLock<Api> = LazyLock::new(|| Api::start(Options::default()));

pub(crate) struct Api {
    sandbox: Sandbox,
    client: Client,
}

impl Api {
    /// One sandbox for all tests that keep to names of their own.
    pub(crate) fn shared() -> &'static Self {
        &SHARED
    }

    pub(crate) fn start(options: Options) -> Self {
        Self::of(Sandbox::start(options).unwrap())
    }

    pub(crate) fn of(sandbox: Sandbox) -> Self {
        let kubeconfig = Kubeconfig::read_from(sandbox.kubeconfig()).unwrap();
        let client = RUNTIME.block_on(async {
            let options = KubeConfigOptions::default();
            let mut config = Config::from_custom_kubeconfig(kubeconfig, &options)
                .await
                .unwrap();
            config.proxy_url = None;
            Client::try_from(config).unwrap()
        });
        Self { sandbox, client }
    }

    pub(crate) fn sandbox(&mut self) -> &mut Sandbox {
        &mut self.sandbox
    }

    pub(crate) fn kubeconfig(&self) -> &Path {
        self.sandbox.kubeconfig()
    }

    pub(crate) fn get(&self, path: &str) -> Option<Value> {
        self.call("GET", path, "application/json", String::new())
    }

    /// `None` for an object that is gone or on its way out.
    pub(crate) fn uid(&self, path: &str) -> Option<String> {
        let metadata = self.get(path)?["metadata"].take();
        let uid = metadata["uid"].as_str().map(str::to_owned);
        uid.filter(|_| metadata["deletionTimestamp"].is_null())
    }

    /// Server-side applies YAML or JSON as this field manager.
    pub(crate) fn apply(&self, path: &str, manager: &str, object: impl ToString) -> Value {
        let path = format!("{path}?fieldManager={manager}&force=true");
        let applied = self.call(
            "PATCH",
            &path,
            "application/apply-patch+yaml",
            object.to_string(),
        );
        applied.unwrap_or_else(|| panic!("{path} is not served"))
    }

    pub(crate) fn merge(&self, path: &str, patch: &Value) -> Value {
        self.call(
            "PATCH",
            path,
            "application/merge-patch+json",
            patch.to_string(),
        )
        .unwrap()
    }

    /// The status code, and the body as it arrives.
    pub(crate) fn stream(
        &self,
        request: http::Request<Vec<u8>>,
    ) -> (u16, impl Iterator<Item = Vec<u8>> + use<>) {
        let response = RUNTIME
            .block_on(self.client.send(request.map(Into::into)))
            .unwrap();
        let (code, mut body) = (response.status().as_u16(), response.into_body());
        let next = move || RUNTIME.block_on(http_body_util::BodyExt::frame(&mut body));
        let data = std::iter::from_fn(next).map_while(|frame| frame.ok()?.into_data().ok());
        (code, data.map(Vec::from))
    }

    /// `None` on a 404. Any other failure fails the test.
    pub(crate) fn call(
        &self,
        method: &str,
        path: &str,
        media: &str,
        body: String,
    ) -> Option<Value> {
        let request = http::Request::builder().method(method).uri(path);
        let request = request
            .header("Content-Type", media)
            .body(body.into_bytes());
        match RUNTIME.block_on(self.client.request(request.unwrap())) {
            Ok(object) => Some(object),
            Err(kube::Error::Api(status)) if status.code == 404 => None,
            Err(error) => panic!("{method} {path}: {error}"),
        }
    }
}
