//! Recognises credentials by the shapes that their issuers give them.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

const SHAPES: &str = r"(?x)
      sk-ant-[\w-]{32,} | sk-(?:proj|svcacct|admin|or-v1)-[\w-]{32,} | sk-[[:alnum:]]{32,}
    | gh[pousr]_[[:alnum:]]{36,} | github_pat_\w{50,} | glpat-[\w-]{20,} | npm_[[:alnum:]]{36,} | hf_[[:alnum:]]{34,}
    | A[KS]IA[A-Z0-9]{16} | AIza[\w-]{35} | xox[abprs]-\d[\w-]{20,} | [sr]k_live_[[:alnum:]]{20,}
    | -----BEGIN[A-Z\x20]*PRIVATE\x20KEY-----(?:\s|\\n|[[:alnum:]+/=]){60,}";

pub fn regex(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("the pattern is a constant")
}

/// Where `text` holds a credential. Placeholders and the issuers' own examples are left out.
pub fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| regex(SHAPES));
    PATTERN.find_iter(text.as_bytes()).map(|found| found.range()).filter(|span| {
        let is_inside_a_word =
            text[..span.start].ends_with(|c: char| c.is_ascii_alphanumeric()) && !text[..span.start].ends_with("\\n");
        !is_inside_a_word && !is_placeholder(&text[span.clone()])
    })
}

fn is_placeholder(token: &str) -> bool {
    let lower = token.to_ascii_lowercase();
    let mut distinct: Vec<_> = token.bytes().skip(token.len() / 4).collect();
    distinct.sort_unstable();
    distinct.dedup();
    token.len() < 200
        && (distinct.len() < 8
            || ["example", "xxxxx", "your", "placeholder", "redacted", "abcdefghij", "123456789"]
                .iter()
                .any(|word| lower.contains(word)))
}
