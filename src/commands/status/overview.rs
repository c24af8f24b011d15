//! `secateur status` with no ENGINE: a row for each Engine on the cluster, as its controller sees it.

use secateur_applier::Target;
use secateur_operations::Connection;
use secateur_operations::engines::{self, Verdict};
use secateur_report::text::{GREEN, RED, YELLOW, clean, columns, count};
use serde_json::{Value, json};

use crate::error::Result;
use crate::fleet::Report;
use crate::terminal::short;

/// A row stays one line. `status NAME` has the whole message.
const LONGEST_MESSAGE: usize = 120;

pub(super) struct Overview(Vec<Verdict>);

pub(super) async fn read(target: Target) -> Result<Overview> {
    let engines = engines::list(&Connection::open(&target).await?.home).await?;
    Ok(Overview(engines.iter().map(Verdict::of).collect()))
}

impl Overview {
    pub(super) fn is_ready(&self) -> bool {
        self.0.iter().all(|it| it.ready)
    }
}

fn row(verdict: &Verdict) -> [String; 7] {
    let style = match verdict.state.as_str() {
        "Held" | "Pending" | "Progressing" | "Deleting" | "Suspended" => YELLOW,
        _ if verdict.ready => GREEN,
        _ => RED,
    };
    let line = verdict.message.lines().next().unwrap_or_default();
    let shown = &line[..line.floor_char_boundary(LONGEST_MESSAGE)];
    [
        clean(&verdict.name),
        if verdict.ready { "yes" } else { "no" }.to_owned(),
        format!("{style}{}{style:#}", clean(&verdict.state)),
        clean(verdict.revision.as_deref().map_or("-", short)),
        verdict.held.to_string(),
        verdict.since.clone().unwrap_or("-".to_owned()),
        clean(shown) + if shown == verdict.message { "" } else { "..." },
    ]
}

impl Report for Overview {
    fn text(&self) -> String {
        if self.0.is_empty() {
            return "The cluster has no Engine. For one that is applied from a file, give that file.\n".to_owned();
        }
        let head = [
            "ENGINE", "READY", "STATE", "REVISION", "HELD", "SINCE", "MESSAGE",
        ]
        .map(str::to_owned);
        format!(
            "{}\n{}\n",
            columns("", [head].into_iter().chain(self.0.iter().map(row))),
            self.summary()
        )
    }

    fn json(&self) -> Value {
        json!({"engines": self.0})
    }

    fn summary(&self) -> String {
        let ready = self.0.iter().filter(|it| it.ready).count();
        format!("{ready} of {} ready.", count(self.0.len(), "Engine"))
    }
}
