//! Lenient access to JSON that other programs write.

use serde_json::Value;

/// A JSON string, or the empty one.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The entries of a list, or any other value as a list of one.
pub fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// Any JSON, mended as [`parse_mended`] does.
pub fn parse(json: &[u8]) -> Option<Value> {
    parse_mended(json, |json| serde_json::from_slice(json).ok())
}

/// What `parse` makes of `json`, with U+FFFD for each half of a surrogate pair that stands alone.
///
/// JavaScript writes such a half when it cuts a string inside an emoji, and no Rust string can hold one.
pub fn parse_mended<T>(json: &[u8], parse: impl Fn(&[u8]) -> Option<T>) -> Option<T> {
    parse(json).or_else(|| parse(&mend_surrogates(json)?))
}

/// The JSON with U+FFFD for each lone half of a surrogate pair. No offset moves. `None` if there is nothing to mend.
pub fn mend_surrogates(json: &[u8]) -> Option<Vec<u8>> {
    const ESCAPE: usize = br"\uffff".len();
    let unit_at = |at: usize| {
        let digits = json.get(at..at + ESCAPE)?.strip_prefix(br"\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let (mut mended, mut at) = (None, 0);
    while let Some(distance) = json.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += distance;
        match (unit_at(at), unit_at(at + ESCAPE)) {
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => at += 2 * ESCAPE,
            (Some(0xD800..0xE000), _) => {
                mended.get_or_insert_with(|| json.to_vec())[at..at + ESCAPE].copy_from_slice(br"\ufffd");
                at += ESCAPE;
            }
            // The escaped character is skipped too, since it may be a backslash.
            _ => at += 2,
        }
    }
    mended
}
