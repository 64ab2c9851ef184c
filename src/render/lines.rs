//! Makes a template's line vanish if it holds nothing but tags, and keeps every other line ending.

#[derive(Clone, Copy, PartialEq)]
enum Tag {
    Block,
    Comment,
    /// The only kind that prints something.
    Expression,
}

impl Tag {
    fn at_start_of(text: &str) -> Option<Self> {
        [Self::Block, Self::Comment, Self::Expression].into_iter().find(|tag| text.starts_with(tag.opening()))
    }

    fn opening(self) -> &'static str {
        match self {
            Self::Block => "{%",
            Self::Comment => "<!--#",
            Self::Expression => "{{",
        }
    }

    fn closing(self) -> &'static str {
        match self {
            Self::Block => "%}",
            Self::Comment => "#-->",
            Self::Expression => "}}",
        }
    }

    /// Splits a text that starts with this tag: into the tag without its closing, and what follows the closing.
    fn split_off(self, text: &str) -> Option<(&str, &str)> {
        let end = self.opening().len() + text[self.opening().len()..].find(self.closing())?;
        Some((&text[..end], &text[end + self.closing().len()..]))
    }
}

const SPACES: [char; 3] = [' ', '\t', '\r'];

/// Moves the ending of each line of tags into its last tag, where it is only space.
///
/// Jinja's `trim_blocks` would also drop the ending after a tag that follows text. The length stays the same, so
/// positions in the result are positions in the source.
pub fn without_tag_lines(template: &str) -> String {
    let mut result = String::with_capacity(template.len());
    let mut rest = template;
    let (mut line_has_text, mut is_raw) = (false, false);
    while let Some((start, tag)) = if is_raw { end_of_raw(rest) } else { next_tag(rest) } {
        let before = &rest[..start];
        let Some((unclosed, after)) = tag.split_off(&rest[start..]) else { break };
        let before_on_its_line = before.rsplit('\n').next().unwrap_or_default();
        if before.contains('\n') {
            line_has_text = false;
        }
        line_has_text |= tag == Tag::Expression || !before_on_its_line.trim().is_empty();
        is_raw = tag == Tag::Block && word_of(unclosed) == "raw";

        let after_spaces = after.trim_start_matches(SPACES);
        let sets_its_own_spacing = unclosed.ends_with(['-', '+']);
        rest = if line_has_text || sets_its_own_spacing {
            after
        } else if let Some(next_line) = after_spaces.strip_prefix('\n') {
            next_line
        } else if !is_raw && starts_a_line_of_tags(after_spaces) {
            // The space between two tags goes into the first too.
            after_spaces
        } else {
            after
        };
        let moved = &after[..after.len() - rest.len()];
        result.extend([before, unclosed, moved, tag.closing()]);
    }
    result + rest
}

/// Whether nothing but tags that print nothing follows, up to the end of the line.
fn starts_a_line_of_tags(mut text: &str) -> bool {
    while let Some(tag @ (Tag::Block | Tag::Comment)) = Tag::at_start_of(text) {
        let Some((_, rest)) = tag.split_off(text) else { return false };
        text = rest.trim_start_matches(SPACES);
    }
    text.starts_with('\n')
}

fn next_tag(text: &str) -> Option<(usize, Tag)> {
    text.match_indices(['{', '<']).find_map(|(at, _)| Some((at, Tag::at_start_of(&text[at..])?)))
}

/// Between `raw` and `endraw` nothing else is a tag.
fn end_of_raw(text: &str) -> Option<(usize, Tag)> {
    let (at, _) = text.match_indices(Tag::Block.opening()).find(|(at, _)| word_of(&text[*at..]) == "endraw")?;
    Some((at, Tag::Block))
}

/// The word that a block tag starts with.
fn word_of(tag: &str) -> &str {
    let inside = tag.strip_prefix("{%").unwrap_or_default().trim_start_matches(['-', '+']).trim_start();
    inside.split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default()
}
