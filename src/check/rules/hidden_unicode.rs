use crate::check::unit::Unit;
use crate::diagnostic::Diagnostic;

rule! {
    /// A text file holds invisible characters, or ones that change the direction of text.
    ///
    /// A model reads what a reviewer cannot see, so they can carry hidden instructions. Joiners and direction marks next to
    /// scripts and emoji that need them are left alone.
    name: "hidden-unicode", Error, check
}

fn check(unit: &Unit, found: &mut Vec<Diagnostic>) {
    for page in unit.texts().filter(|page| !page.text().is_ascii()) {
        let text = page.text();
        let mut rest = text.char_indices().peekable();
        while let Some((start, first)) = rest.find(|(_, c)| is_invisible(*c)) {
            let mut end = start + first.len_utf8();
            while let Some((at, next)) = rest.next_if(|(_, c)| is_invisible(*c)) {
                end = at + next.len_utf8();
            }
            let (before, run, after) = (&text[..start], &text[start..end], &text[end..]);
            let is_beside_other_script =
                before.ends_with(|c: char| !c.is_ascii()) || after.starts_with(|c: char| !c.is_ascii());
            let length = run.chars().count();
            let is_needed = match first {
                '\u{feff}' => start == 0 && length == 1,
                '\u{200b}'..='\u{200f}' | '\u{e0100}'..='\u{e01ef}' => is_beside_other_script && length <= 2,
                '\u{e0020}'..='\u{e007e}' => before.ends_with('\u{1f3f4}') && length <= 7,
                _ => false,
            };
            // Authors put one before a fence so that it does not close the block that shows it.
            let escapes_a_fence = run == "\u{200b}" && after.starts_with("``");
            let is_shown_on_purpose = run == "\u{200b}"
                && text[end..text.floor_char_boundary(end + 80)]
                    .lines()
                    .next()
                    .is_some_and(|rest| rest.contains("zero-width"));
            if !is_needed && !escapes_a_fence && !is_shown_on_purpose {
                let message = format!(
                    "{}, starting with U+{:04X}",
                    crate::text::count(length, "hidden character"),
                    u32::from(first)
                );
                found.push(page.fault(RULE.name, start..end, message).help("remove it, or write it as an escape"));
            }
        }
    }
}

fn is_invisible(c: char) -> bool {
    matches!(c, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}' | '\u{e0000}'..='\u{e01ef}')
}
