//! Observes a cluster, plans a release against it, and executes that plan.
//!
//! [`plan`], [`apply`] and [`compare`] share one planner, which does no I/O.

mod changes;
mod cluster;
mod compare;
mod error;
mod execute;
mod fields;
mod fingerprint;
mod health;
mod observe;
mod options;
mod orphans;
mod outcome;
mod plan;
mod run;
mod status;

pub use changes::{Action, Change, FieldChange, Object, Plan, Shown};
pub use cluster::Cluster;
pub use compare::{compare, rendered};
pub use error::{Error, Missing};
pub use fingerprint::{Basis, Fingerprint};
pub use options::{Approval, Event, Observer, Options, Review, Stop, Wait};
pub use orphans::{Untracked, UntrackedObject, orphans};
pub use outcome::Outcome;
pub use run::{apply, lacks_records, plan};
pub use secateur_cluster::{Class, ServedKind, Target};
pub use secateur_release::Release;
pub use status::{Installed, InstalledObject, State, status};
