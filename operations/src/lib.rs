//! What the command line and the web page both do with an engine, so that neither has rules of its
//! own.
//!
//! Open a [`Connection`] first. With it, [`status`] and [`history`] read, [`planning`] and
//! [`rollback`] plan and apply, and [`steering`] asks a controller for something. Nothing here prints
//! or asks a question.
//!
//! The functions that plan or apply return boxed futures. An `async fn` is compiled again in each
//! crate that awaits it, and these hold most of the applier.

mod comparison;
mod connection;
pub mod engines;
mod error;
pub mod history;
pub mod planning;
pub mod rollback;
pub mod status;
pub mod steering;

pub use comparison::Sides;
pub use connection::{Connection, Subject, fresh_loader, offline_loader, offline_request};
pub use error::{Error, Result};
