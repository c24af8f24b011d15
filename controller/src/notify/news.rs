//! Decides what is news to a receiver after a run. It does no I/O.
//!
//! One release takes many runs, and a failing one is tried again and again. So each announcement
//! leaves a mark in the status, and is not made again until something else has cleared that mark.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use secateur_crds::{Notification, Occasion};
use secateur_inventory::{hex, sha256};

/// Marks pile up only while one release after another fails.
const MOST_MARKS: usize = 16;

/// What one run did and found.
#[derive(Default)]
pub(crate) struct News {
    /// What the run applied or repaired.
    pub(crate) revision: Option<String>,
    /// What it wrote: `Applied`, `Pruned` and `DriftRepaired`, each with its message.
    pub(crate) changes: Vec<(Occasion, String)>,
    pub(crate) standing: Option<Standing>,
    /// `Some(None)` if the run got far enough to know that nothing is held.
    pub(crate) hold: Option<Option<Hold>>,
}

/// How the release stands, unless it is on its way or suspended.
pub(crate) enum Standing {
    Ready(String),
    Failed {
        message: String,
        /// The revision at fault. A source that cannot be read has none.
        revision: Option<String>,
        /// The same for as long as it is the same failure.
        cause: String,
    },
    RolledBack(String),
}

pub(crate) struct Hold {
    pub(crate) message: String,
    pub(crate) digest: String,
    pub(crate) is_approvable: bool,
}

/// One receiver's marks, and what is to be sent to it.
struct Telling<'a> {
    marks: &'a mut Vec<String>,
    fresh: Vec<Notification>,
}

impl News {
    /// The notifications that `marks` do not show as made, in order. It updates the marks.
    pub(super) fn for_receiver(&self, marks: &mut Vec<String>) -> Vec<Notification> {
        use Occasion::{Applied, DriftRepaired, Failed, Held, Pruned, Ready, RolledBack};
        let mut telling = Telling {
            marks,
            fresh: Vec::new(),
        };
        let revision = self.revision.as_deref();
        let is_rollback = matches!(self.standing, Some(Standing::RolledBack(_)));
        for (occasion, message) in &self.changes {
            match *occasion {
                // Those are the rollback's own writes.
                Applied if is_rollback => {}
                Applied => {
                    telling.clear(&[Ready, RolledBack]);
                    telling.once(Applied, revision, "", message);
                }
                Pruned | DriftRepaired => telling.tell(*occasion, revision, message),
                _ => {}
            }
        }
        match &self.standing {
            Some(Standing::Ready(message)) if !telling.has(Ready, revision) => {
                telling.clear(&[Applied, Ready, Failed, RolledBack]);
                telling.once(Ready, revision, "", message);
            }
            Some(Standing::Failed {
                message,
                revision,
                cause,
            }) => {
                telling.clear(&[Ready]);
                telling.once(Failed, revision.as_deref(), cause, message);
            }
            Some(Standing::RolledBack(message)) if !telling.has(RolledBack, revision) => {
                // It can fail and be rolled back within one run. One that was ready has not failed.
                if !telling.has(Ready, revision) && !telling.has(Failed, revision) {
                    telling.once(Failed, revision, "", message);
                }
                telling.clear(&[Applied, Ready]);
                telling.once(RolledBack, revision, "", message);
            }
            _ => {}
        }
        match &self.hold {
            Some(Some(hold)) if !telling.has(Held, Some(&hold.digest)) => {
                telling.clear(&[Held]);
                telling.marks.push(mark(Held, Some(&hold.digest)));
                let mut held = notification(Held, revision, &hold.message);
                held.digest = hold.is_approvable.then(|| hold.digest.clone());
                telling.fresh.push(held);
            }
            Some(None) => telling.clear(&[Held]),
            _ => {}
        }
        telling.fresh
    }
}

impl Telling<'_> {
    fn has(&self, occasion: Occasion, subject: Option<&str>) -> bool {
        let start = mark(occasion, subject);
        self.marks.iter().any(|it| it.starts_with(&start))
    }

    fn clear(&mut self, occasions: &[Occasion]) {
        for occasion in occasions {
            self.marks
                .retain(|it| !it.starts_with(&format!("{occasion:?}/")));
        }
    }

    fn once(&mut self, occasion: Occasion, revision: Option<&str>, cause: &str, message: &str) {
        let mark = mark(occasion, revision) + &hex(&sha256([cause])[..4]);
        if self.marks.contains(&mark) {
            return;
        }
        if self.marks.len() >= MOST_MARKS {
            let is_hold = |it: &String| it.starts_with("Held/");
            self.marks.remove(usize::from(is_hold(&self.marks[0])));
        }
        self.marks.push(mark);
        self.tell(occasion, revision, message);
    }

    fn tell(&mut self, occasion: Occasion, revision: Option<&str>, message: &str) {
        self.fresh.push(notification(occasion, revision, message));
    }
}

fn mark(occasion: Occasion, subject: Option<&str>) -> String {
    format!("{occasion:?}/{}/", subject.unwrap_or_default())
}

fn notification(occasion: Occasion, revision: Option<&str>, message: &str) -> Notification {
    // In whole seconds, as it will be read back from the status.
    let time = Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default();
    let id = format!("{:032x}", rand::random::<u128>());
    let mut notification = Notification::new(id, occasion, Time(time), message.to_owned());
    notification.revision = revision.map(str::to_owned);
    notification
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `a:wR` is a run at the revision `a` that wrote and ended ready. `F` and `G` are two kinds of
    /// failure, `B` is a rollback, `d` a repair, a digit the digest of a hold, and `0` no hold.
    fn run(text: &str) -> News {
        let (revision, letters) = text.split_once(':').unwrap();
        let mut news = News {
            revision: Some(revision.into()),
            ..News::default()
        };
        for letter in letters.chars() {
            let (message, name) = (String::new(), letter.to_string());
            match letter {
                'w' => news.changes.push((Occasion::Applied, message)),
                'd' => news.changes.push((Occasion::DriftRepaired, message)),
                'R' => news.standing = Some(Standing::Ready(message)),
                'B' => news.standing = Some(Standing::RolledBack(message)),
                'F' | 'G' => {
                    news.standing = Some(Standing::Failed {
                        message,
                        revision: news.revision.clone(),
                        cause: name,
                    })
                }
                '0' => news.hold = Some(None),
                _ => {
                    news.hold = Some(Some(Hold {
                        message,
                        digest: name,
                        is_approvable: true,
                    }))
                }
            }
        }
        news
    }

    #[test]
    fn each_event_is_told_once_however_many_runs_see_it() {
        for (case, runs, expected) in [
            ("in stages", "a:w a:w a: a:R a:R", "Applied Ready"),
            ("a pod restarts", "a:R a: a:R", "Ready"),
            ("a commit that changes nothing", "a:R b:R", "Ready Ready"),
            ("new values", "a:wR a:wR", "Applied Ready Applied Ready"),
            (
                "a hook is retried",
                "a:w a:F a:w a:F a:w a:R",
                "Applied Failed Ready",
            ),
            ("two causes in turn", "a:F a:G a:F a:G", "Failed Failed"),
            ("a relapse", "a:R a:F a:R a:F", "Ready Failed Ready Failed"),
            (
                "rolled back",
                "a:w a:F a:wB a:B b:wR",
                "Applied Failed RolledBack Applied Ready",
            ),
            (
                "within one run",
                "a:w a:wB a:B",
                "Applied Failed RolledBack",
            ),
            ("by a person", "a:R a:B a:B", "Ready RolledBack"),
            (
                "each repair",
                "a:R a:dR a:dR",
                "Ready DriftRepaired DriftRepaired",
            ),
            ("a hold outlasts commits", "a:1 a: b:1", "Held"),
            (
                "it grows, ends and returns",
                "a:1 b:2 b:0 c:2",
                "Held Held Held",
            ),
        ] {
            let mut marks = Vec::new();
            let told = runs
                .split(' ')
                .flat_map(|it| run(it).for_receiver(&mut marks));
            let told = Vec::from_iter(told.map(|it| format!("{:?}", it.event)));
            assert_eq!(told.join(" "), expected, "{case}");
        }
    }
}
