//! Text that was pasted from a chat or a web page, or typed on an East Asian keyboard.

use icu_normalizer::ComposingNormalizerBorrowed;
use icu_properties::CodePointSetData;
use icu_properties::props::DefaultIgnorableCodePoint;

/// Without space at its ends, or characters that do not show, such as a byte-order mark or a zero-width space.
pub fn visible(text: &str) -> String {
    let invisible = CodePointSetData::new::<DefaultIgnorableCodePoint>();
    text.replace(|character| invisible.contains(character), "").trim().into()
}

/// What is [`visible`], with full-width and other variant characters in their plain forms. It does not suit
/// quantities, since it turns `10²` into `102`.
pub fn plain_address(text: &str) -> String {
    // Host names take the ideographic full stop for a dot (RFC 3490, section 3.1), though NFKC keeps it.
    ComposingNormalizerBorrowed::new_nfkc().normalize(&visible(text)).replace('。', ".")
}

/// A file's text, in UTF-8 or in the UTF-16 that PowerShell's `>` writes. A byte-order mark stays in it.
pub fn decode_text(bytes: &[u8]) -> Option<String> {
    let unit = match bytes {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => return String::from_utf8(bytes.into()).ok(),
    };
    char::decode_utf16(bytes.as_chunks().0.iter().map(|&pair| unit(pair))).collect::<Result<_, _>>().ok()
}
