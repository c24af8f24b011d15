//! Follows what a render asks of `.Capabilities.APIVersions`.
//!
//! While an API group is down, its kinds are missing from that list, and a chart drops the objects
//! that it guards with them. The applier must know whether that may have happened before it prunes.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

/// The answers about served APIs that a render may have acted on.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ApiQuestions {
    /// What `Has` was asked about and did not find.
    denied: BTreeSet<String>,
    /// The list was used in some other way, so anything missing from it may have mattered.
    read_whole_list: bool,
    /// Without this, the list cannot have mattered at all.
    pub(crate) took_list: bool,
}

impl ApiQuestions {
    /// Whether the render could differ if the list had this kind, and so its `group/version` too.
    pub fn concern_kind(&self, api_version: &str, kind: &str) -> bool {
        let names = [api_version.to_owned(), format!("{api_version}/{kind}")];
        self.read_whole_list || names.iter().any(|name| self.denied.contains(name))
    }

    /// Whether the render could differ if the list had the kinds of this `group/version`.
    pub fn concern(&self, api_version: &str) -> bool {
        let is_in_it = |name: &String| name.rsplit_once('/').is_some_and(|it| it.0 == api_version);
        self.read_whole_list || self.denied.iter().any(is_in_it)
    }
}

#[derive(Debug, Default)]
pub(crate) struct ApiSurvey {
    questions: RefCell<ApiQuestions>,
    /// A template has taken the list, and has not called `Has` since.
    is_list_out: Cell<bool>,
}

impl ApiSurvey {
    pub(crate) fn note_list_taken(&self) {
        let mut questions = self.questions.borrow_mut();
        questions.read_whole_list |= self.is_list_out.replace(true);
        questions.took_list = true;
    }

    pub(crate) fn note_question(&self, name: &[u8], is_served: bool) {
        self.is_list_out.set(false);
        if !is_served {
            let name = String::from_utf8_lossy(name).into_owned();
            self.questions.borrow_mut().denied.insert(name);
        }
    }

    pub(crate) fn finish(&self) -> ApiQuestions {
        let mut questions = self.questions.take();
        questions.read_whole_list |= self.is_list_out.get();
        questions
    }
}
