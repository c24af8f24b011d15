//! The plan of the ENGINE on the command line, against each cluster or against `--from`. It is made
//! again whenever a file is saved.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use axum::http::StatusCode;
use futures::future::join_all;
use maud::{Markup, html};
use secateur_applier::{Cluster, Options, Plan};
use secateur_cluster::{Resource, Selector};
use secateur_crds::{ChartRef, Engine};
use secateur_engine::Request;
use secateur_inventory::ENGINE_LABEL;
use secateur_operations::{fresh_loader, offline_request, planning};
use secateur_report::html::{filters, plan};
use secateur_report::text::{clean, clean_lines};

use super::{Follow, Page, Visit};
use crate::files;
use crate::options::PlanOf;
use crate::parts::{self, Tone};
use crate::problem::{Problem, Result};
use crate::site::Site;
use crate::watches::Objects;

/// A plan, after the words for what it is against.
type Planned = (String, Result<Plan>);

pub(super) async fn draw(visit: &mut Visit) -> Result<Page> {
    let app = visit.app.clone();
    let of = app.plan.as_ref().ok_or_else(Problem::no_page)?;
    visit.meanwhile(|| page(of, parts::loading("Planning")));
    let request = of.subject.request(None);
    let mut roots = BTreeSet::from_iter(files::around(&of.file));
    roots.extend(request.source.clone());
    let earlier = of.from.iter().map(Path::new).filter(|it| it.is_file());
    for file in earlier.chain([&*of.file]) {
        roots.extend(files::around(file));
        let outline = fresh_loader().outline(&Request::file(file)).await;
        roots.extend(outline.iter().flat_map(|engine| named_by(engine, file)));
    }
    visit.watches.files(roots).await;
    let mut plans: Vec<Planned> = Vec::new();
    if let Some(from) = &of.from {
        plans.push(compare(of, from).await);
    }
    let made = join_all(app.sites.iter().map(|site| against(of, site))).await;
    for (site, made) in app.sites.iter().zip(made) {
        if let Ok((_, cluster, records)) = &made {
            visit.watches.objects(&site.name, cluster, records.clone());
        }
        plans.push((format!("against {}", site.name), made.map(|it| it.0)));
    }
    let made = Vec::from_iter(plans.iter().filter_map(|it| it.1.as_ref().ok()));
    let content = html! {
        @if !made.is_empty() { (filters(&made)) }
        @for (index, planned) in plans.iter().enumerate() { (section(index, planned, of.from.is_none())) }
    };
    // What went wrong may be a server, and no save would tell that it is back.
    let is_settled = made.len() == plans.len() && made.iter().all(|it| it.unknown.is_empty());
    Ok(page(of, content).following(if is_settled {
        Follow::OnlyWatches
    } else {
        Follow::Here
    }))
}

/// The paths in an Engine's file. Outside a checkout, nothing else tells where its charts are.
fn named_by(engine: &Engine, file: &Path) -> Vec<PathBuf> {
    let (spec, folder) = (&engine.spec, file.parent().unwrap_or(Path::new("")));
    let of_components = spec.components.iter().flat_map(|it| {
        let chart = it.chart.iter().filter_map(|chart| match chart {
            ChartRef::Location(path) => Some(path),
            _ => None,
        });
        chart.chain(&it.values_files).chain(&it.crds)
    });
    let paths = of_components.chain(&spec.values_files).chain(&spec.include);
    paths.map(|it| folder.join(it)).collect()
}

async fn compare(of: &PlanOf, from: &str) -> Planned {
    let compared = async {
        let mut request = offline_request(&*of.subject).await?;
        request.keep_going = true;
        planning::compare(&fresh_loader(), &request, from).await
    };
    match compared.await {
        Ok((plan, sides)) => (sides.described().sentence(str::to_owned), Ok(plan)),
        Err(error) => (format!("from {from}"), Err(error.into())),
    }
}

/// The plan, with the records that change when it is applied.
async fn against(of: &PlanOf, site: &Site) -> Result<(Plan, Cluster, Objects)> {
    let (connection, mut request) = (site.connection().await?, of.subject.request(None));
    request.keep_going = true;
    let mut options = Options::default();
    options.for_review = true;
    connection.home.forget_discovery();
    let (plan, release) = planning::against(connection, &request, &options).await?;
    let (records, owner) = (Resource::records(), &release.owner);
    let own = Selector::Labels(format!("{ENGINE_LABEL}={}", owner.name));
    let records = Objects::new(
        &records.api_version(),
        &records.kind.kind,
        &owner.namespace,
        own,
    );
    Ok((plan, connection.cluster_for(release.engine()), records))
}

fn page(of: &PlanOf, content: Markup) -> Page {
    let file = of.file.display().to_string();
    let body = html! {
        header.title {
            h1 { "Plan for " (clean(&file)) }
            p.lead { "It is made again whenever you save a file. Nothing is written." }
        }
        (content)
    };
    Page::new(format!("Plan for {file}"), body)
}

fn section(index: usize, (against, planned): &Planned, can_be_applied: bool) -> Markup {
    html! {
        article {
            @match planned {
                Ok(planned) => {
                    h2.against { (clean(&planned.engine)) " " span.dim { (clean(against)) } }
                    @for refusal in &planned.refusals { (parts::callout(Tone::Bad, html! { p.said { (clean_lines(refusal)) } })) }
                    (plan(index, planned))
                    @if can_be_applied && planned.changes.iter().any(|it| it.approvable) {
                        p.dim { "To delete what is held too, apply with " code { "--approve " (planned.prune_digest) } }
                    }
                }
                Err(problem) => {
                    h2.against { "No plan " span.dim { (clean(against)) } }
                    (parts::problem(&with_advice(problem)))
                }
            }
        }
    }
}

fn with_advice(problem: &Problem) -> Problem {
    if problem.status != StatusCode::UNPROCESSABLE_ENTITY {
        return problem.clone();
    }
    Problem {
        title: "The Engine cannot be planned".to_owned(),
        advice: "Correct it and save, and the plan appears here.",
        ..problem.clone()
    }
}
