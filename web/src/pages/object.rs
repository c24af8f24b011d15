//! One object of an Engine: its health, its failing pods with their logs, its events and its manifest.
//! With `origin` in the address it tells where the object came from instead, as `secateur why` does.

use maud::{Markup, html};
use secateur_applier::{Cluster, Inspection, Object, TroubledPod, inspect};
use secateur_cluster::Selector;
use secateur_inventory::split_api_version;
use secateur_operations::{history, status};
use secateur_report::text::{clean, clean_lines, unstyled};
use secateur_report::yaml;

use super::heading::Heading;
use super::{Page, Visit};
use crate::address::Address;
use crate::parts::{self, Tone};
use crate::problem::Result;
use crate::watches::Objects;

pub(super) async fn draw(visit: &mut Visit, heading: &Heading) -> Result<Page> {
    let address = visit.address.clone();
    let names = ["apiVersion", "kind", "namespace", "name"].map(|it| address.get(it));
    let [api_version, kind, namespace, name] = names;
    let title = format!("{kind} {name}");
    visit.meanwhile(|| heading.around(&title, parts::loading("Reading the object")));
    let connection = heading.reader().await?;
    let engine = status::as_applied(&connection, &heading.engine).await?;
    let cluster = connection.cluster_for(&engine);
    let context = &heading.site.name;
    visit.watches.objects(
        context,
        &cluster,
        Objects::named(api_version, kind, namespace, name),
    );
    let inspection = inspect(&cluster, &connection.home, &engine, names).await?;
    let pods = inspection.pod_selector.clone().map(Selector::Labels);
    let pods = pods.map(|it| Objects::new("v1", "Pod", namespace, it));
    let subjects = inspection.pods.iter().map(|it| &*it.name).chain([name]);
    let events = subjects.map(|name| {
        let about = Selector::Field("involvedObject.name", name.to_owned());
        Objects::new(
            "v1",
            "Event",
            if namespace.is_empty() {
                "default"
            } else {
                namespace
            },
            about,
        )
    });
    for objects in events.chain(pods) {
        visit.watches.objects(context, &cluster, objects);
    }
    let rest = match address.get("origin") {
        "" => live(&inspection),
        _ => origin(&cluster, &inspection.object).await?,
    };
    Ok(heading.around(
        &title,
        html! { (top(&address, heading, &inspection)) (rest) },
    ))
}

fn top(address: &Address, heading: &Heading, inspection: &Inspection) -> Markup {
    let (tone, word) = parts::object_state(inspection.state);
    let shows_origin = !address.get("origin").is_empty();
    html! {
        header.title {
            h2 { (clean(&inspection.object.to_string())) " " (parts::state(tone, word)) }
            div.actions {
                @if shows_origin { a.button href=(address.with("origin", "")) { "Live object" } }
                @else { a.button href=(address.with("origin", 1)) { "Where it came from" } }
            }
            p.lead {
                "In component " a href=(heading.address.with("component", &inspection.component)) { (clean(&inspection.component)) }
                @if !inspection.reason.is_empty() { ": " (clean(&inspection.reason)) }
            }
        }
    }
}

fn live(inspection: &Inspection) -> Markup {
    html! {
        @if let Some(manifest) = &inspection.manifest {
            @for pod in &inspection.pods { (troubled(pod)) }
            section #events { h3 { "Events" } (parts::events(&inspection.events)) }
            section #manifest {
                h3 { "Live manifest " span.dim { "with secret values hidden" } }
                pre.card.listing tabindex="0" { (highlighted(&yaml::object(manifest))) }
            }
        } @else {
            (parts::empty("It is not on the cluster", "If the release still renders it, the controller's next run creates it."))
        }
    }
}

fn troubled(pod: &TroubledPod) -> Markup {
    html! {
        section.pod id={ "pod:" (pod.name) } {
            (parts::callout(Tone::Bad, html! { p { b { "Pod " (clean(&pod.name)) } } p.said { (clean_lines(&pod.reason)) } }))
            @for (container, log) in &pod.logs {
                h3 { "Last log lines " span.dim { "of container " (clean(container)) } }
                @match log {
                    Ok(lines) if lines.is_empty() => p.dim { "It has printed nothing." },
                    Ok(lines) => pre.card.listing.log tabindex="0" { (printed(lines)) },
                    Err(why) => p.dim { (clean(why)) },
                }
            }
            @if pod.events.as_ref().is_ok_and(|it| !it.is_empty()) { h3 { "Events of the pod" } (parts::events(&pod.events)) }
        }
    }
}

/// Programs colour their logs and indent their stack traces, and neither should be spelt out.
fn printed(lines: &str) -> String {
    clean_lines(&unstyled(lines).replace('\t', "    "))
}

/// Sets each line's key apart. That is only for the eye, so it need not be right inside a long text.
fn highlighted(yaml: &str) -> Markup {
    html! {
        @for line in yaml.lines().map(clean) {
            @let start = line.len() - line.trim_start_matches([' ', '-']).len();
            @let end = line.find(": ").or(line.strip_suffix(':').map(str::len));
            @match end.filter(|end| *end > start && !line[start..*end].contains(' ')) {
                Some(end) => { (line[..start]) span.key { (line[start..end]) } (line[end..]) }
                None => (line),
            }
            "\n"
        }
    }
}

async fn origin(cluster: &Cluster, object: &Object) -> Result<Markup> {
    let kind = match split_api_version(&object.api_version).0 {
        "" => object.kind.clone(),
        group => format!("{}.{group}", object.kind),
    };
    let namespace = Some(&*object.namespace).filter(|it| !it.is_empty());
    let explanations = history::why(cluster, &kind, &object.name, namespace).await?;
    Ok(html! {
        @for explanation in explanations.iter().filter(|it| it.object.kind == object.kind) {
            dl.origin.card {
                @for (name, fact) in history::facts(explanation) { dt { (name) } dd { (clean(&fact)) } }
            }
        }
    })
}
