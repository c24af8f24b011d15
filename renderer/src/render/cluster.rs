//! Carries `lookup` from the thread that renders to the thread that asked for the render.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::mpsc::{Sender, channel};

use secateur_gotemplate::Failure;
use serde_json::Value;

use super::Event;
use crate::Lookup;
use crate::limits::{LOOKUP_BYTES, LOOKUPS, MIB};

/// The API version, kind, namespace and name.
type Query = [String; 4];
type LookupError = Box<dyn std::error::Error + Send + Sync>;

pub(super) struct Request(Query, Sender<Result<Option<Value>, LookupError>>);

impl Request {
    pub(super) fn answer(self, lookup: &dyn Lookup) {
        let Self([api_version, kind, namespace, name], reply) = self;
        let _ = reply.send(lookup.lookup(&api_version, &kind, &namespace, &name));
    }
}

pub(crate) struct Cluster {
    requests: Option<Sender<Event>>,
    /// Each question is asked once, so one render sees one state of each object.
    answers: RefCell<HashMap<Query, Rc<Value>>>,
    answer_bytes: Cell<usize>,
    pub(super) was_asked: Cell<bool>,
    pub(super) error: Cell<Option<LookupError>>,
}

impl Cluster {
    pub(super) fn new(requests: Option<Sender<Event>>) -> Self {
        Self {
            requests,
            answers: RefCell::default(),
            answer_bytes: Cell::new(0),
            was_asked: Cell::new(false),
            error: Cell::new(None),
        }
    }

    /// Null for what does not exist.
    pub(crate) fn ask(&self, query: Query) -> Result<Rc<Value>, Failure> {
        self.was_asked.set(true);
        let Some(requests) = &self.requests else {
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
        let _ = requests.send(Event::Lookup(Request(query.clone(), reply)));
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
