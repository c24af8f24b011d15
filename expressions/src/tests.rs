use serde_json::json;

use super::{Error, Expression};

fn evaluate(text: &str) -> Result<bool, Error> {
    let object = json!({
        "metadata": {"generation": 2},
        "spec": {"replicas": 3, "password": "hunter22", "many": Vec::from_iter(0..200)},
        "status": {"phase": "Running", "ready": 2, "conditions": [
            {"type": "Ready", "status": "True", "observedGeneration": 2},
            {"type": "Issuing", "status": "False"},
        ]},
    });
    Expression::parse(text)?.holds(&object)
}

#[test]
fn expressions_see_the_fields_of_the_object() {
    for (text, expected) in [
        (
            "status.conditions.filter(e, e.type == 'Ready').all(e, e.status == 'True')",
            true,
        ),
        (
            "status.conditions.exists(e, e.type == 'Issuing' && e.status == 'True')",
            false,
        ),
        (
            "status.conditions.exists_one(e, e.?observedGeneration.orValue(0) == metadata.generation)",
            true,
        ),
        (
            "status.conditions.map(e, e.type) == ['Ready', 'Issuing']",
            true,
        ),
        ("has(status.absent) && status.absent > 0", false),
        (
            "status.ready + 1 == spec.replicas && status.ready < 2.5",
            true,
        ),
        (
            "status.phase in ['Running', 'Done'] && status.phase.lowerAscii().matches('^run')",
            true,
        ),
        ("status.absent || true", true),
    ] {
        assert_eq!(evaluate(text), Ok(expected), "{text}");
    }
}

#[test]
fn errors_say_what_is_wrong_and_quote_no_value() {
    for (text, part) in [
        ("status.absent == 1", "`absent` is not set"),
        ("status[spec.password]", "does not fit"),
        ("spec.password + 1 == 2", "does not fit"),
        ("spec.password", "neither true nor false"),
        ("status.phase ==", "at 1:"),
        (
            "status.phase.replace('', status.phase) == ''",
            "`replace` is not supported",
        ),
    ] {
        let said = evaluate(text).expect_err(text).to_string();
        assert!(said.contains(part) && !said.contains("hunter22"), "{said}");
    }
}

#[test]
fn cost_is_bounded() {
    let doubled = |step: &str| format!("['a']{}.size() > 0 || true", step.repeat(15));
    for text in [
        "spec.many.all(a, spec.many.all(b, spec.many.all(c, true)))".to_owned(),
        doubled(".map(a, a + a + a + a)"),
        doubled(".map(a, [a, a, a, a])"),
        doubled(".map(a, [optional.of(a), optional.of(a)])"),
    ] {
        assert_eq!(evaluate(&text), Err(Error::TooCostly), "{text}");
    }
    let nested = "(".repeat(900) + "true" + &")".repeat(900);
    for text in [
        nested,
        "1+".repeat(900) + "1",
        "a.".repeat(900) + "a",
        " ".repeat(3000),
    ] {
        assert!(
            matches!(evaluate(&text), Err(Error::Invalid(_))),
            "{text:.20}"
        );
    }
}

#[test]
fn arbitrary_text_causes_no_panic_and_no_error_quotes_a_value() {
    let pieces = Vec::from_iter(
        "status spec.password .conditions .all(e, .?a ( ) [ ] { } : ? + - / == && ! 1 0 'é' ' \\ has( .substring( , e"
            .split(' '),
    );
    let mut random = fastrand::Rng::with_seed(18);
    for _ in 0..std::env::var("FUZZ_ROUNDS").map_or(300, |it| it.parse().expect("a number")) {
        let text =
            String::from_iter((0..random.usize(..8)).map(|_| pieces[random.usize(..pieces.len())]));
        let said = format!("{:?}", evaluate(&text));
        assert!(
            !said.contains("hunter22") && !said.contains("library failed"),
            "{text}"
        );
    }
}
