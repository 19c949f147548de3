//! Reads a client's CSV as programs and spreadsheets really write it, or names the line that it cannot.

use anyhow::{Context, Result, bail, ensure};
use csv::{ReaderBuilder, StringRecord, Trim};

use super::{Event, Row};

const VERSION_MARK: &str = "nodestrike-client-csv";
const COLUMNS: [&str; 3] = ["unix_ms", "event", "value"];
const DELIMITERS: [u8; 4] = *b",;\t|";

/// The years 2001 to 2286. Seconds, microseconds and the time since start-up all fall outside.
const PLAUSIBLE_UNIX_MS: std::ops::Range<f64> = 1e12..1e13;
const MILLISECOND_DIGITS: usize = 13;

/// The file may still be growing, so a last line that has no ending and makes no sense is left out.
pub fn parse(bytes: &[u8]) -> Result<Vec<Row>> {
    // A byte-order mark overrides the encoding, so UTF-16 works too.
    let text =
        encoding_rs::UTF_8.decode(bytes).0.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n");
    let mut offset = 0;
    let mut first_content = None;
    for (lines_before, line) in text.split_inclusive('\n').enumerate() {
        if let Some(layout) = Layout::of_header(line) {
            return layout.read(&text[offset..], lines_before);
        }
        offset += line.len();
        if line.ends_with('\n') {
            check_version(line).with_context(|| format!("line {}", lines_before + 1))?;
            first_content = first_content.or((!is_remark(line)).then_some(lines_before + 1));
        }
    }
    match first_content {
        Some(line) => {
            bail!("line {line}: the header is missing; begin with the line `{}`", COLUMNS.join(","))
        }
        None => Ok(Vec::new()),
    }
}

pub fn is_header(line: &str) -> bool {
    Layout::of_header(line).is_some()
}

fn is_remark(text: &str) -> bool {
    text.trim().is_empty() || text.trim_start().starts_with('#')
}

fn check_version(line: &str) -> Result<()> {
    let Some((_, after)) = line.split_once(VERSION_MARK) else { return Ok(()) };
    let version = after.trim_matches(|c: char| !c.is_ascii_digit());
    ensure!(matches!(version, "" | "1"), "this is version {version} of the format, and only 1 can be read");
    Ok(())
}

fn reader(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    let mut builder = ReaderBuilder::new();
    builder
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .from_reader(text.as_bytes())
}

/// Lower case, with `_` for a space or a hyphen.
fn normal(name: &str) -> String {
    name.trim_matches('"').to_lowercase().replace([' ', '-', '\u{a0}'], "_")
}

struct Layout {
    delimiter: u8,
    /// Where each of [`COLUMNS`] is.
    positions: [usize; 3],
    width: usize,
}

impl Layout {
    fn of_header(line: &str) -> Option<Self> {
        DELIMITERS.into_iter().find_map(|delimiter| {
            let names = reader(line, delimiter).records().next()?.ok()?;
            let [time, event, value] =
                COLUMNS.map(|column| names.iter().position(|name| normal(name) == column));
            Some(Self { delimiter, positions: [time?, event?, value?], width: names.len() })
        })
    }

    /// `text` begins with the header.
    fn read(&self, text: &str, lines_before: usize) -> Result<Vec<Row>> {
        let mut reader = reader(text, self.delimiter);
        let mut record = StringRecord::new();
        let mut rows = Vec::new();
        while reader.read_record(&mut record)? {
            let end = reader.position().byte() as usize;
            match self.row(&record) {
                Ok(row) => rows.extend(row),
                Err(cause) => {
                    // The reader's own line count is off after blank lines.
                    let start = record.position().map_or(0, |position| position.byte() as usize);
                    let content = text[start..end].trim_start_matches('\n');
                    if !content.contains('\n') {
                        break;
                    }
                    let line = lines_before + 1 + text[..end - content.len()].matches('\n').count();
                    return Err(cause.context(format!("line {line}")));
                }
            }
        }
        Ok(rows)
    }

    fn row(&self, record: &StringRecord) -> Result<Option<Row>> {
        let [time, name, value] = self.positions.map(|position| record.get(position).unwrap_or_default());
        let is_header = normal(name) == COLUMNS[1];
        if is_header || record.iter().find(|field| !field.is_empty()).is_none_or(is_remark) {
            return Ok(None);
        }
        ensure!(
            record.iter().skip(self.width).all(str::is_empty),
            "it has more fields than the header; write decimals with a point, as in 0.25"
        );
        let event =
            Event::NAMED.into_iter().find(|(known, _)| *known == normal(name)).with_context(|| {
                format!(
                    "{name:?} is no event; use one of {}",
                    Event::NAMED.map(|(known, _)| known).join(", ")
                )
            })?;
        Ok(Some(Row { unix_ms: self.unix_ms(time)?, event: event.1, value: self.value(event.1, value)? }))
    }

    fn number(&self, text: &str) -> Option<f64> {
        // A comma can be a decimal mark only where it is not the delimiter.
        let text = if self.delimiter == b',' { text.into() } else { text.replace(',', ".") };
        text.trim_matches('"').parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0)
    }

    fn unix_ms(&self, text: &str) -> Result<f64> {
        let digits = text.split(['e', 'E']).next().unwrap_or_default().matches(char::is_numeric).count();
        let time =
            self.number(text).filter(|time| PLAUSIBLE_UNIX_MS.contains(time) && digits >= MILLISECOND_DIGITS);
        time.with_context(|| {
            format!("unix_ms is {text:?}; write milliseconds since 1970 in full, as in 1767225600000")
        })
    }

    fn value(&self, event: Event, text: &str) -> Result<f64> {
        match event {
            Event::Joined | Event::Left => Ok(0.0),
            Event::Sent | Event::Tick | Event::Invalid => {
                let bytes =
                    self.number(text).filter(|bytes| bytes.fract() == 0.0 && *bytes <= u32::MAX.into());
                bytes.with_context(|| {
                    format!("the value is {text:?}; write a whole number of bytes, as in 1154")
                })
            }
            Event::Rtt | Event::StateAge | Event::Late => self.number(text).with_context(|| {
                format!("the value is {text:?}; write milliseconds, zero or more, as in 0.25")
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAIN: &str =
        "# nodestrike-client-csv 1\nunix_ms,event,value\n1767225600000,tick,11\n1767225600050,rtt,0.25\n";

    #[test]
    fn every_spelling_of_a_file_gives_the_same_rows() {
        let expected = [(1767225600000.0, Event::Tick, 11.0), (1767225600050.0, Event::Rtt, 0.25)]
            .map(|(unix_ms, event, value)| Row { unix_ms, event, value });
        let spellings = [
            PLAIN.to_owned(),
            format!("\u{feff}{}", PLAIN.replace('\n', "\r\n")),
            PLAIN.replace('\n', "\r"),
            PLAIN.replace("# nodestrike-client-csv 1\n", ""),
            PLAIN.replace('\n', "\n\n,,\n"),
            PLAIN.replace("tick,11", "\"TICK\" , 11.0,"),
            PLAIN.replace(',', ";").replace('.', ","),
            PLAIN.replace(',', "\t"),
            PLAIN.trim_end().to_owned(),
            format!("My run\n{PLAIN}1767225600100,ti"),
            "Event,Note,Value,Unix ms\ntick,\"a,b\",11,1767225600000\nrtt,,0.25,1767225600050\n".into(),
        ];
        let utf16 = format!("\u{feff}{PLAIN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        for file in spellings.map(String::into_bytes).into_iter().chain([utf16]) {
            assert_eq!(parse(&file).unwrap(), expected, "{:?}", String::from_utf8_lossy(&file));
        }
    }

    #[test]
    fn a_file_cut_anywhere_still_reads() {
        for length in 0..PLAIN.len() {
            assert!(parse(&PLAIN.as_bytes()[..length]).is_ok(), "cut at {length}");
        }
    }

    #[test]
    fn an_error_names_the_line_and_the_cause() {
        let mistakes = [
            ("csv 1", "csv 2", "line 1: this is version 2"),
            ("unix_ms,event,value\n", "", "line 2: the header is missing"),
            ("1767225600000", "1767225600", "line 3: unix_ms is \"1767225600\""),
            ("1767225600000", "1.76723E+12", "line 3: unix_ms is"),
            ("tick,11", "tick,1.154", "line 3: the value is \"1.154\""),
            ("tick,11", "tick,\"11", "line 3: the value is"),
            ("1767225600050,rtt", "\n\n1767225600050,ping", "line 6: \"ping\" is no event"),
            ("0.25", "0,25", "line 4: it has more fields"),
            ("0.25", "NaN", "line 4: the value is \"NaN\""),
            ("0.25", "-1", "line 4: the value is \"-1\""),
        ];
        for (right, wrong, expected) in mistakes {
            let error = format!("{:#}", parse(PLAIN.replace(right, wrong).as_bytes()).unwrap_err());
            assert!(error.starts_with(expected), "{error}");
        }
    }
}
