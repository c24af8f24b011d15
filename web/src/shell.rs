//! The document around each page, and the style sheets and scripts that it loads.

use maud::{DOCTYPE, PreEscaped, html};
use secateur_report::html::{SCRIPT, STYLE};
use secateur_report::text::clean;

use crate::address::Address;
use crate::app::App;
use crate::pages::{Page, Stage};
use crate::parts::{self, Tone};
use crate::problem::Result;

const CSS: &str = "text/css; charset=utf-8";
const JAVASCRIPT: &str = "text/javascript; charset=utf-8";

/// The media type and the text of a file under `/assets`.
pub(crate) fn asset(name: &str) -> Option<(&'static str, &'static str)> {
    Some(match name {
        "plan.css" => (CSS, STYLE),
        "plan.js" => (JAVASCRIPT, SCRIPT),
        "ui.css" => (CSS, include_str!("shell/ui.css")),
        "ui.js" => (JAVASCRIPT, include_str!("shell/ui.js")),
        "theme.js" => (JAVASCRIPT, include_str!("shell/theme.js")),
        "logo.svg" => ("image/svg+xml", include_str!("shell/logo.svg")),
        _ => return None,
    })
}

pub(crate) fn title(page: &Page) -> String {
    format!("{} · secateur", clean(&page.title))
}

/// `notice` is what became of the action that led here.
pub(crate) fn document(
    app: &App,
    address: &Address,
    page: &Page,
    notice: Option<&Result<String>>,
) -> String {
    let is_plan = address.segments() == ["plan"];
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title(page)) }
                link rel="icon" href="/assets/logo.svg";
                link rel="stylesheet" href="/assets/plan.css";
                link rel="stylesheet" href="/assets/ui.css";
                script src="/assets/theme.js" {}
                script defer src="/assets/plan.js" {}
                script defer src="/assets/ui.js" {}
            }
            body {
                (PreEscaped(include_str!("shell/icons.svg")))
                a.skip href="#main" { "Skip to the content" }
                header.bar {
                    a.brand href="/" { img src="/assets/logo.svg" alt="" width="22" height="22"; "secateur" }
                    @if app.plan.is_some() && !app.sites.is_empty() {
                        nav aria-label="Pages" {
                            a href="/plan" aria-current=[is_plan.then_some("page")] { "Plan" }
                            a href="/" aria-current=[(!is_plan).then_some("page")] { "Engines" }
                        }
                    }
                    span.where {
                        @match &app.sites[..] {
                            [] => "no cluster",
                            [site] => (clean(&site.name)),
                            sites => { (sites.len()) " contexts" }
                        }
                    }
                    @if app.is_read_only { span.tag { "read-only" } }
                    span #pulse hidden { "Live" }
                    button #shade type="button" title="Light or dark" aria-label="Light or dark" { (parts::icon("shade")) }
                }
                div #lost role="alert" hidden {}
                noscript { p.callout { "Scripts are off, so this page does not update by itself. Reload it." } }
                @if let Some(notice) = notice {
                    div #notice role="status" {
                        @match notice {
                            Ok(words) => (parts::callout(Tone::Good, html! { p { (clean(words)) } })),
                            Err(problem) => (parts::problem(problem)),
                        }
                    }
                }
                main #main tabindex="-1" aria-busy=(page.stage != Stage::Whole) data-address=(address) data-follow=[page.stream()] {
                    (PreEscaped(&page.body))
                }
            }
        }
    };
    document.into_string()
}
