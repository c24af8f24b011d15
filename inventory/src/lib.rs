//! Says what identifies an object, who owns it, and whether it may be deleted.
//!
//! An engine is a set of components, each of which renders a chart. Secateur prunes only what it
//! owns, and this crate defines what that means. It does no I/O: the cluster, release and applier
//! crates all build on it.
//!
//! - An [`ObjectId`] names an object, whatever its API version.
//! - An [`Owner`] is an engine, as the labels on its objects name it.
//! - A [`Record`] is stored on the cluster for each component. It lists the component's objects
//!   ([`Entries`]) and remembers its release ([`Facts`]). A listed object that no component renders
//!   any more is an orphan, and a candidate for pruning.
//! - [`keeps`] gives the reasons to leave an orphan alone, and [`kinds`] says which kinds need
//!   care.
//! - Every delete passes the [`gate`], which alone can issue the permit that a delete request
//!   needs.

mod digest;
mod entries;
mod facts;
pub mod gate;
mod identity;
pub mod keeps;
pub mod kinds;
mod metadata;
mod owner;
mod record;
mod seal;

pub use digest::{hex, sha256};
pub use entries::Entries;
pub use facts::Facts;
pub use identity::{GroupKind, ObjectId, split_api_version};
pub use metadata::{ManagedFields, Metadata, OwnerReference};
pub use owner::{
    HASH_ANNOTATION, HUB_LABEL, HUB_NAMESPACE_LABEL, OWNER_ID_LABEL, Owner, Ownership,
};
pub use record::{Contents, ENGINE_LABEL, FINALIZER, Keeper, Record, RecordError};
pub use seal::Seal;
