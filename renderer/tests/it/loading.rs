//! Charts in folders and archives.

use std::os::unix::fs::symlink;

use flate2::write::GzEncoder;
use secateur_renderer::{Chart, Error, Listing, ListingOptions, Overrides};

use crate::fixture::{CHART_YAML, chart_files, context, files, refusal, write};

const SHOW_FILES: &str = "# {{ range $path, $_ := .Files }}{{ $path }} {{ end }}";

fn text(chart: Result<Chart, Error>) -> String {
    let options = ListingOptions::default();
    let listing = Listing::render(
        &chart.expect("a chart"),
        &Overrides::default(),
        &context(),
        options,
    );
    String::from_utf8_lossy(&listing.expect("a render").text()).into()
}

/// Names are written raw, since the tar library refuses to write `..`.
fn archive(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for (name, contents) in entries {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_size(contents.len() as u64);
        header.set_cksum();
        tar.append(&header, *contents).expect("room in memory");
    }
    tar.into_inner()
        .and_then(GzEncoder::finish)
        .expect("room in memory")
}

#[test]
fn archive_with_an_archived_subchart_renders() {
    let sub = archive(&[
        ("x/Chart.yaml", b"{name: sub, version: 1.0.0}"),
        ("x/templates/a", b"\xef\xbb\xbfa: 1"),
    ]);
    let top = archive(&[
        ("top/Chart.yaml", CHART_YAML.as_bytes()),
        ("top/./charts/sub-1.0.0.tgz", &sub),
    ]);
    let expected = "---\n# Source: cases/charts/sub/templates/a\na: 1\n";
    assert_eq!(text(Chart::from_archive("top.tgz", &top)), expected);
}

#[test]
fn archive_entry_outside_the_chart_is_refused() {
    for name in [
        "c/../x",
        "c/a/../../x",
        "c//etc/x",
        "c\\..\\x",
        "c/C:/x",
        "Chart.yaml",
    ] {
        let bytes = archive(&[("c/Chart.yaml", CHART_YAML.as_bytes()), (name, b"")]);
        let error = refusal(Chart::from_archive("c.tgz", &bytes));
        assert!(
            error.contains("outside the chart's folder"),
            "{name}: {error}"
        );
    }
}

#[test]
fn archives_within_an_archive_share_one_limit() {
    let zeros = vec![0; 4 << 20];
    let inner = archive(&[("c/Chart.yaml", CHART_YAML.as_bytes()), ("c/zeros", &zeros)]);
    let names: Vec<_> = (0..30)
        .map(|number| format!("c/charts/{number}.tgz"))
        .collect();
    let mut entries: Vec<_> = names
        .iter()
        .map(|name| (name.as_str(), &inner[..]))
        .collect();
    entries.push(("c/Chart.yaml", CHART_YAML.as_bytes()));
    assert!(
        refusal(Chart::from_archive("c.tgz", &archive(&entries))).contains("larger than 100 MiB")
    );
}

#[test]
fn broken_archive_is_refused() {
    let whole = archive(&[("c/Chart.yaml", CHART_YAML.as_bytes())]);
    for bytes in [&whole[..whole.len() / 2], b"text"] {
        assert!(refusal(Chart::from_archive("c.tgz", bytes)).contains("c.tgz is not a chart"));
    }
}

#[test]
fn folder_honours_helmignore_and_odd_names() {
    let folder = tempfile::tempdir().unwrap();
    let more = [
        ("templates/a", SHOW_FILES),
        (".helmignore", "skip/\r\n.*"),
        ("skip/a", ""),
        ("é b/c", ""),
    ];
    write(folder.path(), &chart_files(&more));
    assert!(text(Chart::load(folder.path())).ends_with("\n# é b/c\n"));
}

#[test]
fn link_may_lead_into_the_chart_or_to_a_subchart_but_not_out() {
    let folder = tempfile::tempdir().unwrap();
    let (chart, sub) = (folder.path().join("chart"), folder.path().join("sub"));
    write(
        &chart,
        &chart_files(&[("templates/a", SHOW_FILES), ("charts/.keep", "")]),
    );
    write(
        &sub,
        &files(&[
            ("Chart.yaml", "{name: sub, version: 1.0.0}"),
            ("templates/b", "b: 1"),
        ]),
    );
    symlink("Chart.yaml", chart.join("inside")).unwrap();
    symlink(&sub, chart.join("charts/sub")).unwrap();
    let output = text(Chart::load(&chart));
    assert!(
        output.contains("# inside") && output.contains("b: 1"),
        "{output}"
    );

    symlink(sub.join("Chart.yaml"), chart.join("outside")).unwrap();
    assert!(refusal(Chart::load(&chart)).contains("outside is a link that leads out"));
}

#[test]
fn loop_of_links_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), &chart_files(&[]));
    symlink(".", folder.path().join("again")).unwrap();
    assert!(refusal(Chart::load(folder.path())).contains("again/again/again"));
}

#[test]
fn missing_dependency_can_be_added() {
    let top = "{apiVersion: v2, name: top, version: 1.0.0, dependencies: [{name: cases, version: 1.x, repository: r}]}";
    let top = Chart::from_files("top", files(&[("Chart.yaml", top)])).unwrap();
    assert_eq!(top.missing_dependencies()[0].repository, "r");
    let sub = Chart::from_files("sub", chart_files(&[("templates/a", "a: 1")])).unwrap();
    assert!(text(Ok(top.with_dependency(sub))).contains("top/charts/cases/templates/a"));
}
