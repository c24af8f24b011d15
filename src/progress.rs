//! Follows a run on stderr, and asks before it deletes.
//!
//! The applier calls [`Progress`] as its `Observer`: to review the plan before writing, then
//! for each event. A terminal gets a progress bar; anything else gets a line for each wait that
//! lasts.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, IsTerminal};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};
use secateur_applier::{Action, Change, Event, Observer, Plan, Review};
use secateur_report::changes;
use secateur_report::text::{clean, count};

use crate::runtime;
use crate::terminal;

/// The clusters of a fleet share the screen, one line each.
static SCREEN: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);
/// And the keyboard, one question at a time.
static KEYBOARD: Mutex<()> = Mutex::new(());

const TEMPLATE: &str = "{spinner} {prefix}{bar:24} {pos}/{len} {elapsed} {wide_msg}";
const TICK: Duration = Duration::from_millis(100);
const LOG_INTERVAL: Duration = Duration::from_secs(2);

/// What the user has agreed to before seeing the plan.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Consent {
    /// Ask before deleting, if there is a terminal to ask on.
    Ask,
    /// Prune without asking. This approves no hold.
    Given,
    /// Approve the holds too, as `rehearse --approve-holds` does in its sandbox.
    GivenForHolds,
}

/// A line for each subject that waits.
type Waits = Mutex<BTreeMap<String, String>>;

/// Observes one run on one cluster, and clears its bar when dropped.
pub(crate) struct Progress {
    /// Names the cluster, in a fleet.
    prefix: String,
    consent: Consent,
    bar: ProgressBar,
    waits: Arc<Waits>,
}

impl Progress {
    pub(crate) fn new(context: Option<&str>, consent: Consent) -> Self {
        let prefix = context.map_or_else(String::new, |name| format!("{}: ", clean(name)));
        let waits = Arc::default();
        if SCREEN.is_hidden() {
            tokio::spawn(log_waits(prefix.clone(), Arc::downgrade(&waits)));
        }
        Self {
            prefix,
            consent,
            bar: ProgressBar::with_draw_target(None, ProgressDrawTarget::hidden()),
            waits,
        }
    }

    fn start(&self, plan: &Plan) {
        let idle = plan.count(Action::Unchanged) + plan.count(Action::Hold);
        if !plan.has_changes() || SCREEN.is_hidden() {
            return;
        }
        let style =
            ProgressStyle::with_template(TEMPLATE).unwrap_or_else(|_| ProgressStyle::default_bar());
        self.bar.set_style(style);
        self.bar.set_prefix(self.prefix.clone());
        self.bar.set_length((plan.changes.len() - idle) as u64);
        SCREEN.add(self.bar.clone()).enable_steady_tick(TICK);
    }

    fn ask(&self, plan: &Plan) -> Review {
        let doomed = plan.count(Action::Prune) + plan.count(Action::Replace);
        if doomed == 0 || !io::stdin().is_terminal() || !io::stderr().is_terminal() {
            return Review::Proceed;
        }
        let held = plan
            .changes
            .iter()
            .filter(|change| change.approvable)
            .count();
        let choices = match held {
            0 => "[y/N]".to_owned(),
            _ => format!("[y/N, or `all` for the {held} held too]"),
        };
        let matters =
            |c: &&Change| matches!(c.action, Action::Prune | Action::Replace | Action::Hold);
        let list = changes::by_component(plan.changes.iter().filter(matters));
        let question = format!(
            "{list}{}Delete {}? {choices} ",
            self.prefix,
            count(doomed, "object")
        );
        match ask(&question).as_str() {
            "y" | "yes" => Review::Proceed,
            "all" if held > 0 => Review::Approve,
            _ => Review::Abort,
        }
    }

    fn wait(&self, subject: &str, on: &[String]) {
        let mut waits = lock(&self.waits);
        match on {
            [] => drop(waits.remove(subject)),
            [first, rest @ ..] => {
                let more = match rest.len() {
                    0 => String::new(),
                    more => format!(" and {more} more"),
                };
                waits.insert(
                    subject.to_owned(),
                    clean(&format!("{subject} waits for {first}{more}")),
                );
            }
        }
        self.bar
            .set_message(waits.values().next().cloned().unwrap_or_default());
    }
}

/// Blocks until the user has typed a line, and returns it trimmed and in lower case.
pub(crate) fn ask(question: &str) -> String {
    let _turn = lock(&KEYBOARD);
    let answer = SCREEN.suspend(|| {
        terminal::say(question);
        io::stdin().lines().next().and_then(Result::ok)
    });
    answer.unwrap_or_default().trim().to_lowercase()
}

/// Without a terminal, logs each wait that has lasted from one look to the next, once.
async fn log_waits(prefix: String, waits: Weak<Waits>) {
    let (mut before, mut logged) = (BTreeMap::new(), BTreeSet::new());
    loop {
        tokio::time::sleep(LOG_INTERVAL).await;
        let Some(now) = waits.upgrade().map(|waits| lock(&waits).clone()) else {
            return;
        };
        for (subject, line) in &now {
            if before.get(subject) == Some(line) && logged.insert(line.clone()) {
                terminal::say(&format!("{prefix}{line}\n"));
            }
        }
        before = now;
    }
}

impl Observer for Progress {
    fn review(&self, plan: &Plan) -> Review {
        let review = match self.consent {
            // Other tasks, such as the one that renews a Lease, move to another thread meanwhile.
            Consent::Ask => tokio::task::block_in_place(|| self.ask(plan)),
            Consent::Given => Review::Proceed,
            Consent::GivenForHolds => Review::Approve,
        };
        if review != Review::Abort {
            runtime::begin_writing();
            self.start(plan);
        }
        review
    }

    fn event(&self, event: Event<'_>) {
        match event {
            Event::Done(change) if change.action != Action::Unchanged => self.bar.inc(1),
            Event::Waiting { subject, on } => self.wait(subject, on),
            _ => {}
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
