//! Recognises credentials by the shapes that their issuers give them.

pub mod names;

use std::collections::BTreeSet;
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

/// The matches that are not prose. The search goes on inside one that is, since a real credential may start there.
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

/// Whether plain words follow the first line of a private key, or the word `Basic`. Base64 would have many capitals.
fn is_prose(found: &str) -> bool {
    let after_first_line = || Some(found.strip_prefix("-----BEGIN")?.split_once("-----")?.1);
    let Some(rest) = found.strip_prefix("Basic ").or_else(after_first_line) else { return false };
    let capitals = rest.bytes().filter(u8::is_ascii_uppercase).count();
    let small_letters = rest.bytes().filter(u8::is_ascii_lowercase).count();
    capitals * 8 < small_letters && !rest.contains("--")
}

/// Whether `text` ends in a letter or a digit. The letter of a JSON escape such as `\n` does not count.
fn ends_in_a_word(text: &str) -> bool {
    text.ends_with(|c: char| c.is_ascii_alphanumeric())
        && !["\\n", "\\t", "\\r"].iter().any(|escape| text.ends_with(escape))
}

/// Whether a token was made up: it has few different characters, or spells a word such as `example`.
fn is_placeholder(token: &str) -> bool {
    const WORDS: [&str; 7] = ["example", "xxxxx", "your", "placeholder", "redacted", "abcdefg", "1234567"];
    // A token this long may spell such a word by chance.
    if token.len() >= 200 {
        return false;
    }
    // The first quarter is skipped, since it holds the issuer's prefix.
    let distinct: BTreeSet<u8> = token.bytes().skip(token.len() / 4).collect();
    // Letters and digits are read apart, so that `a1b2c3…` counts too.
    let (digits, letters): (String, String) = token.to_ascii_lowercase().chars().partition(char::is_ascii_digit);
    distinct.len() < 8 || WORDS.iter().any(|word| letters.contains(word) || digits.contains(word))
}

/// Credentials that only what stands around them gives away. In each, the last group is the secret.
const SETTINGS: &str = r#"(?x)
    # A phrase in quotes, which only a password can be.
      (?i:passw(?:or)?d|passphrase)\\?["']?\x20*(?:=>|[:=])\x20*\\?(?:"([^"\\\r\n]{4,})\\?"|'([^'\\\r\n]{4,})')
    # A variable of the environment, whose value may be short.
    | (?:PASSWORD|PASSWD|PASSPHRASE|_PASS|_PWD)=(?:\\?["'])?([^\s"'\\$<\[{`][^\s"'\\]{2,})
    # A setting in any syntax.
    | (?i:(?:api|access|account|private|client|master|signing|encryption)[_-]?key|secret|token|passw(?:or)?d|passphrase|[_.-]pass|[_;]pwd|_auth)
      (?i:[_-]?key(?:_base)?)?\\?["']?\x20*(?:=>|[:=])\x20*
      (?:\\?["']([^\s"'\\]{6,})\\?["']|(?<bare>[\w+/=.~@!\#%^*-][\w+/=.~@!\#%^*$&-]{7,}))
    # Command lines, and a .netrc.
    | --(?:api-key|token|secret|password)\x20([\w+/.~@!%^*][\w+/=.~@!%^*$&-]{2,}\d[\w+/=.~@!%^*$&-]{3,})
    | (?:\x20-u|--user)\x20\\?["']?[\w.@-]{1,64}:([A-Za-z][^\s"'\\]{7,})
    | (?:mysql|mariadb)[\w-]*(?:\x20[\w.=@:/-]+){0,8}?\x20-p(?:\\?["'])?([^\s"'\\$][^\s"'\\]*)
    | (?:sshpass|docker\x20login(?:\x20[\w.=@:/-]+){0,4}?)\x20-p\x20?(?:\\?["'])?([^\s"'\\$][^\s"'\\]*)
    | machine\s+\S+\s+login\s+\S+\s+password\s+([^\s"'\\]+)
    # Headers.
    | [Cc]ookie:\x20([\w-]{1,64}=[^\r\n"'\\]{8,})
    | (?:[Bb]earer|Basic|[Aa]uthorization\\?["']?:\x20\\?["']?(?i:token|apikey|bot))\x20([\w+/=.~-]{16,})
    # URLs: a password, a token in place of the user, a signature, a webhook.
    | ://[^\s:/@"']{0,64}:([^\s/"']{3,})@
    | ://([\w-]{20,})@
    | [?&](?:sig|X-Amz-Signature)=([\w%+/=-]{16,})
    | (?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})
    # Shapes that are too loose for `check` to report.
    | (eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,})
    | ((?:SG\.|ya29\.|hvs\.|pypi-Ag|GOCSPX-|AGE-SECRET-KEY-|xapp-|glrt-|gsk_|dop_v1_|shpat_|whsec_|dckr_pat_|lin_api_|sbp_)[\w.-]{24,})
    | (-----BEGIN[A-Z\x20]*PRIVATE\x20KEY-----(?:[^-]|-{1,4}[^-])+-{5,}END[A-Z\x20]*PRIVATE\x20KEY-----)"#;

/// The start of a user's text for a message. It is masked first, since half a credential is no longer recognised.
pub fn excerpt(text: &str, bytes: usize) -> String {
    crate::text::cut(&mask(text.into()), bytes)
}

/// The text with everything that may be a credential replaced. It errs on the side of masking.
pub fn mask(text: String) -> String {
    // A colour code inside a credential hides it from the patterns. The codes are removed only from text that holds one.
    static COLOUR: LazyLock<Regex> = LazyLock::new(|| regex(r"(?:\x1b|\\u001b)\[[\d;]*[mK]"));
    let colours: Vec<_> = COLOUR.find_iter(text.as_bytes()).map(|code| (code.range(), String::new())).collect();
    if !colours.is_empty()
        && let Some(masked) = masked(&crate::text::replace_ranges(&text, colours))
    {
        return masked;
    }
    masked(&text).unwrap_or(text)
}

/// Where the settings in `text` hold a password or a token of any shape: a value that is no variable, path or placeholder.
pub fn find_in_settings(text: &str) -> Vec<Range<usize>> {
    let is_real = |value: &str| {
        let is_mixed =
            value.contains(|c: char| c.is_ascii_digit()) && value.contains(|c: char| c.is_ascii_alphabetic());
        let is_a_reference =
            value.contains(['$', '<', '{']) || value.contains("://") || value.starts_with(['/', '.', '~']);
        value.len() >= 8 && is_mixed && !is_a_reference && !is_placeholder(value)
    };
    suspects(text).into_iter().filter(|span| is_real(&text[span.clone()])).collect()
}

/// `None` if there is nothing to mask.
fn masked(text: &str) -> Option<String> {
    let secrets: Vec<_> = suspects(text).into_iter().map(|span| (span, "[masked]".to_owned())).collect();
    if secrets.is_empty() { None } else { Some(crate::text::replace_ranges(text, secrets)) }
}

/// Where `text` holds anything that may be a credential.
pub fn suspects(text: &str) -> Vec<Range<usize>> {
    static ANY: LazyLock<Regex> = LazyLock::new(|| regex(&format!("{SETTINGS}|({SHAPES})")));
    let mut secrets = Vec::new();
    for found in matches(&ANY, text) {
        let Some(groups) = ANY.captures_at(text.as_bytes(), found.start()) else { continue };
        let Some(span) = groups.iter().flatten().last().map(|secret| secret.range()) else { continue };
        let is_code = groups.name("bare").is_some() && is_code(&text[found.start()..span.start], &text[span.clone()]);
        let is_inside_a_word = span.start == found.start() && ends_in_a_word(&text[..span.start]);
        if !is_code && !is_inside_a_word {
            secrets.push(span);
        }
    }
    secrets
}

/// `token = read_token` and `password: SecretString` are code. `token=abcdefgh` and `password: correcthorse` are not.
fn is_code(key: &str, value: &str) -> bool {
    let is_a_plain_password = key.to_ascii_lowercase().starts_with("passw")
        && value.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-')
        && value != "password";
    !value.bytes().any(|byte| byte.is_ascii_digit()) && !key.ends_with('=') && !is_a_plain_password
}
