//! The arguments of `secateur template` that name the chart, and the loading or fetching of it.

use std::path::Path;
use std::time::Duration;

use secateur_engine::with_chart_version;
use secateur_renderer::Chart;
use secateur_source::{Fetcher, Mode, Options, Remote};

use super::Error;

#[derive(clap::Args)]
#[group(id = "chart-flags")]
pub(super) struct Args {
    /// A folder, a .tgz, an oci:// URL, a chart in --repo, or REPO/CHART after `helm repo add`
    chart: String,
    /// The URL of a Helm repository
    #[arg(long, value_name = "URL")]
    repo: Option<String>,
    /// The version or range of a remote chart [default: the latest release]
    #[arg(long, value_name = "RANGE")]
    version: Option<String>,
}

impl Args {
    pub(super) fn load(&self) -> Result<Chart, Error> {
        let chart = self.chart.as_str();
        match &self.repo {
            Some(url) => self.fetch(url, Some(chart)),
            None if chart.starts_with("oci://") => self.fetch(chart, None),
            None if let Some((repository, name)) = saved_repository(chart) => {
                let fetched = self.fetch(&format!("@{repository}"), Some(name));
                fetched.map_err(|error| {
                    format!("the chart {chart} does not exist here, and as REPO/CHART: {error}")
                        .into()
                })
            }
            None => Ok(Chart::load(Path::new(chart))?),
        }
    }

    fn fetch(&self, url: &str, name: Option<&str>) -> Result<Chart, Error> {
        let text = self.version.as_deref().unwrap_or("*");
        let (fetcher, remote) = (Fetcher::new(Options::new(Mode::User)), Remote::new(url));
        let archive = with_chart_version(text, |version| match name {
            Some(name) => fetcher.helm_chart(&remote, name, version, Duration::ZERO),
            None => fetcher.oci_chart(&remote, version, Duration::ZERO),
        })??;
        Ok(Chart::from_archive(&archive.label, &archive.bytes)?)
    }
}

/// `bitnami/redis` is a repository and a chart, unless it looks like a path.
fn saved_repository(chart: &str) -> Option<(&str, &str)> {
    let (repository, name) = chart.split_once('/')?;
    let is_path = matches!(repository, "" | "." | "..")
        || name.is_empty()
        || name.contains('/')
        || Path::new(chart).exists();
    (!is_path).then_some((repository, name))
}
