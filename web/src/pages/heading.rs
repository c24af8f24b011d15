//! The top of each of an Engine's pages: its state, its actions and its tabs.

use std::sync::Arc;

use kube::ResourceExt;
use maud::{Markup, html};
use secateur_applier::Cluster;
use secateur_cluster::Selector;
use secateur_crds::Engine;
use secateur_inventory::ENGINE_LABEL;
use secateur_operations::Connection;
use secateur_operations::engines::{self, Verdict};
use secateur_operations::steering;
use secateur_report::text::{clean, clean_lines};

use super::{Page, Visit};
use crate::address::Address;
use crate::parts::{self, Tone};
use crate::problem::{Problem, Result};
use crate::site::{Need, Site};
use crate::watches::Objects;

/// An Engine as it is now, and what its pages have in common.
pub(super) struct Heading {
    pub(super) site: Arc<Site>,
    pub(super) engine: Engine,
    pub(super) verdict: Verdict,
    /// To the cluster that the Engine is stored on.
    pub(super) home: Connection,
    /// The address of its first page.
    pub(super) address: Address,
    pub(super) may_act: bool,
    tab: &'static str,
}

impl Heading {
    pub(super) async fn read(visit: &mut Visit, name: &str) -> Result<Self> {
        let site = visit.app.site(&visit.address)?;
        let itself = Objects::named("secateur.dev/v1alpha1", "Engine", "", name);
        visit
            .watches
            .objects(&site.name, &site.connection().await?.home, itself);
        let (engine, home) = site.engine(name).await?;
        let tab = match visit.address.segments().get(2) {
            Some(&"deletions") => "deletions",
            Some(&("history" | "changes" | "rollback")) => "history",
            _ => "",
        };
        Ok(Self {
            verdict: Verdict::of(&engine),
            address: site.address_of(name),
            may_act: !visit.app.is_read_only,
            site,
            engine,
            home,
            tab,
        })
    }

    pub(super) fn name(&self) -> &str {
        &self.verdict.name
    }

    /// To where the Engine is installed. It does not take on the Engine's ServiceAccount, which few
    /// who may look are allowed to do, and which need not be allowed to read events or logs.
    pub(super) async fn reader(&self) -> Result<Connection> {
        Ok(self.home.to(&self.engine).await?.as_the_user())
    }

    pub(super) async fn cluster(&self) -> Result<Cluster> {
        Ok(self.reader().await?.cluster_for(&self.engine))
    }

    /// Has the page drawn again when a release begins or ends.
    pub(super) fn watch_snapshots(&self, visit: &mut Visit, cluster: &Cluster) {
        let own = Selector::Labels(format!("{ENGINE_LABEL}={}", self.name()));
        let secrets = Objects::new("v1", "Secret", &self.engine.spec.target_namespace, own);
        visit.watches.objects(&self.site.name, cluster, secrets);
    }

    pub(super) fn address_of_object(
        &self,
        [api_version, kind, namespace, name]: [&str; 4],
    ) -> Address {
        let page = self.address.join("object").with("apiVersion", api_version);
        page.with("kind", kind)
            .with("namespace", namespace)
            .with("name", name)
    }

    /// A page of the Engine, with `content` under the heading.
    pub(super) fn around(&self, title: &str, content: Markup) -> Page {
        let title = match title {
            "" => self.name().to_owned(),
            title => format!("{title} · {}", self.name()),
        };
        Page::new(
            title,
            html! { (self.top()) (self.tabs()) div #content { (content) } },
        )
    }

    /// Someone who may not read one thing can still see the Engine's state and use its other tabs.
    pub(super) fn around_problem(&self, problem: Problem) -> Result<Page> {
        if problem.is_outage() {
            return Err(problem);
        }
        let page = self.around(&problem.title, parts::problem(&problem));
        Ok(Page {
            status: problem.status,
            ..page
        })
    }

    fn top(&self) -> Markup {
        let (verdict, spec) = (&self.verdict, &self.engine.spec);
        let action = |name, label| parts::button(&self.address.join(name), name, label, &[]);
        html! {
            nav.crumbs aria-label="Breadcrumb" {
                a href="/" { "Engines" }
                @if !self.site.key.is_empty() { a href=(Address::root().with("context", &self.site.key)) { (clean(&self.site.name)) } }
            }
            header.title {
                h1 { (clean(self.name())) " " (parts::engine_state(Need::of(&self.engine), verdict)) }
                @if self.may_act {
                    div.actions {
                        @if spec.suspend() { (action("resume", "Resume")) } @else { (action("reconcile", "Reconcile")) (action("suspend", "Suspend")) }
                    }
                }
                p.lead {
                    (clean_lines(&parts::message(verdict)))
                    @if !engines::is_answered(&self.engine) { " " (parts::state(Tone::Busy, "a request waits for the controller")) }
                }
                dl.facts {
                    div { dt { "Revision" } dd { (parts::revision(verdict.revision.as_deref())) } }
                    @if let Some(since) = &verdict.since { div { dt { "Since" } dd { (parts::age(since.parse().ok(), " ago")) } } }
                    div { dt { "Namespace" } dd { (clean(&spec.target_namespace)) } }
                    @if let Some(url) = self.source() { div { dt { "Source" } dd { (clean(&url)) } } }
                    @if !spec.depends_on.is_empty() {
                        div { dt { "After" } dd { @for it in &spec.depends_on { a href=(self.site.address_of(&it.name)) { (clean(&it.name)) } " " } } }
                    }
                }
            }
        }
    }

    /// The URL of its repository or artifact, without any login.
    fn source(&self) -> Option<String> {
        let source = serde_json::to_value(self.engine.spec.source.as_ref()?).ok()?;
        let url = source
            .as_object()?
            .values()
            .find_map(|it| it["url"].as_str())?;
        let place = url.split_once("://").map_or(url, |it| it.1);
        let place = place.rsplit('@').next()?;
        place.split('?').next().map(str::to_owned)
    }

    fn tabs(&self) -> Markup {
        let pending = steering::pending(&self.engine).len();
        let current = |tab| (self.tab == tab).then_some("page");
        html! {
            nav.tabs aria-label={ "Pages of " (self.engine.name_any()) } {
                a href=(self.address) aria-current=[current("")] { "Overview" }
                a href=(self.address.join("deletions")) aria-current=[current("deletions")] {
                    "Deletions"
                    @if pending > 0 { " " span.number { (pending) @if steering::is_cut_off(&self.engine) { "+" } } }
                }
                a href=(self.address.join("history")) aria-current=[current("history")] { "History" }
            }
        }
    }
}
