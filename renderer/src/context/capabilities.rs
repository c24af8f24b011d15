//! `.Capabilities`: the cluster's version and APIs, by which charts choose what to render. The
//! objects have the names and fields of Helm's Go types, since templates can print them.

use std::rc::Rc;

use secateur_gotemplate::{Call, Failure, Function, List, Map, Object, Param, Type, Value};

use crate::Error;
use crate::host::{ApiQuestions, ApiSurvey, Host};

/// What `helm template` assumes.
const DEFAULT_KUBE_VERSION: &str = "v1.36.0";
const DEFAULT_API_VERSIONS: &str = include_str!("default-api-versions.txt");

/// The field, its name in JSON, and its value.
const HELM_VERSION: [(&str, &str, &str); 5] = [
    ("Version", "version", "v4.2.0"),
    (
        "GitCommit",
        "git_commit",
        "06468084e85c244c712834933d25ea232a4c2093",
    ),
    ("GitTreeState", "git_tree_state", "clean"),
    ("GoVersion", "go_version", "go1.26.3"),
    ("KubeClientVersion", "kube_client_version", "v1.36"),
];

/// What the cluster runs and serves. The default is what `helm template` assumes.
#[derive(Clone, Debug, PartialEq)]
pub struct Capabilities {
    kube_version: KubeVersion,
    api_versions: Vec<String>,
}

impl Capabilities {
    /// `api_versions` has each `group/version` and each `group/version/Kind`.
    pub fn new(git_version: &str, api_versions: impl IntoIterator<Item = String>) -> Self {
        Self {
            kube_version: KubeVersion::new(git_version),
            api_versions: api_versions.into_iter().collect(),
        }
    }

    /// `--kube-version`.
    pub fn with_kube_version(mut self, version: &str) -> Result<Self, Error> {
        self.kube_version = KubeVersion::new(version);
        let numbers = &self.kube_version.numbers;
        let is_padded =
            version.trim_start_matches(['v', ' ']).starts_with('0') && numbers.first() != Some(&0);
        if numbers.len() < 2 || is_padded {
            let problem =
                format!("{version:?} is not a Kubernetes version such as 1.34 or v1.34.3");
            return Err(Error::Values(problem));
        }
        Ok(self)
    }

    /// `--api-versions`.
    pub fn with_api_versions(mut self, more: impl IntoIterator<Item = String>) -> Self {
        self.api_versions.extend(more);
        self
    }

    /// The part of this that a render which asked these questions may depend on.
    pub fn as_seen_by(&self, questions: &ApiQuestions) -> impl std::hash::Hash {
        let served = questions.took_list.then_some(&self.api_versions);
        (&self.kube_version.git_version, served)
    }

    /// Without a vendor's suffix, which a version range would take for a prerelease.
    pub(crate) fn kube_release(&self) -> String {
        self.kube_version.release()
    }

    pub(super) fn to_value(&self, survey: &Rc<ApiSurvey>) -> Value {
        let served = self.api_versions.iter().map(|name| name.as_str().into());
        let fields = vec![
            ("KubeVersion", Value::object(self.kube_version.clone())),
            (
                "APIVersions",
                List::typed(&VERSION_SET, served.collect()).into(),
            ),
            ("HelmVersion", Value::object(HelmVersion)),
        ];
        Value::object(Fields(fields, survey.clone()))
    }
}

impl Default for Capabilities {
    fn default() -> Self {
        Self::new(
            DEFAULT_KUBE_VERSION,
            DEFAULT_API_VERSIONS.lines().map(String::from),
        )
    }
}

#[derive(Debug)]
struct Fields(Vec<(&'static str, Value)>, Rc<ApiSurvey>);

impl Object for Fields {
    fn type_name(&self) -> &'static str {
        "*common.Capabilities"
    }

    fn fields(&self) -> Vec<(&'static str, Value)> {
        self.1.note_list_taken();
        self.0.clone()
    }

    fn field(&self, name: &str) -> Option<Value> {
        if name == "APIVersions" {
            self.1.note_list_taken();
        }
        let found = self.0.iter().find(|(field, _)| *field == name);
        found.map(|(_, value)| value.clone())
    }

    fn methods(&self) -> &'static [Function] {
        const { &[Function::new("Copy", &[], |call| Ok(call.this().clone()))] }
    }
}

static VERSION_SET: Type = Type {
    name: "common.VersionSet",
    zero: Value::default,
    methods: &[Function::new("Has", &[Param::String], has)],
};

fn has(call: &Call) -> Result<Value, Failure> {
    let served = call.this().as_list().map_or(&[][..], |list| list);
    call.budget().step(served.len() / 8)?;
    let mut names = served.iter().filter_map(Value::as_string);
    let is_served = names.any(|name| name.as_bytes() == call.bytes(0));
    let survey = &call.state::<Host>()?.api_survey;
    survey.note_question(call.bytes(0), is_served);
    Ok(is_served.into())
}

#[derive(Clone, Debug, PartialEq)]
struct KubeVersion {
    git_version: String,
    numbers: Vec<u64>,
}

impl KubeVersion {
    fn new(version: &str) -> Self {
        let bare = version.strip_prefix('v').unwrap_or(version);
        let mut dotted = bare.trim().split(|c: char| !c.is_ascii_digit() && c != '.');
        let numbers = dotted.next().unwrap_or_default().split('.');
        Self {
            git_version: format!("v{bare}"),
            numbers: numbers.map_while(|digits| digits.parse().ok()).collect(),
        }
    }

    fn release(&self) -> String {
        let numbers: Vec<_> = self.numbers.iter().map(u64::to_string).collect();
        format!("v{}", numbers.join("."))
    }

    fn number(&self, index: usize) -> Value {
        self.numbers
            .get(index)
            .map(u64::to_string)
            .unwrap_or_default()
            .into()
    }
}

impl Object for KubeVersion {
    fn type_name(&self) -> &'static str {
        "common.KubeVersion"
    }

    /// With the private one, which printing shows.
    fn fields(&self) -> Vec<(&'static str, Value)> {
        vec![
            ("Version", self.git_version.as_str().into()),
            ("normalizedVersion", self.release().into()),
            ("Major", self.number(0)),
            ("Minor", self.number(1)),
        ]
    }

    fn field(&self, name: &str) -> Option<Value> {
        match name {
            "Version" | "GitVersion" => Some(self.git_version.as_str().into()),
            "String" => Some(self.release().into()),
            "Major" => Some(self.number(0)),
            "Minor" => Some(self.number(1)),
            _ => None,
        }
    }

    fn pointer_text(&self) -> Option<String> {
        Some(self.release())
    }

    fn marshal(&self) -> Value {
        let public = ["Version", "Major", "Minor"].into_iter();
        Value::Map(
            public
                .filter_map(|name| Some((name, self.field(name)?)))
                .collect(),
        )
    }
}

#[derive(Debug)]
struct HelmVersion;

impl Object for HelmVersion {
    fn type_name(&self) -> &'static str {
        "version.BuildInfo"
    }

    fn fields(&self) -> Vec<(&'static str, Value)> {
        HELM_VERSION
            .map(|(field, _, value)| (field, value.into()))
            .into()
    }

    fn marshal(&self) -> Value {
        Map::from_iter(HELM_VERSION.map(|(_, key, value)| (key, value.into()))).into()
    }
}
