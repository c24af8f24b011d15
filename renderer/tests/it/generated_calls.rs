//! Seeded arguments for the functions with the most rules, given to Helm and to us.

use fastrand::Rng;

use crate::fixture::{chart_files, helm, render};
use crate::fuzz::{noise, rounds};

const WORDS: &str = "a·word·longerword·é· · · · ";
const SIGNS: &str = "a·é· · ·\n·\n·\t·\r·:·: ·#· #·-·?·'·\"·\\·,·[·{·&·|·<·%·~·---·...·\u{85}·\u{a0}·\u{2028}·\u{feff}·😀·\0";
const NUMBERS: &str =
    "0·0·1·7·9·+·-·.·_·:·e·x·o·b·p·.inf·2001-01-01·T·10:00:00·Z·99999999999999999999";
/// Go's order of keys has cycles when letters follow digits, and Helm's output then varies.
const KEYS: &str = "a·B·_·-·é·1-·10-·2-·02-";
const LAYOUT: &str = "2006·06·01·Jan·02·_2·002·15·03·04·05·.000·.999·PM·MST·Z07:00·Mon· ·-·T";

fn literal(text: &str) -> String {
    let bytes: String = text.bytes().map(|byte| format!("\\x{byte:02x}")).collect();
    format!("\"{bytes}\"")
}

fn text(rng: &mut Rng) -> String {
    literal(&match rng.usize(..4) {
        0 => noise(rng, NUMBERS, 5),
        1 => noise(rng, SIGNS, 5),
        _ => noise(rng, WORDS, 40) + &noise(rng, SIGNS, 1) + &noise(rng, WORDS, 40),
    })
}

fn value(rng: &mut Rng, depth: usize) -> String {
    let length = rng.usize(..4);
    match rng.usize(..if depth == 0 { 5 } else { 11 }) {
        0 => noise(rng, "nil·true·0·\"\"·\"no\"·1e6", 1),
        1 => format!("{:e}", rng.f64() * 10f64.powi(rng.i32(-9..24))),
        2..5 => text(rng),
        5..7 => format!(
            "(list {})",
            (0..length)
                .map(|_| value(rng, depth - 1) + " ")
                .collect::<String>()
        ),
        _ => {
            let entry = |_| {
                let key = if length == 1 {
                    text(rng)
                } else {
                    literal(&noise(rng, KEYS, 2))
                };
                format!("{key} {} ", value(rng, depth - 1))
            };
            format!("(dict {})", (0..length).map(entry).collect::<String>())
        }
    }
}

/// Makes calls of one of the functions, which `·` separates. None of them may be refused.
fn compare(functions: &str, arguments: impl Fn(&mut Rng) -> String) {
    for seed in rounds(1) {
        let rng = &mut Rng::with_seed(seed);
        let call = |_| {
            format!(
                "#=> {{{{ {} {} | toString | printf \"%q\" }}}}\n",
                noise(rng, functions, 1),
                arguments(rng)
            )
        };
        let file: String = (0..1000).map(call).collect();
        let files = [("templates/a.yaml", file.as_str())];
        let helms = helm(&chart_files(&files), &[]).expect("Helm renders it");
        let ours = render(&files).expect("we render it");
        let answers = ours
            .lines()
            .zip(helms.lines())
            .filter(|(_, line)| line.starts_with("#=> "));
        assert_eq!(answers.clone().count(), 1000);
        for ((ours, helms), call) in answers.zip(file.lines()) {
            assert_eq!(ours, helms, "{call}");
        }
    }
}

#[test]
fn yaml_is_written_as_in_helm() {
    compare("toYaml·toYamlPretty", |rng| value(rng, 4));
}

#[test]
fn json_and_toml_are_written_as_in_helm() {
    compare("toJson·toPrettyJson·toRawJson·toToml", |rng| {
        format!("(dict `k` {})", value(rng, 4))
    });
}

#[test]
fn json_is_read_as_in_helm() {
    let pieces = "[·[·]·]·{·}·,·:·\"·\\· ·0·1·-·.·e·u·\"a\"·true·nul·\\ud83d·é";
    compare("fromJson·fromJsonArray", |rng| {
        literal(&noise(rng, pieces, 7))
    });
}

#[test]
fn strings_are_converted_as_in_helm() {
    compare("int·float64·atoi·toDecimal", |rng| {
        literal(&noise(rng, NUMBERS, 4))
    });
    compare("b64dec·b32dec", |rng| {
        literal(&noise(rng, "A·B·AB·ABCD·=·==·\n·!", 6))
    });
    compare(
        "snakecase·camelcase·title·untitle·swapcase·initials·wrap 4·abbrevboth 5 8",
        |rng| literal(&noise(rng, "a·b·A·B·HTTP·1·_·-· ·.·$·é·É·中", 9)),
    );
}

#[test]
fn times_are_written_and_read_as_in_helm() {
    compare("toDate", |rng| {
        let layout = literal(&noise(rng, LAYOUT, 6));
        format!(
            "{layout} (dateInZone {layout} {} `Asia/Kolkata`)",
            rng.u32(..)
        )
    });
}
