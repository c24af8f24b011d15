//! The Prometheus metrics of one replica, which `http` serves at `/metrics`.
//!
//! Every label takes its values from a closed set, so the number of series does not grow with the
//! number of Engines.

use prometheus::core::Collector;
use prometheus::{
    Histogram, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts,
    Registry, Result, TextEncoder,
};
use secateur_applier::{Action, Change};

use crate::error_type::ErrorType;

const CONTROLLER: &str = "engine";
const SECONDS: [f64; 11] = [0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1., 2.5, 10., 30., 120.];

pub(crate) struct Metrics {
    registry: Registry,
    errors: IntCounterVec,
    pub(crate) engine_status_conflicts: IntCounter,
    pub(crate) record_status_conflicts: IntCounter,
    pub(crate) run_seconds: Histogram,
    pub(crate) queue_seconds: HistogramVec,
    pub(crate) queue_depth: IntGaugeVec,
    pub(crate) engines: IntGaugeVec,
    pub(crate) builds: IntCounter,
    pub(crate) renders: IntCounter,
    applied: IntCounter,
    pruned: IntCounter,
    pub(crate) held: IntGauge,
    repairs: IntCounter,
    pub(crate) watches: IntGauge,
    pub(crate) watch_errors: IntCounter,
    pub(crate) webhooks: IntCounterVec,
    pub(crate) notifications: IntCounterVec,
    pub(crate) leader: IntGauge,
}

impl Metrics {
    pub(crate) fn new() -> Result<Self> {
        let registrar = Registrar(Registry::new_custom(Some("secateur".into()), None)?);
        let conflicts = registrar.counters(
            "status_update_conflict_total",
            "Status writes that met a newer version of the object.",
            &["controller", "target_kind"],
        )?;
        let metrics = Self {
            errors: registrar.counters(
                "reconcile_errors_total",
                "Errors in reconciling and finalizing.",
                &["controller", "error_type"],
            )?,
            engine_status_conflicts: conflicts.with_label_values(&[CONTROLLER, "Engine"]),
            record_status_conflicts: conflicts
                .with_label_values(&[CONTROLLER, "InternalEngineComponent"]),
            run_seconds: registrar
                .seconds(
                    "reconcile_duration_seconds",
                    "Time of a run or a poll, without its time in the queue.",
                    "controller",
                )?
                .with_label_values(&[CONTROLLER]),
            queue_seconds: registrar.seconds(
                "queue_wait_seconds",
                "Time that an Engine waited for its turn.",
                "lane",
            )?,
            queue_depth: registrar.gauges("queue_depth", "Engines waiting for a turn.", "lane")?,
            engines: registrar.gauges("engines", "Engines that this replica acts on.", "state")?,
            builds: registrar.counter(
                "builds_total",
                "Kustomize folders built, not counting those whose last build was reused.",
            )?,
            renders: registrar.counter(
                "renders_total",
                "Components rendered, not counting those whose last render was reused.",
            )?,
            applied: registrar.counter(
                "objects_applied_total",
                "Objects created, updated, adopted or replaced, and hooks run.",
            )?,
            pruned: registrar.counter("objects_pruned_total", "Orphans deleted.")?,
            held: registrar.gauge("objects_held", "Orphans that are held.")?,
            repairs: registrar.counter(
                "drift_repairs_total",
                "Objects restored after someone edited or deleted them.",
            )?,
            watches: registrar.gauge("watches", "Watches open on behalf of Engines.")?,
            watch_errors: registrar.counter("watch_errors_total", "Failed lists and watches.")?,
            webhooks: registrar.counters(
                "webhook_requests_total",
                "Push webhooks.",
                &["result"],
            )?,
            notifications: registrar.counters(
                "notifications_total",
                "Notifications that were sent or dropped, and attempts that failed.",
                &["result"],
            )?,
            leader: registrar
                .gauge("leader", "1 while this replica acts, 0 while it stands by.")?,
            registry: registrar.0,
        };
        // `rate` misses the first step of a series that did not exist at zero.
        for error_type in ErrorType::all() {
            metrics.errors_of(error_type).reset();
        }
        for result in ["sent", "failed", "dropped"] {
            metrics.notifications.with_label_values(&[result]);
        }
        Ok(metrics)
    }

    pub(crate) fn errors_of(&self, error_type: ErrorType) -> IntCounter {
        self.errors
            .with_label_values(&[CONTROLLER, error_type.as_str()])
    }

    pub(crate) fn count_changes(&self, done: &[Change]) {
        for change in done {
            if is_applied(change) {
                self.applied.inc();
            }
            self.pruned.inc_by((change.action == Action::Prune).into());
            self.repairs.inc_by(change.repairs_drift.into());
        }
    }

    pub(crate) fn text(&self) -> Result<String> {
        TextEncoder::new().encode_to_string(&self.registry.gather())
    }
}

pub(crate) fn is_applied(change: &Change) -> bool {
    use Action::{Adopt, Create, Replace, Run, Update};
    matches!(change.action, Create | Update | Adopt | Replace | Run)
}

/// Adds an amount to a gauge, and takes it away again when dropped. A gauge thus stays right when
/// an Engine is deleted or a run is cancelled.
pub(crate) struct GaugeShare(IntGauge, i64);

impl GaugeShare {
    pub(crate) fn of(gauge: &IntGauge, amount: usize) -> Self {
        let amount = i64::try_from(amount).unwrap_or_default();
        gauge.add(amount);
        Self(gauge.clone(), amount)
    }
}

impl Drop for GaugeShare {
    fn drop(&mut self) {
        self.0.sub(self.1);
    }
}

/// Makes each metric and registers it in one step, so that none can be left out of `/metrics`.
struct Registrar(Registry);

impl Registrar {
    fn add<M: Collector + Clone + 'static>(&self, metric: M) -> Result<M> {
        self.0.register(Box::new(metric.clone()))?;
        Ok(metric)
    }

    fn counter(&self, name: &str, help: &str) -> Result<IntCounter> {
        self.add(IntCounter::new(name, help)?)
    }

    fn counters(&self, name: &str, help: &str, labels: &[&str]) -> Result<IntCounterVec> {
        self.add(IntCounterVec::new(Opts::new(name, help), labels)?)
    }

    fn gauge(&self, name: &str, help: &str) -> Result<IntGauge> {
        self.add(IntGauge::new(name, help)?)
    }

    fn gauges(&self, name: &str, help: &str, label: &str) -> Result<IntGaugeVec> {
        self.add(IntGaugeVec::new(Opts::new(name, help), &[label])?)
    }

    fn seconds(&self, name: &str, help: &str, label: &str) -> Result<HistogramVec> {
        let options = HistogramOpts::new(name, help).buckets(SECONDS.to_vec());
        self.add(HistogramVec::new(options, &[label])?)
    }
}
