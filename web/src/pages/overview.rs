//! An Engine's first page: its components as a graph, what they wait for, their objects, and its events.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use kube::ResourceExt;
use maud::{Markup, html};
use secateur_applier::{Cluster, Installed, InstalledObject, State, engine_events};
use secateur_cluster::{Resource, Selector};
use secateur_crds::ComponentState as Reported;
use secateur_inventory::{ENGINE_LABEL, Owner};
use secateur_operations::status::{self, ComponentState, Status};
use secateur_operations::steering;
use secateur_report::text::{clean, clean_lines, count};

use super::graph::{self, Node};
use super::heading::Heading;
use super::{Page, Visit};
use crate::address::Address;
use crate::parts::{self, Tone, Words};
use crate::problem::Result;
use crate::site::Need;
use crate::watches::Objects;

/// A status older than this is not shown even for the moment that it takes to read a new one.
const RECENT: Duration = Duration::from_secs(90);
/// Past this many namespaces, one watch of a kind covers the cluster.
const FEW_NAMESPACES: usize = 3;
const MOST_EXPLAINED: usize = 5;

pub(super) async fn draw(visit: &mut Visit, heading: &Heading) -> Result<Page> {
    let key = format!("{} {:?}", heading.address, heading.engine.uid());
    let recent = visit
        .app
        .statuses
        .get(&key)
        .filter(|it| it.0.elapsed() < RECENT);
    let recent = recent.as_ref().map(|it| &*it.1);
    visit.meanwhile(|| {
        let objects = recent.ok_or_else(|| parts::loading("Reading the objects"));
        page(&visit.address, heading, objects, html! {})
    });
    let home = &heading.home.home;
    let (status, events) = futures::join!(read(heading), engine_events(home, &heading.engine));
    let uid = Selector::Field(
        "involvedObject.uid",
        heading.engine.uid().unwrap_or_default(),
    );
    visit.watches.objects(
        &heading.site.name,
        home,
        Objects::new("v1", "Event", "default", uid),
    );
    let events = html! { h2 { "Events" } (parts::events(&events)) };
    let (status, cluster) = match status {
        Ok(read) => read,
        Err(problem) if problem.is_outage() => return Err(problem),
        // The controller's report still says how each component is doing.
        Err(problem) => {
            return Ok(page(
                &visit.address,
                heading,
                Err(parts::problem(&problem)),
                events,
            ));
        }
    };
    visit
        .app
        .statuses
        .put(key, (Instant::now(), status.clone()));
    watch(visit, heading, &cluster, &status);
    Ok(page(&visit.address, heading, Ok(&status), events))
}

async fn read(heading: &Heading) -> Result<(Arc<Status>, Cluster)> {
    let connection = heading.reader().await?;
    let engine = status::as_applied(&connection, &heading.engine).await?;
    let cluster = connection.cluster_for(&engine);
    Ok((Arc::new(status::of(&connection, engine).await?), cluster))
}

fn watch(visit: &mut Visit, heading: &Heading, cluster: &Cluster, status: &Status) {
    let (context, owner) = (&heading.site.name, Owner::of(&status.engine));
    let (records, own) = (
        Resource::records(),
        format!("{ENGINE_LABEL}={}", owner.name),
    );
    let records = Objects::new(
        &records.api_version(),
        &records.kind.kind,
        &owner.namespace,
        Selector::Labels(own),
    );
    visit.watches.objects(context, cluster, records);
    let (mut kinds, mut is_missing) = (BTreeMap::<_, BTreeSet<&str>>::new(), false);
    for InstalledObject { object, state, .. } in status.components.iter().flat_map(|it| &it.objects)
    {
        let kind = (
            &*object.api_version,
            &*object.kind,
            Selector::Labels(owner.selector()),
        );
        kinds.entry(kind).or_default().insert(&object.namespace);
        // A workload's status does not change when its pod fails in another way.
        if matches!(state, State::Waiting | State::Failed) && !object.namespace.is_empty() {
            kinds
                .entry(("v1", "Pod", Selector::All))
                .or_default()
                .insert(&object.namespace);
        }
        is_missing |= matches!(state, State::Absent | State::Unknown);
    }
    for ((api_version, kind, selector), mut namespaces) in kinds {
        if namespaces.len() > FEW_NAMESPACES {
            namespaces = [""].into();
        }
        for namespace in namespaces {
            visit.watches.objects(
                context,
                cluster,
                Objects::new(api_version, kind, namespace, selector.clone()),
            );
        }
    }
    if is_missing && heading.site.doubt_discovery(&heading.home) {
        visit.watches.bell.notify_one();
    }
}

/// Without a status, the markup stands in for the objects.
fn page(
    address: &Address,
    heading: &Heading,
    status: Result<&Status, Markup>,
    events: Markup,
) -> Page {
    let components = match status {
        Ok(status) => installed(heading, status),
        Err(_) => reported(heading),
    };
    let chosen = address.get("component");
    let nodes = Vec::from_iter(components.iter().map(|it| Node {
        name: &it.name,
        after: &it.after,
        tone: it.tone,
        words: &it.words,
        is_chosen: it.name == chosen,
        link: address.filtered("component", if it.name == chosen { "" } else { &it.name }),
    }));
    let mut explained = Vec::from_iter(
        components
            .iter()
            .filter(|it| !it.remarks.is_empty() && (chosen.is_empty() || it.name == chosen)),
    );
    explained.sort_by_key(|it| it.tone);
    let content = html! {
        (next_step(heading))
        section #components {
            h2 { "Components " span.dim { (components.len()) } }
            @if !nodes.is_empty() {
                (graph::draw(&nodes))
            } @else if heading.engine.spec.only_sweeps() {
                (parts::empty("This Engine installs nothing", "It has `mode: Sweep`. What it has found is under Deletions."))
            } @else if status.is_ok() {
                (parts::empty("No component is installed yet", "If that lasts, check that a controller runs, and read the message above."))
            }
            @for component in explained.iter().take(MOST_EXPLAINED) {
                (parts::callout(component.tone, html! {
                    p { b { (clean(&component.name)) } }
                    @for remark in &component.remarks { p.said { (clean_lines(remark)) } }
                }))
            }
            @if explained.len() > MOST_EXPLAINED { p.dim { "Choose a component to see what it waits for." } }
        }
        section #objects {
            @match status {
                Ok(status) => (objects(address, heading, status)),
                Err(instead) => { h2 { "Objects" } (instead) }
            }
        }
        section #events { (events) }
    };
    heading.around("", content)
}

fn next_step(heading: &Heading) -> Markup {
    let step = |tone, words: &str, page, label| {
        parts::callout(
            tone,
            html! { div.step { p { (words) } a.button href=(heading.address.join(page)) { (label) } } },
        )
    };
    match Need::of(&heading.engine) {
        Need::Approval => step(
            Tone::Held,
            "A deletion waits for your approval.",
            "deletions",
            "Review it",
        ),
        Need::Repair => step(
            Tone::Bad,
            "This Engine is not ready.",
            "changes",
            "See what its last release changed",
        ),
        _ => html! {},
    }
}

/// What the page says of one component.
struct Component {
    name: String,
    after: Vec<String>,
    tone: Tone,
    words: String,
    /// Why it failed, and what it waits for.
    remarks: Vec<String>,
}

/// By the Engine alone, which is known at once.
fn reported(heading: &Heading) -> Vec<Component> {
    let reports = heading.engine.status.iter().flat_map(|it| &it.components);
    Vec::from_iter(reports.map(|report| {
        let settings = heading.engine.spec.component(&report.name);
        let waits = report
            .waiting_for
            .iter()
            .map(|it| format!("waits for {it}"));
        Component {
            name: report.name.clone(),
            after: settings.map(|it| it.depends_on.clone()).unwrap_or_default(),
            tone: match report.state {
                Reported::Ready => Tone::Good,
                Reported::Failed => Tone::Bad,
                Reported::Removing => Tone::Held,
                Reported::Pending | Reported::Progressing => Tone::Busy,
            },
            words: format!("{:?}", report.state).to_lowercase(),
            remarks: report.message.iter().cloned().chain(waits).collect(),
        }
    }))
}

/// By the live objects, with the controller's words where those have none.
fn installed(heading: &Heading, status: &Status) -> Vec<Component> {
    let mut reports = BTreeMap::from_iter(
        reported(heading)
            .into_iter()
            .map(|it| (it.name.clone(), it)),
    );
    let component = |it: &Installed| {
        let (state, settings) = (
            ComponentState::of(it),
            status.engine.spec.component(&it.name),
        );
        let ready = it
            .objects
            .iter()
            .filter(|it| it.state == State::Ready)
            .count();
        let (tone, word) = match state {
            _ if status.is_external(it) => (Tone::Idle, "external".to_owned()),
            _ if it.suspended => (Tone::Idle, "suspended".to_owned()),
            ComponentState::Ready => (Tone::Good, state.to_string()),
            ComponentState::Failed | ComponentState::Incomplete => (Tone::Bad, state.to_string()),
            ComponentState::Progressing if heading.verdict.state == "Timeout" => {
                (Tone::Bad, "overdue".to_owned())
            }
            ComponentState::Removed => (Tone::Held, state.to_string()),
            _ => (Tone::Busy, state.to_string()),
        };
        let waits = status
            .dependencies_awaited(it)
            .into_iter()
            .map(|it| format!("waits for {it}"));
        let mut remarks = Vec::from_iter(it.failure.clone().into_iter().chain(waits));
        if remarks.is_empty() && tone <= Tone::Busy {
            remarks.extend(
                reports
                    .remove(&it.name)
                    .into_iter()
                    .flat_map(|it| it.remarks),
            );
        }
        Component {
            name: it.name.clone(),
            after: settings.map(|it| it.depends_on.clone()).unwrap_or_default(),
            tone,
            words: format!("{word} · {ready}/{}", it.objects.len()),
            remarks,
        }
    };
    status.components.iter().map(component).collect()
}

fn objects(address: &Address, heading: &Heading, status: &Status) -> Markup {
    let (words, chosen) = (Words::of(address), address.get("component"));
    let components = status
        .components
        .iter()
        .filter(|it| chosen.is_empty() || it.name == chosen);
    let mut rows = Vec::from_iter(
        components.flat_map(|component| component.objects.iter().map(|it| (&component.name, it))),
    );
    let (all, unready) = (
        rows.len(),
        rows.iter().filter(|it| it.1.state != State::Ready).count(),
    );
    rows.retain(|(component, it)| {
        let (object, state) = (&it.object, parts::object_state(it.state).1);
        words.are_in(&[
            &object.kind,
            &object.namespace,
            &object.name,
            component,
            state,
            &it.reason,
        ])
    });
    rows.sort_by_key(|(_, it)| parts::object_state(it.state).0);
    let (shown, pager) = parts::paged(address, &rows);
    html! {
        h2 {
            "Objects" @if !chosen.is_empty() { " of " (clean(chosen)) } " "
            span.dim { (all) @if unready > 0 { ", " (unready) " not ready" } }
            @if !chosen.is_empty() { " " a.next href=(address.filtered("component", "")) { "Show all" } }
        }
        @if all == 0 {
            p.dim { "None is recorded." }
        } @else {
            (parts::search(address, "Search objects", &[], html! {}))
            @if shown.is_empty() {
                (parts::empty("No object matches", &format!("Change the search to see any of the {}.", count(all, "object"))))
            } @else {
                table.card {
                    thead { tr { th { "Object" } th { "Health" } th { "Kind" } th { "Namespace" } th { "Component" } th { "Why" } } }
                    tbody { @for (component, object) in shown { (row(heading, component, object)) } }
                }
                (pager)
            }
        }
    }
}

fn row(heading: &Heading, component: &str, installed: &InstalledObject) -> Markup {
    let (object, (tone, word)) = (&installed.object, parts::object_state(installed.state));
    let page = heading.address_of_object([
        &object.api_version,
        &object.kind,
        &object.namespace,
        &object.name,
    ]);
    let pending = steering::pending(&heading.engine).iter().find(|it| {
        (&it.name, &it.kind) == (&object.name, &object.kind)
            && it.namespace.as_deref().unwrap_or_default() == object.namespace
    });
    let fate = pending.map(|it| {
        if it.action == "hold" {
            "Held"
        } else {
            "To be pruned"
        }
    });
    html! {
        tr id={ "object:" (page) } {
            th.name scope="row" { a href=(page) { (clean(&object.name)) } }
            td.status { (parts::state(tone, word)) }
            td.brief { (clean(&object.kind)) }
            td.brief data-label="in" { (clean(&object.namespace)) }
            td.brief data-label="of" { (clean(component)) }
            td.words {
                (clean(&installed.reason))
                @if let Some(fate) = fate { " " a.next href=(heading.address.join("deletions")) { (fate) } }
            }
        }
    }
}
