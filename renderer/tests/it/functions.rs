//! The list of Helm's functions, their limits, and where their randomness comes from.

use std::collections::BTreeSet;
use std::time::{Duration, UNIX_EPOCH};

use secateur_renderer::{Chart, Context, Listing, ListingOptions, Overrides};

use crate::fixture::{chart_files, context, helm, refusal, render, text_files};

/// Go's builtins, Sprig 3.3.0 without `env` and `expandenv`, and Helm's own.
const NAMES: &str = "
    abbrev abbrevboth add add1 add1f addf adler32sum ago all and any append atoi b32dec b32enc
    b64dec b64enc base bcrypt biggest buildCustomCert call camelcase cat ceil chunk clean
    coalesce compact concat contains date date_in_zone date_modify dateInZone dateModify
    decryptAES deepCopy deepEqual default derivePassword dict dig dir div divf duration
    durationRound empty encryptAES eq ext fail first float64 floor fromJson fromJsonArray
    fromToml fromYaml fromYamlArray ge genCA genCAWithKey genPrivateKey genSelfSignedCert
    genSelfSignedCertWithKey genSignedCert genSignedCertWithKey get getHostByName gt has
    hasKey hasPrefix hasSuffix hello html htmlDate htmlDateInZone htpasswd include indent index
    initial initials int int64 isAbs join js kebabcase keys kindIs kindOf last le len list
    lookup lower lt max maxf merge mergeOverwrite min minf mod mul mulf must_date_modify
    mustAppend mustChunk mustCompact mustDateModify mustDeepCopy mustFirst mustFromJson mustHas
    mustInitial mustLast mustMerge mustMergeOverwrite mustPrepend mustPush mustRegexFind
    mustRegexFindAll mustRegexMatch mustRegexReplaceAll mustRegexReplaceAllLiteral
    mustRegexSplit mustRest mustReverse mustSlice mustToDate mustToJson mustToPrettyJson
    mustToRawJson mustToToml mustToYaml mustUniq mustWithout ne nindent nospace not now omit or
    osBase osClean osDir osExt osIsAbs pick pluck plural prepend print printf println push quote
    randAlpha randAlphaNum randAscii randBytes randInt randNumeric regexFind regexFindAll
    regexMatch regexQuoteMeta regexReplaceAll regexReplaceAllLiteral regexSplit repeat replace
    required rest reverse round semver semverCompare seq set sha1sum sha256sum sha512sum shuffle
    slice snakecase sortAlpha split splitList splitn squote sub subf substr swapcase ternary
    title toDate toDecimal toJson toPrettyJson toRawJson toString toStrings toToml toYaml
    toYamlPretty tpl trim trimall trimAll trimPrefix trimSuffix trunc tuple typeIs typeIsLike
    typeOf uniq unixEpoch unset until untilStep untitle upper urlJoin urlParse urlquery uuidv4
    values without wrap wrapWith";

#[test]
fn every_name_is_known_to_helm_and_to_us() {
    let mention = |name| format!("{{{{ if false }}}}{{{{ {name} }}}}{{{{ end }}}}");
    let template: String = NAMES.split_whitespace().map(mention).collect();
    let files = [("templates/a.yaml", template.as_str())];
    assert!(helm(&chart_files(&files), &[]).is_some());
    render(&files).unwrap();
    for name in ["env", "expandenv"] {
        assert!(refusal(render(&[("templates/a.yaml", &mention(name))])).contains("not defined"));
    }
}

#[test]
fn every_name_has_a_recorded_case() {
    let files = [text_files("cases"), text_files("charts")].concat();
    let actions = files.iter().flat_map(|(_, text)| text.split("{{").skip(1));
    let actions = actions.filter_map(|rest| rest.split("}}").next());
    let words: BTreeSet<_> = actions
        .flat_map(|action| action.split([' ', '(', ')']))
        .collect();
    let missing: Vec<_> = NAMES
        .split_whitespace()
        .filter(|name| !words.contains(name))
        .collect();
    assert!(missing.is_empty(), "{missing:?}");
}

#[test]
fn what_would_grow_without_bound_stops_at_a_limit() {
    let prelude = r#"{{ $big := repeat 1000000 "a" }}{{ $loop := dict }}{{ $_ := set $loop "a" $loop }}
        {{ $twin := dict }}{{ $_ := set $twin "a" $twin }}{{ $wide := list $big }}
        {{ range until 12 }}{{ $wide = concat $wide $wide }}{{ end }}"#;
    for action in [
        r#"repeat 9000000000000000000 "ab""#,
        r#"indent 9000000000000000000 "a""#,
        "until 9000000000000000000",
        "untilStep -9000000000000000000 9000000000000000000 1",
        "seq 9000000000",
        r#"printf (repeat 100000 "%1000000[1]T") 1"#,
        r#"printf (repeat 100000 "%1000000[1]v") nil"#,
        "randAlpha 9000000000",
        "randBytes 9000000000",
        r#"replace "a" $big $big"#,
        r#"regexReplaceAll "" (repeat 1000 "a") $big"#,
        r#"regexMatch (repeat 20000 "()") "a""#,
        r#"regexMatch (repeat 2000 `(?i)[\0-\x{10FFFF}]`) "a""#,
        "wrapWith 1 $big $big",
        "join $big (until 1000)",
        r#"join "" $wide"#,
        r#"fromJson (repeat 100000 `{"a":`)"#,
        "toYaml $loop",
        "toYamlPretty $loop",
        "toJson $loop",
        "toPrettyJson $loop",
        "toToml $loop",
        "toString $loop",
        "deepCopy $loop",
        "deepEqual $loop $twin",
        "merge $loop $twin",
    ] {
        let template = format!("{prelude}{{{{ $_ := {action} }}}}");
        let error = render(&[("templates/a.yaml", &template)]).expect_err(action);
        assert!(
            error.to_string().contains("which is the limit"),
            "{action}: {error}"
        );
    }
}

fn comment(action: &str, seed: u8) -> String {
    let template = format!("# {{{{ {action} | toJson }}}}");
    let chart = Chart::from_files("cases", chart_files(&[("templates/a.yaml", &template)]))
        .expect("a chart");
    let context = Context {
        seed: [seed; 32],
        now: UNIX_EPOCH + Duration::from_secs(86_400),
        ..context()
    };
    let listing = Listing::render(
        &chart,
        &Overrides::default(),
        &context,
        ListingOptions::default(),
    );
    String::from_utf8_lossy(&listing.expect(action).text()).into()
}

#[test]
fn random_values_depend_on_the_seed_alone() {
    for action in [
        "randAlphaNum 20",
        "randBytes 20",
        "randInt 0 9000000000000",
        "uuidv4",
        r#"shuffle "abcdefghijklmnopqrstuvwxyz""#,
        r#"bcrypt "a""#,
        r#"encryptAES "key" "a""#,
        r#"genCA "a" 1"#,
        r#"genCAWithKey "a" 1 (genPrivateKey "ecdsa")"#,
        r#"genCAWithKey "a" 1 (genPrivateKey "ed25519")"#,
    ] {
        let first = comment(action, 1);
        assert_eq!(first, comment(action, 1), "{action}");
        assert_ne!(first, comment(action, 2), "{action}");
    }
}

#[test]
fn now_is_the_time_of_the_release() {
    assert!(comment("now", 1).contains(r#""1970-01-02T00:00:00Z""#));
}
