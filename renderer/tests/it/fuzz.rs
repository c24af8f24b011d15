//! Seeded noise for the parsers that we wrote: none may panic or hang. `FUZZ_ROUNDS` makes a run longer.

use fastrand::Rng;
use secateur_renderer::{Overrides, VersionRange, yaml};

use crate::fixture::render;

/// `·` separates the pieces.
pub(crate) const YAML_PIECES: &str = "a·b: ·c:·- ·- ·\n·\n·\n ·\n  ·\n  · ·\t·? ·: ·[·]·{·}·,·\"·'·\\·|·>·|+·>-·|2·#· #·&a ·*a·<<: ·!!str ·! ·---·...·%·é·1·0x·.·~·\r·\"q\"·'q'";

pub(crate) fn noise(rng: &mut Rng, pieces: &str, most: usize) -> String {
    let pieces: Vec<_> = pieces.split('·').collect();
    (0..rng.usize(1..=most))
        .map(|_| pieces[rng.usize(..pieces.len())])
        .collect()
}

pub(crate) fn rounds(usual: u64) -> std::ops::Range<u64> {
    let factor = std::env::var("FUZZ_ROUNDS").map_or(1, |text| text.parse().expect("a number"));
    0..usual * factor
}

/// Also checks that the noise is neither all accepted nor all refused.
fn fuzz(usual: u64, pieces: &str, accepts: impl Fn(&str) -> bool) {
    let mut seen = [false; 2];
    for seed in rounds(usual) {
        let text = noise(&mut Rng::with_seed(seed), pieces, 14);
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| accepts(&text)));
        seen[usize::from(outcome.unwrap_or_else(|_| panic!("on {text:?}")))] = true;
    }
    assert_eq!(seen, [true; 2]);
}

#[test]
fn templates() {
    let pieces = "{{·}}·{{- · -}}·}}{{·/*·*/· · ·if ·else ·end·range ·with ·define ·block ·break·$a·$·:=·=·,·|·(·)·.·.a·\"·\"a\"·`·'·\\·\\u·\\x·1·0x·_·e·-·+·i·é·\n·nil·and ·index ·printf ·\"%·[1]·*";
    fuzz(2_000, pieces, |text| {
        let result = render(&[("templates/NOTES.txt", &format!("{{{{{text}}}}}"))]);
        assert!(
            !result
                .as_ref()
                .is_err_and(|error| error.to_string().contains("panicked"))
        );
        result.is_ok()
    });
}

#[test]
fn yaml_documents() {
    fuzz(30_000, YAML_PIECES, |text| {
        yaml::documents("f", text.as_bytes()).is_ok()
    });
}

#[test]
fn yaml_scalars() {
    let pieces = "0·1·9·99999999999·x·o·b·e·_·.·-·+·:·inf·é·!!int ·!!float ·!!binary ·=·\"·\\u·\\U";
    fuzz(20_000, pieces, |text| {
        yaml::documents("f", format!("{text}: {text}").as_bytes()).is_ok()
    });
}

#[test]
fn assignments() {
    fuzz(
        20_000,
        "a·b·=·=·.·,·[·]·[0]·[2]·{·}·\\·1·-·null·é·\"· ",
        |text| {
            let mut values = Overrides::default();
            let results = [
                values.set(text),
                values.set_json(text),
                values.set_literal(text),
            ];
            results.iter().any(Result::is_ok)
        },
    );
}

#[test]
fn version_ranges() {
    let pieces = "1·0·.·.·x·*·v·^·~·>·<·=·!·||·,· · - ·-rc·+b·18446744073709551615·é";
    fuzz(20_000, pieces, |text| {
        VersionRange::parse(text).is_ok_and(|range| range.matches("1.0.0") | range.matches(text))
    });
}
