//! Brings a cluster in line with a release, and deletes only what the engine owns.
//!
//! The command line and the controller both call this crate. They load a [`Release`] (an Engine and
//! its charts), connect a [`Cluster`], and call one of these:
//!
//! - [`plan()`] says what would change, and writes nothing.
//! - [`apply`] makes the same plan and carries it out.
//! - [`repair`] undoes drift from a snapshot, when the release cannot be loaded or is refused.
//! - [`hand_back()`] gives the install up, and leaves its objects in place.
//! - [`compare()`] plans the upgrade from one release to another, with no cluster.
//! - [`rollback`] builds a release from a snapshot, and [`history()`] lists those.
//! - [`status()`], [`orphans()`] and [`why()`] report on what is installed.
//!
//! # How a run works
//!
//! 1. The `secateur_release` crate renders the charts into the desired objects.
//! 2. `observe` reads the engine's records, and the live objects that they or the release name.
//! 3. `plan` decides what to do with each object. It does no I/O: when it lacks a fact it asks a
//!    `Question`, and is run again with the answer.
//! 4. `execute` carries the decisions out. Every delete passes `secateur_inventory::gate`.
//!
//! `run` ties these steps together, and is the place to start reading.
//!
//! # Words
//!
//! - An *engine* is one installation. It is made of *components*, each of which renders a chart.
//! - A *record* is a custom resource that lists one component's objects. Each item of the list is
//!   an *entry*. Its *facts* say how far the component's release has come.
//! - An *orphan* is an object that a record lists and that no component renders any more. It is
//!   *pruned* (deleted), *held* (left in the record, undeleted), *kept* (dropped from the record,
//!   undeleted) or *forgotten* (already gone).
//! - A *snapshot* is one release as it was rendered, stored in Secrets.
//! - The *seed* is a random value in a Secret, from which templates draw their random values so
//!   that each render gives the same ones. It also *seals* the digests in a record, so that they
//!   cannot be used to guess a password.
//! - A *tracker* is a Kustomization or HelmRelease of Flux, or an Application of Argo CD, from which
//!   a run adopts objects.
//! - *The operator* is the Go backplane-operator, whose installations secateur can take over.
//! - An *operand* is a program that a component installs. It can put a finalizer on the component's
//!   record to get time to clean up before the component is pruned.

mod build;
mod changes;
mod cluster;
mod compare;
mod error;
mod execute;
mod fields;
mod fingerprint;
mod hand_back;
mod health;
mod history;
mod observe;
mod options;
mod orphans;
mod outcome;
mod plan;
mod risks;
mod run;
mod snapshot;
mod status;
mod trackers;
mod why;

pub use build::{Built, Secrets, build};
pub use changes::{Action, Change, ContestedField, FieldChange, Object, Plan, Shown};
pub use changes::{ChartChange, ImageChange, Risk, RiskType, UnknownComponent};
pub use cluster::Cluster;
pub use compare::{compare, compare_what_can_be, rendered};
pub use error::{Error, Missing};
pub use fingerprint::{Basis, Fingerprint};
pub use hand_back::{HelmRefusal, hand_back, hand_to_helm, last_commit};
pub use history::{
    Back, History, PastComponent, PastRelease, changes_of, history, installed, rollback,
};
pub use options::{Approval, Event, Observer, Options, Review, Stop, Wait};
pub use orphans::{Provenance, Untracked, UntrackedObject, orphans, orphans_beside};
pub use outcome::{Outcome, TestResult};
pub use run::{apply, lacks_records, plan, repair};
pub use secateur_cluster::{Class, ServedKind, Target};
pub use secateur_release::Release;
pub use snapshot::Standing;
pub use status::{Installed, InstalledObject, State, status};
pub use why::{Explanation, Rendering, why};
