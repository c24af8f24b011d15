//! The custom resources of secateur: the `Engine` that users write, and the record that is kept
//! for each of its components.
//!
//! These are plain types with no I/O, which the loader, the applier and the controller share. The
//! CRDs' YAML and docs/engine-fields.md are generated from them, so a doc comment on a field is
//! also what users read.

mod duration;
mod engine;
mod order;
mod record;
mod requests;
mod schema;

pub use engine::allow::Allow;
pub use engine::component::{Component, FieldRule, LegacyResource, Lifecycle, Scale, Workload};
pub use engine::decryption::Decryption;
pub use engine::failure::{FailureAction, OnFailure};
pub use engine::health::{HealthCheck, HealthTest};
pub use engine::helm::{HelmOptions, SetValue, ValuesSource};
pub use engine::notify::{Notification, Occasion, Receiver, ReceiverStatus, Service};
pub use engine::patch::{Patch, PatchTarget};
pub use engine::promotion::{Dependency, RevisionStatus};
pub use engine::shaping::{CommonMetadata, CopyRule, FileSelection, OnRemoval};
pub use engine::source::{
    ChartRef, GitSource, LayerSelector, OciSource, RepositoryChart, SecretRef, Source, Verify,
};
pub use engine::status::{ComponentState, ComponentStatus, EngineStatus, PendingPrune};
pub use engine::values::{Values, ValuesFrom, ValuesKind};
pub use engine::variables::{SubstituteFrom, UnsetVariables};
pub use engine::{
    Engine, EngineSpec, HistoryLimit, KubeConfig, KubeConfigSecret, Mode, Prune, PruneMode,
};
pub use order::{DependencyCycle, dependency_order};
pub use record::{InternalEngineComponent, ManagedResource, RecordSpec, RecordStatus};
pub use requests::{APPROVE_ANNOTATION, RECONCILE_ANNOTATION};

/// The CustomResourceDefinition of [`Engine`], as YAML. Install this, not `Engine::crd()`.
pub const ENGINE_CRD: &str = include_str!("../engine.yaml");

/// The CustomResourceDefinition of [`InternalEngineComponent`], as YAML. Install this, not
/// `InternalEngineComponent::crd()`.
pub const RECORD_CRD: &str = include_str!("../record.yaml");
