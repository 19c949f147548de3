//! Durations, counts and rates.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::ParseError;

/// A duration with its unit, such as `5s`, `500ms`, `1.5s` or `2m 30s`. Zero needs no unit.
pub fn duration(text: &str, range: RangeInclusive<Duration>, example: &str) -> Result<Duration, ParseError> {
    let value = humantime::parse_duration(&text.trim().to_lowercase())
        .map_err(|_| ParseError::new("a duration is a number and a unit (us, ms, s, m, h)", example))?;
    let [min, max] = [*range.start(), *range.end()].map(humantime::format_duration);
    let out_of_range = || ParseError::new(format!("it must be from {min} to {max}"), example);
    range.contains(&value).then_some(value).ok_or_else(out_of_range)
}

/// A duration, for a value where a bare number can only mean seconds.
pub fn seconds(text: &str, range: RangeInclusive<Duration>, example: &str) -> Result<Duration, ParseError> {
    let unit = if text.trim().parse::<f64>().is_ok() { "s" } else { "" };
    duration(&format!("{}{unit}", text.trim()), range, example)
}

/// A whole number, such as `50000`, `50,000`, `50_000` or `50k`.
pub fn count(text: &str, range: RangeInclusive<u32>, example: &str) -> Result<u32, ParseError> {
    let text = text.trim();
    let (digits, scale) = text.strip_suffix(['k', 'K']).map_or((text, 1), |digits| (digits, 1000));
    // `1,5` is not fifteen.
    let is_grouped_by_thousands = digits.split([',', '_']).skip(1).all(|group| group.len() == 3);
    let value = digits.replace([',', '_'], "").parse::<u32>().ok().and_then(|value| value.checked_mul(scale));
    value.filter(|value| is_grouped_by_thousands && range.contains(value)).ok_or_else(|| {
        ParseError::new(
            format!("it must be a whole number from {} to {}", range.start(), range.end()),
            example,
        )
    })
}

/// A rate in ticks a second, such as `20` or `20Hz`.
pub fn hertz(text: &str, range: RangeInclusive<u32>) -> Result<u32, ParseError> {
    count(text.trim().to_lowercase().trim_end_matches("hz"), range, "20")
}

/// A bandwidth such as `500kB/s`, `1.5 MiB` or `8Mbit/s`, from 1 kB/s to 1 GB/s. A bare number is bytes.
pub fn bytes_per_second(text: &str) -> Result<u32, ParseError> {
    let fail = |problem| ParseError::new(problem, "500kB/s or 8Mbit/s");
    let text = text.trim().replace([',', '_', ' '], "");
    let (number, unit) = text.split_at(text.find(|c: char| c.is_alphabetic()).unwrap_or(text.len()));
    // By custom `Mbps` and `Mb/s` are bits, and `MBps` is bytes.
    let is_bits = unit.ends_with("bps") || (unit.ends_with("b/s") && unit.starts_with(char::is_uppercase));
    let unit = unit.to_lowercase();
    let unit = unit.trim_end_matches("/s").trim_end_matches("ps").trim_end_matches('s');
    let (prefix, bytes) = match unit.strip_suffix("bit") {
        Some(prefix) => (prefix, 0.125),
        None => (unit.trim_end_matches("byte").trim_end_matches('b'), if is_bits { 0.125 } else { 1.0 }),
    };
    let scale = match prefix {
        "" => 1.0,
        "k" => 1e3,
        "m" => 1e6,
        "g" => 1e9,
        "ki" => 1024.0,
        "mi" => 1024.0 * 1024.0,
        _ => return Err(fail("the unit is not one of bytes or bits a second")),
    };
    let rate = number.parse::<f64>().map_err(|_| fail("it is not a number with a unit"))? * scale * bytes;
    if (1e3..=1e9).contains(&rate) { Ok(rate as u32) } else { Err(fail("it is not from 1 kB/s to 1 GB/s")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ANY: RangeInclusive<Duration> = Duration::ZERO..=Duration::from_secs(3600);

    #[test]
    fn durations_work_in_their_ordinary_spellings() {
        for (typed, micros) in [
            ("5s", 5_000_000),
            ("500ms", 500_000),
            ("500 MS", 500_000),
            ("1.5s", 1_500_000),
            ("2m 30s", 150_000_000),
            ("2M", 120_000_000),
            ("250us", 250),
            ("250µs", 250),
            ("0", 0),
        ] {
            assert_eq!(duration(typed, ANY, "5s"), Ok(Duration::from_micros(micros)), "{typed}");
        }
    }

    #[test]
    fn a_bare_number_is_a_duration_only_where_it_must_mean_seconds() {
        assert!(duration("2", ANY, "2ms").unwrap_err().to_string().ends_with("try 2ms"));
        assert_eq!(seconds("2.5", ANY, "5s"), Ok(Duration::from_millis(2500)));
        assert_eq!(seconds("5000", ANY, "5s").unwrap_err().to_string(), "it must be from 0s to 1h; try 5s");
        assert!(seconds("-1", ANY, "5s").is_err() && seconds("inf", ANY, "5s").is_err());
    }

    #[test]
    fn counts_take_separators_only_between_thousands() {
        for typed in ["50000", "50,000", "50_000", "50k", " 50K "] {
            assert_eq!(count(typed, 1..=u32::MAX, "1"), Ok(50_000), "{typed}");
        }
        for typed in ["1,5", "1.5", "0", "-1", "", "k", "9999999k"] {
            assert!(count(typed, 1..=u32::MAX, "1").is_err(), "{typed}");
        }
        assert_eq!(hertz("60 Hz", 1..=240), Ok(60));
    }

    #[test]
    fn a_bandwidth_is_read_as_bytes_or_as_bits_by_its_unit() {
        for text in [
            "1000000",
            "1,000,000",
            "1M",
            "1MB",
            "1 MB/s",
            "1mb",
            "1000kB/s",
            "1MBps",
            "8Mbit/s",
            "8Mbps",
            "8Mb/s",
        ] {
            assert_eq!(bytes_per_second(text).ok(), Some(1_000_000), "{text}");
        }
        assert_eq!(bytes_per_second("1.5 KiB/s").ok(), Some(1536));
        assert!(
            ["", "fast", "10 furlongs", "0", "-5MB", "2GB/s"]
                .iter()
                .all(|text| bytes_per_second(text).is_err())
        );
    }
}
