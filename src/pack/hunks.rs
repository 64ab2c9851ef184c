//! Fits the hunks of a patch into a text that has changed since the patch was made.

use diffy::{DiffOptions, Hunk, Line, Patch};

/// The text with the patch's changes. `None` if one of them has no place in it.
pub fn apply(text: &str, patch: &Patch<str>) -> Option<String> {
    // A patch that adds lines at the end would still fit once the pack has those lines too.
    let adds_twice = |hunk: &Hunk<str>| {
        let has_no_context_below = matches!(hunk.lines().last(), Some(Line::Insert(_)));
        has_no_context_below && sides(hunk).side_in(text) == Side::After
    };
    if !patch.hunks().iter().any(adds_twice)
        && let Ok(patched) = diffy::apply(text, patch)
    {
        return Some(patched);
    }
    let mut text = text.to_owned();
    for hunk in patch.hunks().iter().map(sides) {
        text = hunk.applied_to(&text).or_else(|| with_less_context(&text, &hunk))?;
    }
    Some(text)
}

/// As in a merge, the pack may change the lines near a change, though not those right beside it.
fn with_less_context(text: &str, wide: &Sides) -> Option<String> {
    let narrow = DiffOptions::new().set_context_len(1).create_patch(&wide.before, &wide.after);
    let mut text = text.to_owned();
    for hunk in narrow.hunks() {
        text = sides(hunk).applied_to(&text)?;
    }
    Some(text)
}

/// A hunk's lines with their context, before and after its change.
#[derive(Default)]
struct Sides {
    before: String,
    after: String,
}

#[derive(PartialEq)]
enum Side {
    Before,
    After,
    Neither,
}

fn sides(hunk: &Hunk<str>) -> Sides {
    let mut sides = Sides::default();
    for line in hunk.lines() {
        if let Line::Context(line) | Line::Delete(line) = line {
            sides.before += line;
        }
        if let Line::Context(line) | Line::Insert(line) = line {
            sides.after += line;
        }
    }
    sides
}

impl Sides {
    /// Which side the text has. One side may lie inside the other, and does not count there.
    fn side_in(&self, text: &str) -> Side {
        let [before, after] = [&self.before, &self.after].map(|lines| places(text, lines));
        let is_inside_after =
            |at: &usize| after.iter().any(|start| start <= at && at + self.before.len() <= start + self.after.len());
        if !before.iter().all(is_inside_after) {
            Side::Before
        } else if !after.is_empty() {
            Side::After
        } else {
            Side::Neither
        }
    }

    /// Without its line numbers, a hunk needs a place that cannot be mistaken.
    fn applied_to(&self, text: &str) -> Option<String> {
        let (lines, replacement) = match self.side_in(text) {
            Side::Before => (&self.before, &self.after),
            Side::After => (&self.after, &self.after),
            Side::Neither => return None,
        };
        match places(text, lines)[..] {
            [at] if !lines.trim().is_empty() => Some([&text[..at], replacement, &text[at + lines.len()..]].concat()),
            _ => None,
        }
    }
}

/// The offsets at which `text` has these whole lines.
fn places(text: &str, lines: &str) -> Vec<usize> {
    let starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1));
    starts
        .filter(|at| if lines.ends_with('\n') { text[*at..].starts_with(lines) } else { text[*at..] == *lines })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pack::Patches;

    /// Each character stands for a line, and `_` for a blank one.
    fn lines(letters: &str) -> String {
        letters.chars().map(|letter| if letter == '_' { "\n".into() } else { format!("{letter}\n") }).collect()
    }

    #[test]
    fn a_patch_fits_unless_the_pack_changed_its_lines_or_their_neighbours() {
        for (old, edited, newer, expected) in [
            ("abcdefg", "abcXefg", "12abcdefg", Some("12abcXefg")),
            ("abcdefg", "abcXefg", "aYcdefg", Some("aYcXefg")),
            ("abcdefg", "abcXefg", "abYdefg", None),
            ("abcdefg", "abcXefg", "abcYefg", None),
            ("abcdefg", "abcXefg", "abcXefg", Some("abcXefg")),
            ("abc", "abcX", "abcX", Some("abcX")),
            ("abcX", "abc", "abcX", Some("abc")),
            ("abcX", "abc", "abc", Some("abc")),
            ("a_b_c", "a_X_c", "Y_b_c_b_", None),
            ("a_b_c", "a__c", "Y_Z_c__", None),
            ("", "X", "", Some("X")),
        ] {
            let written = Patches::between("f", Some(&lines(old)), &lines(edited)).unwrap();
            let patched = apply(&lines(newer), &Patch::from_str(&written).unwrap());
            assert_eq!(patched, expected.map(lines), "{old} to {edited}, on {newer}");
        }
    }

    #[test]
    fn a_patch_always_fits_the_text_that_it_was_made_from() {
        let random = &mut fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let [old, new] = [(); 2].map(|()| {
                let letters: String =
                    (0..random.usize(..14)).map(|_| ['a', 'b', '_', '-'][random.usize(..4)]).collect();
                if random.bool() { lines(&letters) } else { lines(&letters).trim_end().into() }
            });
            if let Some(written) = Patches::between("f", Some(&old), &new) {
                assert_eq!(apply(&old, &Patch::from_str(&written).unwrap()), Some(new), "{old:?}\n{written}");
            }
        }
    }
}
