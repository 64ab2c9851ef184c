//! The label that opens a claim.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Label {
    /// With how it was measured, if the label says that.
    Measured(Option<Method>),
    Inferred,
    Guess,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Read,
    Ran,
}

impl Label {
    /// Reads what stands between the brackets.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.to_ascii_lowercase();
        let (word, method) = match text.split_once(':') {
            Some((word, method)) => (word, Some(method.trim())),
            None => (text.as_str(), None),
        };
        match (word.trim(), method) {
            ("measured", Some("read")) => Some(Self::Measured(Some(Method::Read))),
            ("measured", Some("ran")) => Some(Self::Measured(Some(Method::Ran))),
            ("measured", _) => Some(Self::Measured(None)),
            ("inferred", None) => Some(Self::Inferred),
            ("guess", None) => Some(Self::Guess),
            _ => None,
        }
    }

    /// The label that `text` opens with, and the rest.
    pub fn split(text: &str) -> (Option<Self>, &str) {
        let text = text.trim();
        if let Some(bracketed) = text.trim_start_matches('`').strip_prefix('[')
            && let Some((inside, rest)) = bracketed.split_once(']')
            && let Some(label) = Self::parse(inside)
        {
            return (Some(label), rest.strip_prefix('`').unwrap_or(rest).trim_start_matches([':', ' ']));
        }
        (None, text)
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Measured(_) => "measured",
            Self::Inferred => "inferred",
            Self::Guess => "guess",
        }
    }

    pub fn method_word(self) -> Option<&'static str> {
        match self {
            Self::Measured(Some(Method::Read)) => Some("read"),
            Self::Measured(Some(Method::Ran)) => Some("ran"),
            _ => None,
        }
    }
}
