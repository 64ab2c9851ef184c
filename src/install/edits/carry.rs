//! Carries an edit of an installed copy back to the source that the copy was translated from.

use similar::{Algorithm, DiffTag, capture_diff_slices};

/// Comparing by words takes far longer than by lines.
const BY_WORDS_BYTES: usize = 128 << 10;

/// `source` with the changes that turn `copy` into `edited`. `None` if one of them is in text that the source lacks.
pub fn carry(copy: &str, edited: &str, source: &str) -> Option<String> {
    if copy == source {
        return Some(edited.into());
    }
    let texts = [copy, edited, source];
    let by_lines = carry_pieces(texts.map(|text| text.split_inclusive('\n').collect()));
    if by_lines.is_some() || texts.iter().any(|text| text.len() > BY_WORDS_BYTES) {
        return by_lines;
    }
    // A line that was translated in one place may have been edited in another.
    carry_pieces(texts.map(words))
}

/// Each run of letters and digits, and each other character.
fn words(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for piece in text.split_inclusive(|c: char| !c.is_alphanumeric()) {
        let (word, sign) = piece.split_at(piece.find(|c: char| !c.is_alphanumeric()).unwrap_or(piece.len()));
        words.extend([word, sign].into_iter().filter(|word| !word.is_empty()));
    }
    words
}

/// Like [`carry`], for texts that are split into lines or words.
fn carry_pieces([copy, edited, source]: [Vec<&str>; 3]) -> Option<String> {
    // Where the source has each piece of the copy, if it has it at all.
    let mut in_source = vec![None; copy.len()];
    for operation in capture_diff_slices(Algorithm::Myers, &copy, &source) {
        if let (DiffTag::Equal, pieces, sources) = operation.as_tag_tuple() {
            for (piece, source) in pieces.zip(sources) {
                in_source[piece] = Some(source);
            }
        }
    }
    let place = |piece: usize| in_source.get(piece).copied().flatten();

    let (mut carried, mut done) = (String::new(), 0);
    for operation in capture_diff_slices(Algorithm::Myers, &copy, &edited) {
        let (tag, old, new) = operation.as_tag_tuple();
        let start = match tag {
            DiffTag::Equal => continue,
            // New text goes after the piece before it, or else before the piece after it.
            DiffTag::Insert => {
                old.start.checked_sub(1).and_then(place).map(|before| before + 1).or(place(old.start))?
            }
            DiffTag::Delete | DiffTag::Replace => place(old.start)?,
        };
        if old.clone().zip(start..).any(|(piece, expected)| place(piece) != Some(expected)) {
            return None;
        }
        carried += &source.get(done..start)?.concat();
        carried += &edited[new].concat();
        done = start + old.len();
    }
    Some(carried + &source[done..].concat())
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_edit_is_carried_unless_it_is_in_translated_text() {
        let (source, copy) =
            ("---\nmodel: x\n---\nOne.\nUse $ARGUMENTS now.\n", "prompt = '''\nOne.\nUse {{args}} now.\n'''\n");
        for (old, new, is_carried) in [
            ("One.", "Two.", true),
            ("One.\n", "Zero.\nOne.\n", true),
            ("One.\n", "", true),
            (" now", " later", true),
            ("args", "more", false),
            ("prompt", "other", false),
        ] {
            let carried = super::carry(copy, &copy.replace(old, new), source);
            assert_eq!(carried, is_carried.then(|| source.replace(old, new)), "{old}");
        }
    }
}
