//! Finds the text that gstack wrote from its hash alone, so that an install has to keep no copy of it.
//!
//! Wherever the edited text and the pack's new one differ, one of them still has the old lines, or else the two changes
//! overlap and cannot be merged anyway. So the old text is one of the ways to choose a side in each place, and its hash
//! tells which.

use similar::{Algorithm, DiffTag};

/// Enough for every choice in 16 places. Beyond that, the choices in which one side changed few places come first.
const MOST_TRIES: usize = 1 << 16;
const MOST_BYTES: usize = 1 << 30;

/// Lines that both texts have, and then a place where they differ.
#[derive(Default)]
struct Stretch {
    common: String,
    sides: [String; 2],
}

/// The text for which `is_base` holds. It tries one side in every place but a few exceptions, with the fewest first.
pub fn rebuild(edited: &str, wanted: &str, is_base: impl Fn(&str) -> bool) -> Option<String> {
    let (stretches, end) = stretches(edited, wanted);
    let tries = MOST_TRIES.min(MOST_BYTES / wanted.len().max(edited.len()).max(1));
    let mut text = String::new();
    for exceptions in subsets(stretches.len()).take(tries / 2) {
        for usual in [0, 1] {
            text.clear();
            for (at, Stretch { common, sides }) in stretches.iter().enumerate() {
                text += common;
                text += &sides[if exceptions.contains(&at) { 1 - usual } else { usual }];
            }
            text += &end;
            if is_base(&text) {
                return Some(text);
            }
        }
    }
    None
}

/// Splits two texts into stretches, and the lines that both have after the last of those.
fn stretches(one: &str, other: &str) -> (Vec<Stretch>, String) {
    let [one, other] = [one, other].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let (mut stretches, mut common) = (Vec::new(), String::new());
    for operation in similar::capture_diff_slices(Algorithm::Myers, &one, &other) {
        match operation.as_tag_tuple() {
            (DiffTag::Equal, lines, _) => common += &one[lines].concat(),
            (_, ones, others) => stretches.push(Stretch {
                common: std::mem::take(&mut common),
                sides: [one[ones].concat(), other[others].concat()],
            }),
        }
    }
    (stretches, common)
}

/// The sets of numbers below `count` that hold at most half of them, smallest first.
fn subsets(count: usize) -> impl Iterator<Item = Vec<usize>> {
    std::iter::successors(Some(Vec::new()), move |last: &Vec<usize>| {
        let size = last.len();
        // The last number that can still grow does so, and those after it follow it closely.
        match (0..size).rfind(|at| last[*at] + size - at < count) {
            Some(at) => Some(last[..at].iter().copied().chain(last[at] + 1..).take(size).collect()),
            None if size < count / 2 => Some((0..=size).collect()),
            None => None,
        }
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn subsets_come_smallest_first() {
        let sets: Vec<_> = super::subsets(4).map(|set| format!("{set:?}")).collect();
        assert_eq!(sets.join(" "), "[] [0] [1] [2] [3] [0, 1] [0, 2] [0, 3] [1, 2] [1, 3] [2, 3]");
    }

    #[test]
    fn the_old_text_is_found_wherever_the_changes_lie_apart() {
        let random = &mut fastrand::Rng::with_seed(2);
        for _ in 0..200 {
            let (mut base, mut sides) = (String::new(), [String::new(), String::new()]);
            for number in 0..random.usize(1..10) {
                let (line, changer) = (format!("line {number}\n"), random.usize(..3));
                let changed = [String::new(), format!("new {number}\n"), format!("{line}more {number}\n")];
                base += &format!("# Part {number}\n\n{line}\n");
                for (side, text) in sides.iter_mut().enumerate() {
                    let line = if side == changer { &changed[random.usize(..3)] } else { &line };
                    *text += &format!("# Part {number}\n\n{line}\n");
                }
            }
            assert_eq!(super::rebuild(&sides[0], &sides[1], |text| text == base).as_ref(), Some(&base));
        }
    }
}
