use std::collections::{BTreeMap, HashMap};

use crate::check::document::{Document, is_too_large};
use crate::check::targets::{self, Found};
use crate::check::unit::{RelativeLink, Unit};
use crate::diagnostic::Diagnostic;
use crate::files::Blob;
use crate::pack::markdown::{self, Link, Outline};
use crate::text;

rule! {
    /// A link's `#anchor` matches no heading of the file that it leads to.
    ///
    /// The section has usually been renamed or removed. A model looks for a heading by its words, so one that holds the
    /// anchor's letters and digits counts, whatever else it has. So do HTML `id` and `name` attributes.
    ///
    /// Bad, in `skills/pdf/SKILL.md`:
    ///
    /// ```markdown
    /// ---
    /// name: pdf
    /// description: Fills in PDF forms.
    /// ---
    /// See [the fields](references/forms.md#inputs).
    /// ```
    ///
    /// Good:
    ///
    /// ```markdown
    /// ---
    /// name: pdf
    /// description: Fills in PDF forms.
    /// ---
    /// See [the fields](references/forms.md#fields).
    /// ```
    name: "broken-anchor", ErrorInRouter, check
}

/// The anchors of one page as GitHub makes them, each by its letters and digits.
type Anchors = BTreeMap<String, String>;

fn check(unit: &Unit, found: &mut Vec<Diagnostic>) {
    let mut anchors_by_file = HashMap::new();
    for RelativeLink { document, link, path, anchor } in unit.relative_links() {
        let Some(anchor) = anchor else { continue };
        if !names_a_heading(&anchor) || (path.is_empty() && is_a_permalink(document, link)) {
            continue;
        }
        let (file, blob) = match targets::find(unit, document, &path) {
            _ if path.is_empty() => (document.path.clone(), None),
            Found::File(file, blob) if markdown::is_markdown(&file) => (file, Some(blob.as_ref())),
            _ => continue,
        };
        let Some(anchors) = anchors_by_file.entry(file).or_insert_with_key(|file| anchors_of(unit, file, blob)) else {
            continue;
        };
        if has(anchors, &anchor) || targets::is_in_an_example(unit, document, link.span.start) {
            continue;
        }
        let mut help = "link to a heading that exists".to_owned();
        if found.len() < targets::GUESSES
            && let Some(meant) = text::closest(&anchor, anchors.values().take(targets::CANDIDATES).map(String::as_str))
        {
            help = format!("did you mean `#{meant}`?");
        }
        let message = format!("no heading has the anchor `#{anchor}`");
        found.push(document.fault(RULE.name, link.span.clone(), message).help(help));
    }
}

/// An anchor may also mean the top of a page or a line such as `L12`, or hold a placeholder.
fn names_a_heading(anchor: &str) -> bool {
    let is_a_line = anchor.strip_prefix('L').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    !anchor.is_empty() && anchor != "top" && !is_a_line && !anchor.contains(['{', '<', '$'])
}

/// `blob` is read for a page of another skill. `None` for a page that is too large to parse.
fn anchors_of(unit: &Unit, file: &str, blob: Option<&Blob>) -> Option<Anchors> {
    if let Some(page) = unit.document(file) {
        return if is_too_large(page.text()) { None } else { Some(anchors(page.text(), &page.outline)) };
    }
    let bytes = blob?.bytes().ok()?;
    let text = String::from_utf8_lossy(&bytes);
    if is_too_large(&text) { None } else { Some(anchors(&text, &Outline::of(&text))) }
}

/// A page that was copied from a website has links to their own place: a sign with no words, or a whole line.
fn is_a_permalink(document: &Document, link: &Link) -> bool {
    let text = document.text();
    let before = text::line_before(text, link.span.start, 300);
    let Some((start_of_line, words)) = before.strip_suffix("](").and_then(|before| before.rsplit_once('[')) else {
        return false;
    };
    let is_alone =
        start_of_line.is_empty() && [")\n\n", ")\r\n\r\n"].iter().any(|end| text[link.span.end..].starts_with(end));
    is_alone || !words.contains(char::is_alphanumeric)
}

fn anchors(text: &str, outline: &Outline) -> Anchors {
    let (mut anchors, mut repeats) = (Vec::new(), HashMap::new());
    let slug = |heading: &str| {
        let kept = heading.trim().chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    // A fence inside a fence turns the headings after it into code, but a model still finds them.
    anchors.extend(text.lines().filter(|line| line.starts_with('#')).map(|line| slug(line.trim_start_matches('#'))));
    for heading in &outline.headings {
        let slug = slug(&heading.text);
        let earlier = repeats.entry(slug.clone()).and_modify(|count| *count += 1).or_insert(0);
        anchors.push(if *earlier == 0 { slug } else { format!("{slug}-{earlier}") });
    }
    for (opening, closing) in [(" id=\"", '"'), (" name=\"", '"'), (" id='", '\''), (" name='", '\''), ("{#", '}')] {
        anchors.extend(text.split(opening).skip(1).filter_map(|rest| Some(rest.split_once(closing)?.0.to_lowercase())));
    }
    anchors.into_iter().map(|anchor| (letters(&anchor), anchor)).collect()
}

/// Whether a heading holds the anchor's letters. Only the first headings are searched, so that a long page stays fast;
/// any other has to match whole.
fn has(anchors: &Anchors, anchor: &str) -> bool {
    let wanted = letters(anchor);
    anchors.contains_key(&wanted) || anchors.keys().take(300).any(|heading| heading.contains(&wanted))
}

fn letters(anchor: &str) -> String {
    anchor.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "")
}
