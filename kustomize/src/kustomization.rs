//! Reads a `kustomization.yaml`.

use secateur_renderer::yaml;
use serde_json::Value;

use crate::error::Result;
use crate::fields::{Fields, Rigour};
use crate::generate::Generator;
use crate::order::Order;
use crate::transform::Transformer;
use crate::vars::Var;

const SCHEMA_VERSION: &str = "v1.21.2";

pub(crate) struct Kustomization {
    pub(crate) is_component: bool,
    pub(crate) namespace: String,
    pub(crate) resources: Vec<String>,
    pub(crate) components: Vec<String>,
    pub(crate) configurations: Vec<String>,
    pub(crate) crds: Vec<String>,
    pub(crate) openapi: Option<String>,
    pub(crate) generators: Vec<Generator>,
    pub(crate) transformers: Vec<Transformer>,
    /// These three list the settings of plugins, as paths or in place.
    pub(crate) generator_plugins: Vec<String>,
    pub(crate) transformer_plugins: Vec<String>,
    pub(crate) validator_plugins: Vec<String>,
    pub(crate) vars: Vec<Var>,
    pub(crate) order: Order,
    pub(crate) marks: Marks,
}

/// What `buildMetadata` asks for.
#[derive(Clone, Copy, Default)]
pub(crate) struct Marks {
    pub(crate) origin: bool,
    pub(crate) transformers: bool,
    pub(crate) managed_by: bool,
}

impl Kustomization {
    pub(crate) fn parse(label: &str, text: &[u8]) -> Result<Self> {
        let document = yaml::documents(label, text)?
            .into_iter()
            .next()
            .unwrap_or_default();
        let read = Fields::read(&document, String::new(), Rigour::Strict, Self::read);
        let read = read.map_err(|error| error.in_kustomization(label))?;
        let says_something = |(key, value): (&String, &Value)| {
            !matches!(key.as_str(), "apiVersion" | "kind") && !value.is_null() && value != ""
        };
        if !document
            .as_object()
            .into_iter()
            .flatten()
            .any(says_something)
        {
            return Err(format!("{label} is empty; write `resources: []` if that is meant").into());
        }
        Ok(read)
    }

    fn read(fields: &Fields) -> Result<Self> {
        fields.value("metadata");
        let (is_component, version) = match &*fields.text("kind")? {
            "" | "Kustomization" => (false, "kustomize.config.k8s.io/v1beta1"),
            "Component" => (true, "kustomize.config.k8s.io/v1alpha1"),
            _ => return Err(fields.wrong("kind", "Kustomization or Component")),
        };
        if !["", version].contains(&&*fields.text("apiVersion")?) {
            return Err(fields.wrong("apiVersion", version));
        }
        let mut openapi = fields.pairs("openapi")?;
        if openapi
            .get("version")
            .is_some_and(|it| it != SCHEMA_VERSION || openapi.contains_key("path"))
        {
            return Err(fields.wrong(
                "openapi.version",
                &format!("{SCHEMA_VERSION}, or absent with a `path`"),
            ));
        }
        let mut marks = Marks::default();
        for name in fields.texts("buildMetadata")? {
            *match name.as_str() {
                "originAnnotations" => &mut marks.origin,
                "transformerAnnotations" => &mut marks.transformers,
                "managedByLabel" => &mut marks.managed_by,
                _ => {
                    let wanted =
                        "a list of originAnnotations, transformerAnnotations and managedByLabel";
                    return Err(fields.wrong("buildMetadata", wanted));
                }
            } = true;
        }
        Ok(Self {
            is_component,
            namespace: fields.text("namespace")?,
            resources: [fields.texts("resources")?, fields.texts("bases")?].concat(),
            components: fields.texts("components")?,
            configurations: fields.texts("configurations")?,
            crds: fields.texts("crds")?,
            openapi: openapi.remove("path"),
            generators: Generator::of_kustomization(fields)?,
            transformers: Transformer::of_kustomization(fields)?,
            generator_plugins: fields.texts("generators")?,
            transformer_plugins: fields.texts("transformers")?,
            validator_plugins: fields.texts("validators")?,
            vars: fields.each("vars", Var::read)?,
            order: fields
                .optional("sortOptions", Order::read)?
                .unwrap_or_default(),
            marks,
        })
    }
}
