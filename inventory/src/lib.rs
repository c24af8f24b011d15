//! What identifies an object, who owns it, and what a component's record says. No I/O.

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
pub use owner::{HASH_ANNOTATION, OWNER_ID_LABEL, Owner, Ownership};
pub use record::{Contents, ENGINE_LABEL, FINALIZER, Keeper, Record, RecordError};
pub use seal::Seal;
