//! Observes a cluster, plans a release against it, and executes that plan.
//!
//! [`plan`], [`apply`] and [`compare`] share one planner, which does no I/O.

mod cluster;
mod compare;
mod error;
mod execute;
mod fields;
mod health;
mod observe;
mod options;
mod orphans;
mod plan;
mod report;
mod run;
mod status;

pub use cluster::Cluster;
pub use compare::{compare, rendered};
pub use error::{Error, Missing};
pub use options::{Approval, Event, Observer, Options, Review, Stop, Wait};
pub use orphans::{Untracked, UntrackedObject, orphans};
pub use report::{Action, Basis, Change, FieldChange, Object, Outcome, Plan, Shown};
pub use run::{apply, lacks_records, plan};
pub use secateur_cluster::{Class, ServedKind, Target};
pub use secateur_release::Release;
pub use status::{Installed, InstalledObject, State, status};
