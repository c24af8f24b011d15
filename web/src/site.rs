//! One cluster: the connection to it, and its Engines, which are followed for as long as the server runs.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use jiff::Timestamp;
use secateur_applier::{Class, Target};
use secateur_cluster::{Failure, Feed, Live, Resource, Selector, View};
use secateur_crds::Engine;
use secateur_inventory::kinds;
use secateur_operations::Connection;
use secateur_operations::engines::{self, Verdict};
use secateur_operations::steering;
use tokio::sync::{OnceCell, watch};
use tokio::time::sleep;

use crate::address::Address;
use crate::lock;
use crate::options::Context;
use crate::problem::{Problem, Result};

const AFTER_AN_OUTAGE: Duration = Duration::from_secs(1);
/// Longer, since each try may run a credential plugin that asks the user something.
const AFTER_A_REFUSAL: Duration = Duration::from_secs(10);
const BETWEEN_DISCOVERIES: Duration = Duration::from_secs(5);

pub(crate) struct Site {
    pub(crate) name: String,
    /// What the addresses of its pages carry as `context`. Empty if it is the only one.
    pub(crate) key: String,
    pub(crate) listing: watch::Sender<Listing>,
    target: Target,
    connection: OnceCell<Connection>,
    discovered: Mutex<Instant>,
}

/// The Engines of a cluster, as far as they are known.
#[derive(Default)]
pub(crate) struct Listing {
    /// `None` until they have been listed once.
    pub(crate) engines: Option<BTreeMap<String, Arc<Summary>>>,
    /// Why they are missing or out of date.
    pub(crate) problem: Option<Problem>,
}

/// What a list shows of an Engine.
pub(crate) struct Summary {
    pub(crate) verdict: Verdict,
    pub(crate) need: Need,
    pub(crate) namespace: String,
    pub(crate) created: Option<Timestamp>,
    version: String,
}

/// What an Engine needs of a person, the most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Need {
    Repair,
    Approval,
    Patience,
    Resuming,
    Nothing,
}

impl Need {
    pub(crate) fn of(engine: &Engine) -> Self {
        let verdict = Verdict::of(engine);
        match verdict.state.as_str() {
            "Suspended" => Self::Resuming,
            _ if steering::requested_digest(engine).is_some() => Self::Approval,
            "DependencyNotReady" => Self::Patience,
            _ if verdict.is_open() => Self::Patience,
            // Holds that no approval frees, as under `prune.mode: Never`, wait for nobody.
            _ if verdict.ready => Self::Nothing,
            _ => Self::Repair,
        }
    }
}

impl Site {
    pub(crate) fn new(context: Context, is_alone: bool) -> Self {
        Self {
            key: if is_alone {
                String::new()
            } else {
                context.name.clone()
            },
            name: context.name,
            listing: watch::Sender::default(),
            target: context.target,
            connection: OnceCell::new(),
            discovered: Mutex::new(Instant::now()),
        }
    }

    pub(crate) fn address_of(&self, engine: &str) -> Address {
        Address::root()
            .join("engines")
            .join(engine)
            .with("context", &self.key)
    }

    /// Logs in at the first call that succeeds.
    pub(crate) async fn connection(&self) -> Result<&Connection> {
        let open = async || {
            Connection::open(&self.target)
                .await
                .map(Connection::lasting)
        };
        let opened = self.connection.get_or_try_init(open).await;
        opened.map_err(|error| Problem {
            detail: error.to_string(),
            ..Problem::new(
                StatusCode::UNAUTHORIZED,
                "You are not logged in to this cluster",
                "Correct the kubeconfig, or log in. This page keeps trying.",
            )
        })
    }

    /// The Engine as it is now, and a connection to where it is installed.
    pub(crate) async fn engine(&self, name: &str) -> Result<(Engine, Connection)> {
        let connection = self.connection().await?;
        let Some(engine) = engines::find(&connection.home, name).await? else {
            self.doubt_discovery(connection);
            return Err(Problem {
                title: format!("There is no Engine {name}"),
                ..Problem::of(Class::NotFound, "")
            });
        };
        Ok((engine, connection.clone()))
    }

    /// Something seems to be absent, but its kind may be newer than what the connection remembers.
    /// Returns whether it is worth looking again.
    pub(crate) fn doubt_discovery(&self, connection: &Connection) -> bool {
        let mut discovered = lock(&self.discovered);
        let is_due = discovered.elapsed() > BETWEEN_DISCOVERIES;
        if is_due {
            *discovered = Instant::now();
            connection.home.forget_discovery();
        }
        is_due
    }

    /// Keeps `listing` up to date, for ever.
    pub(crate) async fn follow(self: Arc<Self>) {
        loop {
            let problem = match self.connection().await {
                Ok(connection) => self.follow_until_it_fails(connection).await,
                Err(problem) => Some(problem),
            };
            let is_outage = problem.as_ref().is_some_and(Problem::is_outage);
            self.listing.send_modify(|listing| {
                listing.engines.take_if(|_| problem.is_some() && !is_outage);
                listing.problem = problem;
            });
            sleep(if is_outage {
                AFTER_AN_OUTAGE
            } else {
                AFTER_A_REFUSAL
            })
            .await;
        }
    }

    /// `None` if only the watch was refused. Listing again and again then has to do.
    async fn follow_until_it_fails(&self, connection: &Connection) -> Option<Problem> {
        let client = connection.home.connection().session();
        let mut feed = Feed::start(&client, &engine_resource(), None, Selector::All);
        while feed.view.changed().await.is_ok() {
            let view = feed.view.borrow_and_update();
            let failure = view
                .failure
                .as_ref()
                .filter(|it| !(view.is_listed && it.is_forbidden()));
            let problem = failure.or(view.interruption.as_ref()).map(problem_of);
            self.listing
                .send_modify(|listing| listing.update(&view, problem.clone()));
            if view.failure.is_some() {
                return problem;
            }
        }
        Some(Problem::of(Class::Internal, "the watch ended abruptly"))
    }
}

impl Listing {
    fn update(&mut self, view: &View, problem: Option<Problem>) {
        self.problem = problem;
        if !view.is_listed {
            return;
        }
        let mut known = self.engines.take().unwrap_or_default();
        let summaries = view.objects.iter().filter_map(|(name, live)| {
            let same = known
                .remove(name)
                .filter(|it| it.version == live.metadata.resource_version);
            Some((
                name.clone(),
                same.or_else(|| Summary::of(live).map(Arc::new))?,
            ))
        });
        self.engines = Some(summaries.collect());
    }
}

impl Summary {
    fn of(live: &Live) -> Option<Self> {
        let read = |object| engines::without_spec(object).ok();
        // One whose status this version cannot read is listed as if it had none.
        let engine = read(live.body.clone()).or_else(|| {
            let mut object = live.body.clone();
            object.as_object_mut()?.remove("status");
            read(object)
        })?;
        let namespace = live.body["spec"]["targetNamespace"].as_str();
        Some(Self {
            verdict: Verdict::of(&engine),
            need: Need::of(&engine),
            namespace: namespace.unwrap_or_default().to_owned(),
            created: engine.metadata.creation_timestamp.map(|it| it.0),
            version: live.metadata.resource_version.clone(),
        })
    }
}

fn engine_resource() -> Resource {
    let mut resource = Resource::known(kinds::ENGINE, "engines").in_version("v1alpha1");
    resource.namespaced = false;
    resource
}

fn problem_of(failure: &Failure) -> Problem {
    if failure.class() != Class::NotFound {
        return Problem::of(failure.class(), failure);
    }
    Problem::new(
        StatusCode::NOT_FOUND,
        "This cluster does not know Engines",
        "Install the controller's chart, which brings their CRD. To see the plan of a file instead, run `secateur ui engine.yaml`.",
    )
}
