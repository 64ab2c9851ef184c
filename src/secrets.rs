//! Recognises credentials by the shapes that their issuers give them.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Match, Regex};

use crate::text::regex;

const SHAPES: &str = r"(?x)
      sk-ant-[\w-]{32,} | sk-(?:proj|svcacct|admin|or-v1)-[\w-]{32,} | sk-[[:alnum:]]{32,}
    | gh[pousr]_[[:alnum:]]{36,} | github_pat_\w{50,} | glpat-[\w-]{20,} | npm_[[:alnum:]]{36,} | hf_[[:alnum:]]{34,}
    | A[KS]IA[A-Z0-9]{16} | AIza[\w-]{35} | xox[abprs]-\d[\w-]{20,} | [sr]k_live_[[:alnum:]]{20,}
    | -----BEGIN[A-Z\x20]*PRIVATE\x20KEY-----(?:\s|\\n|[[:alnum:]+/=]){60,}";

/// Where `text` holds a credential. Placeholders and the issuers' own examples are left out.
pub fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| regex(SHAPES));
    matches(&PATTERN, text)
        .map(|found| found.range())
        .filter(|span| !ends_in_a_word(&text[..span.start]) && !is_placeholder(&text[span.clone()]))
}

/// The matches that are no prose. Prose may hold another match.
fn matches<'a>(pattern: &'a Regex, text: &'a str) -> impl Iterator<Item = Match<'a>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        loop {
            let found = pattern.find_at(text.as_bytes(), start)?;
            if !is_prose(&text[found.range()]) {
                start = found.end();
                return Some(found);
            }
            start = found.start() + 1;
        }
    })
}

/// Whether words follow a key's first line or `Basic`. Base64 would have many capitals.
fn is_prose(found: &str) -> bool {
    let rest = found.strip_prefix("Basic ").or_else(|| Some(found.strip_prefix("-----BEGIN")?.split_once("-----")?.1));
    rest.is_some_and(|rest| {
        let count = |is_it: fn(&u8) -> bool| rest.bytes().filter(is_it).count();
        count(u8::is_ascii_uppercase) * 8 < count(u8::is_ascii_lowercase) && !rest.contains("--")
    })
}

/// The letter of an escape in JSON is no part of a word.
fn ends_in_a_word(text: &str) -> bool {
    text.ends_with(|c: char| c.is_ascii_alphanumeric())
        && !["\\n", "\\t", "\\r"].iter().any(|escape| text.ends_with(escape))
}

fn is_placeholder(token: &str) -> bool {
    let lower = token.to_ascii_lowercase();
    let letters_and_digits =
        lower.replace(|c: char| c.is_ascii_digit(), "") + " " + &lower.replace(|c: char| !c.is_ascii_digit(), "");
    let mut distinct: Vec<_> = token.bytes().skip(token.len() / 4).collect();
    distinct.sort_unstable();
    distinct.dedup();
    token.len() < 200
        && (distinct.len() < 8
            || ["example", "xxxxx", "your", "placeholder", "redacted", "abcdefg", "1234567"]
                .iter()
                .any(|word| letters_and_digits.contains(word)))
}

/// Credentials that only their setting gives away. In each, the last group is the secret.
const SETTINGS: &str = r#"(?x)
      (?i:api[_-]?key|access[_-]?key|secret|token|passw(?:or)?d)(?i:[_-]?key(?:_base)?)?\\?["']?\x20*(?:=>|[:=])\x20*(?:\\?["']([^\s"'\\]{6,})\\?["']|([\w+/=.~@!\#%^*-][\w+/=.~@!\#%^*$&-]{7,}))
    | --(?:api-key|token|secret|password)\x20([\w+/.~@!%^*][\w+/=.~@!%^*$&-]{2,}\d[\w+/=.~@!%^*$&-]{3,})
    | (?:\x20-u|--user)\x20\\?["']?[\w.@-]{1,64}:([A-Za-z][^\s"'\\]{7,})
    | [Cc]ookie:\x20([\w-]{1,64}=[^\r\n"'\\]{8,})
    | (?:[Bb]earer|Basic)\x20([\w+/=.~-]{16,})
    | ://[^\s:/@"']{0,64}:([^\s/@"']{3,})@
    | (eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,})
    | (-----BEGIN[A-Z\x20]*PRIVATE\x20KEY-----(?:[^-]|-{1,4}[^-])+-{5,}END[A-Z\x20]*PRIVATE\x20KEY-----)"#;

/// The start of a user's text for a message. It is masked first, since half a credential is no longer recognised.
pub fn excerpt(text: &str, bytes: usize) -> String {
    crate::text::cut(&mask(text.into()), bytes)
}

/// The text with everything that may be a credential replaced. It errs on the side of masking.
pub fn mask(text: String) -> String {
    // Colour codes split what a credential is known by. They go only where they hide one.
    static COLOUR: LazyLock<Regex> = LazyLock::new(|| regex(r"(?:\x1b|\\u001b)\[[\d;]*[mK]"));
    let colours: Vec<_> = COLOUR.find_iter(text.as_bytes()).map(|code| (code.range(), String::new())).collect();
    let uncoloured = (!colours.is_empty()).then(|| crate::text::replace_ranges(&text, colours));
    uncoloured.as_deref().and_then(masked).or_else(|| masked(&text)).unwrap_or(text)
}

/// `None` if there is nothing to mask.
fn masked(text: &str) -> Option<String> {
    static ANY: LazyLock<Regex> = LazyLock::new(|| regex(&format!("{SETTINGS}|({SHAPES})")));
    let secret = |found: Match| {
        let (number, secret) = ANY
            .captures_at(text.as_bytes(), found.start())?
            .iter()
            .enumerate()
            .filter_map(|(number, group)| Some((number, group?)))
            .last()?;
        let (span, bytes) = (secret.range(), secret.as_bytes());
        // `token = read_token` and `token = self.next` are code.
        let is_code = number == 2 && !bytes.iter().any(u8::is_ascii_digit) && !text[..span.start].ends_with('=');
        let is_inside_a_word = span.start == found.start() && ends_in_a_word(&text[..span.start]);
        (!is_code && !is_inside_a_word).then(|| (span, "[masked]".to_owned()))
    };
    let secrets: Vec<_> = matches(&ANY, text).filter_map(secret).collect();
    (!secrets.is_empty()).then(|| crate::text::replace_ranges(text, secrets))
}
