//! Runs the rollback whose plan a page showed.
//!
//! It runs in a task of its own, so closing the tab does not cut it off. As with `apply --plan`, it
//! writes nothing unless its plan is still the one that was shown.

use std::sync::Arc;

use axum::http::StatusCode;
use secateur_applier::{Back, Event, Observer, Options, Outcome};
use secateur_engine::Request;
use secateur_operations::planning;
use secateur_operations::rollback::{self, Purpose};
use tokio::sync::watch;

use crate::address::Address;
use crate::app::{App, Progress, Proposal};
use crate::problem::{Problem, Result};
use crate::site::Site;

/// `plan` names the [`Proposal`]. It is good once, so a second click starts no second run.
pub(super) fn start(app: &Arc<App>, site: Arc<Site>, name: &str, plan: &str) -> Address {
    let engine = site.address_of(name);
    let Some(proposal) = app.proposals.take(plan).filter(|it| it.engine == engine) else {
        let advice =
            "The history shows whether the rollback has run. If not, look at its plan again.";
        let problem = Problem::new(
            StatusCode::CONFLICT,
            "That plan was used already, or is too old",
            advice,
        );
        return engine
            .join("history")
            .with("notice", app.notices.add(Err(problem)));
    };
    let progress = watch::Sender::new(Progress {
        to: proposal.to,
        ..Progress::default()
    });
    let page = engine
        .join("rollback")
        .with("run", app.rollbacks.add(progress.clone()));
    let (app, name) = (app.clone(), name.to_owned());
    tokio::spawn(async move {
        let _writing = app.writing.read().await;
        let reporter = Reporter(progress);
        let outcome = run(&app, &site, &name, &proposal, &reporter).await;
        reporter.0.send_modify(|it| it.outcome = Some(outcome));
    });
    page
}

async fn run(
    app: &App,
    site: &Site,
    name: &str,
    proposal: &Proposal,
    reporter: &Reporter,
) -> Result<Outcome> {
    let (engine, home) = site.engine(name).await?;
    let (connection, request) = (home.to(&engine).await?, Request::resource(engine));
    let back = Back::To(proposal.to);
    let (loaded, _) = rollback::prepare(&connection, &request, back, Purpose::Apply).await?;
    let mut options = Options::default();
    (options.expected, options.stop) = (Some(proposal.basis.clone()), app.stop.clone());
    let cluster = connection.cluster_for(loaded.release.engine());
    Ok(planning::apply(&cluster, &loaded.release, &options, reporter).await)
}

struct Reporter(watch::Sender<Progress>);

impl Observer for Reporter {
    fn event(&self, event: Event<'_>) {
        self.0.send_modify(|progress| match event {
            Event::Done(_) => progress.done += 1,
            Event::Waiting { subject, on: [] } => drop(progress.waits.remove(subject)),
            Event::Waiting { subject, on } => {
                drop(progress.waits.insert(subject.to_owned(), on.to_vec()))
            }
            _ => {}
        });
    }
}
