//! Answers the template function `lookup`.
//!
//! Templates run on a thread of their own, and the caller's [`Lookup`] is only borrowed. So each
//! question is sent to the thread that asked for the render, and the template waits for the reply.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::mpsc::{Sender, channel};

use secateur_gotemplate::Failure;
use serde_json::Value;

use crate::limits::{LOOKUP_BYTES, LOOKUPS, MIB};

/// The cluster, as the template function `lookup` reads it.
pub trait Lookup: Sync {
    /// The object, or the list of all objects if `name` is empty. `None` if it does not exist.
    ///
    /// It is called on the thread that asked for the render, and may block.
    fn lookup(
        &self,
        api_version: &str,
        kind: &str,
        namespace: &str,
        name: &str,
    ) -> Result<Option<serde_json::Value>, Box<dyn std::error::Error + Send + Sync>>;
}

/// The API version, kind, namespace and name.
type Query = [String; 4];
type LookupError = Box<dyn std::error::Error + Send + Sync>;

pub(crate) struct LookupRequest(Query, Sender<Result<Option<Value>, LookupError>>);

impl LookupRequest {
    pub(crate) fn answer(self, lookup: &dyn Lookup) {
        let Self([api_version, kind, namespace, name], reply) = self;
        let _ = reply.send(lookup.lookup(&api_version, &kind, &namespace, &name));
    }
}

/// Hands a request to the thread that can answer it.
pub(crate) type Forward = Box<dyn Fn(LookupRequest)>;

pub(crate) struct Cluster {
    forward: Option<Forward>,
    /// Each question is asked once, so one render sees one state of each object.
    answers: RefCell<HashMap<Query, Rc<Value>>>,
    answer_bytes: Cell<usize>,
    pub(crate) was_asked: Cell<bool>,
    pub(crate) error: Cell<Option<LookupError>>,
}

impl Cluster {
    pub(crate) fn new(forward: Option<Forward>) -> Self {
        Self {
            forward,
            answers: RefCell::default(),
            answer_bytes: Cell::new(0),
            was_asked: Cell::new(false),
            error: Cell::new(None),
        }
    }

    /// Null for what does not exist.
    pub(crate) fn ask(&self, query: Query) -> Result<Rc<Value>, Failure> {
        self.was_asked.set(true);
        let Some(forward) = &self.forward else {
            return Ok(Rc::default());
        };
        let mut answers = self.answers.borrow_mut();
        if let Some(answer) = answers.get(&query) {
            return Ok(answer.clone());
        }
        if answers.len() == LOOKUPS {
            let problem =
                format!("more than {LOOKUPS} objects or lists are asked for, which is the limit");
            return Err(Failure::new(problem));
        }
        let (reply, answer) = channel();
        forward(LookupRequest(query.clone(), reply));
        let answer = answer.recv().map_err(Failure::new)?.map_err(|error| {
            let failure = Failure::new(&error);
            self.error.set(Some(error));
            failure
        })?;
        let answer = Rc::new(answer.unwrap_or_default());
        let bytes = answer.to_string().len() + query.iter().map(String::len).sum::<usize>();
        self.answer_bytes.set(self.answer_bytes.get() + bytes);
        if self.answer_bytes.get() > LOOKUP_BYTES {
            let limit = LOOKUP_BYTES / MIB;
            return Err(Failure::new(format!(
                "the answers are larger than {limit} MiB, which is the limit"
            )));
        }
        answers.insert(query, answer.clone());
        Ok(answer)
    }
}
