//! Numbers and lists as people read them.

/// `12345` as `12,345`.
pub fn count(value: impl Into<u64>) -> String {
    indicatif::HumanCount(value.into()).to_string()
}

pub fn clients(value: u32) -> String {
    format!("{} client{}", count(value), if value == 1 { "" } else { "s" })
}

/// Three significant digits, or a whole number from 100 up.
pub fn number(value: f64) -> String {
    let size = value.abs();
    let sign = if value < 0.0 { "−" } else { "" };
    if size < 0.00005 {
        "0".into()
    } else if size >= 99.95 {
        format!("{sign}{}", count(size.round() as u64))
    } else {
        let decimals = (2.0 - size.log10().floor()).min(4.0) as usize;
        format!("{sign}{size:.decimals$}")
    }
}

/// [`number`], or a dash for what was not measured.
pub fn figure(value: Option<f64>) -> String {
    value.map_or("–".into(), number)
}

/// `a, b and c`.
pub fn list(items: impl IntoIterator<Item = String>) -> String {
    let mut items: Vec<String> = items.into_iter().collect();
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} and {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// `1, 5 and 10 clients`.
pub fn client_counts(counts: &[u32]) -> String {
    match counts {
        [only] => clients(*only),
        _ => list(counts.iter().map(|&each| count(each))) + " clients",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_three_digits() {
        let shown = [0.0, 0.04567, 1.0, -12.34, 99.99, 19_999.6].map(number);
        assert_eq!(shown, ["0", "0.0457", "1.00", "−12.3", "100", "20,000"]);
    }

    #[test]
    fn lists_read_as_english() {
        assert_eq!(client_counts(&[1]), "1 client");
        assert_eq!(client_counts(&[1, 20, 1000]), "1, 20 and 1,000 clients");
    }
}
