//! Writes floats as Go does, which is why a million in a values file prints as `1e+06`.

/// `strconv.FormatFloat` for the formats `b`, `e`, `E`, `f`, `g`, `G`, `x` and `X`.
/// Without a precision, it gives the fewest digits that read back as the same number.
pub fn float(value: f64, format: char, precision: Option<usize>) -> String {
    if value.is_nan() {
        return "NaN".into();
    }
    if value.is_infinite() {
        return if value < 0.0 { "-Inf" } else { "+Inf" }.into();
    }
    let magnitude = value.abs();
    let mut text = match (format.to_ascii_lowercase(), precision) {
        ('b', _) => binary(magnitude),
        ('x', _) => hexadecimal(magnitude, precision),
        ('e', _) => Decimal::new(magnitude, precision).scientific(),
        ('f', Some(precision)) => fixed(magnitude, precision),
        ('f', None) => Decimal::new(magnitude, None).positional(),
        _ => general(magnitude, precision),
    };
    if format.is_ascii_uppercase() {
        text.make_ascii_uppercase();
    }
    if value.is_sign_negative() {
        text.insert(0, '-');
    }
    text
}

/// No float has more digits than this that are not zero, and Rust's formatter caps its precision.
const EXACT_DIGITS: usize = 1100;

fn fixed(value: f64, precision: usize) -> String {
    let exact = precision.min(EXACT_DIGITS);
    format!("{value:.exact$}") + &"0".repeat(precision - exact)
}

/// Of two shortest spellings that are as near, Rust takes the greater and Go the even one.
fn shortest(value: f64) -> String {
    let text = format!("{value:e}");
    let Some(decimals @ 15..) = text.find('e').and_then(|end| end.checked_sub(2)) else {
        return text;
    };
    let even = format!("{value:.decimals$e}");
    if even.parse() == Ok(value) {
        even
    } else {
        text
    }
}

/// `d.ddd` times ten to the exponent.
struct Decimal {
    digits: String,
    exponent: i32,
}

impl Decimal {
    fn new(value: f64, decimals: Option<usize>) -> Self {
        let text = match decimals.map(|decimals| decimals.min(EXACT_DIGITS)) {
            Some(decimals) => format!("{value:.decimals$e}"),
            None => shortest(value),
        };
        let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
        let zeros = "0".repeat(decimals.unwrap_or(0).saturating_sub(EXACT_DIGITS));
        Self {
            digits: mantissa.replace('.', "") + &zeros,
            exponent: exponent.parse().unwrap_or(0),
        }
    }

    fn scientific(&self) -> String {
        let (first, rest) = self.digits.split_at(1);
        let point = if rest.is_empty() { "" } else { "." };
        format!("{first}{point}{rest}e{:+03}", self.exponent)
    }

    fn positional(&self) -> String {
        let whole = self.exponent + 1;
        match usize::try_from(whole) {
            Ok(0) | Err(_) => format!(
                "0.{}{}",
                "0".repeat(whole.unsigned_abs() as usize),
                self.digits
            ),
            Ok(whole) if whole >= self.digits.len() => format!("{:0<whole$}", self.digits),
            Ok(whole) => format!("{}.{}", &self.digits[..whole], &self.digits[whole..]),
        }
    }
}

fn general(value: f64, precision: Option<usize>) -> String {
    let significant = precision.map(|precision| precision.clamp(1, EXACT_DIGITS));
    let mut decimal = Decimal::new(value, significant.map(|digits| digits - 1));
    decimal
        .digits
        .truncate(decimal.digits.trim_end_matches('0').len().max(1));
    let widest = significant.unwrap_or(6) as i32;
    if (-4..widest).contains(&decimal.exponent) {
        decimal.positional()
    } else {
        decimal.scientific()
    }
}

/// The integer mantissa and the power of two that it is multiplied by.
fn decompose(value: f64) -> (u64, i32) {
    let (fraction, biased) = (
        value.to_bits() & ((1 << 52) - 1),
        (value.to_bits() >> 52) as i32,
    );
    if biased == 0 {
        (fraction, -1074)
    } else {
        (fraction | 1 << 52, biased - 1075)
    }
}

fn binary(value: f64) -> String {
    let (mantissa, exponent) = decompose(value);
    format!("{mantissa}p{exponent:+}")
}

fn hexadecimal(value: f64, precision: Option<usize>) -> String {
    let (mut mantissa, mut exponent) = (0, 0);
    if value != 0.0 {
        let (raw, power) = decompose(value);
        let shift = raw.leading_zeros() - 11;
        (mantissa, exponent) = (raw << shift, power + 52 - shift as i32);
    }
    if let Some(digits @ 0..13) = precision {
        let unit = 1u64 << (52 - 4 * digits);
        let ties_to_even = u64::from(mantissa & unit != 0);
        mantissa = (mantissa + unit / 2 - 1 + ties_to_even) & !(unit - 1);
        if mantissa >> 53 != 0 {
            (mantissa, exponent) = (mantissa >> 1, exponent + 1);
        }
    }
    let mut fraction = format!("{:013x}", mantissa & ((1 << 52) - 1));
    fraction.truncate(fraction.trim_end_matches('0').len());
    fraction += &"0".repeat(precision.unwrap_or(0).saturating_sub(fraction.len()));
    let point = if fraction.is_empty() { "" } else { "." };
    format!("0x{}{point}{fraction}p{exponent:+03}", mantissa >> 52)
}
