//! Tells the receivers in an Engine's `notify` what happened to it.
//!
//! After each run, `news` picks what a receiver has not heard yet and queues it in the [`Outbox`],
//! which is part of the Engine's status. Once that is written, a task of its own (`delivery`) reads
//! the Secret, has `payload` build each request and `post` send it. No run ever waits for that.
//!
//! An address is often a credential itself, so none gets into an error, and nor does a reply.

mod delivery;
mod endpoint;
mod failure;
mod news;
mod outbox;
mod payload;
mod post;

pub(crate) use delivery::Courier;
pub(crate) use news::{Hold, News, Standing};
pub(crate) use outbox::Outbox;
