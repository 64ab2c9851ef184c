use std::collections::{BTreeSet, HashMap};

use crate::check::document::is_too_large;
use crate::check::targets::{self, Found};
use crate::check::unit::Unit;
use crate::diagnostic::Diagnostic;
use crate::pack::markdown::{self, Outline};
use crate::text;

rule! {
    /// A link's `#anchor` matches no heading of the file that it leads to.
    ///
    /// The section has usually been renamed or removed. Anchors are made as GitHub makes them, and HTML `id` and `name`
    /// attributes count too.
    name: "broken-anchor", ErrorInRouter, check
}

fn check(unit: &Unit, found: &mut Vec<Diagnostic>) {
    let mut known = HashMap::new();
    for (document, link, path, anchor) in unit.relative_links() {
        let is_line =
            |anchor: &str| anchor.strip_prefix('L').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        let Some(anchor) = anchor.filter(|anchor| {
            !anchor.is_empty() && anchor != "top" && !is_line(anchor) && !anchor.contains(['{', '<', '$'])
        }) else {
            continue;
        };
        let (file, blob) = match targets::find(unit, document, &path) {
            _ if path.is_empty() => (document.path.clone(), None),
            Found::File(file, blob) if markdown::is_markdown(&file) => (file, Some(blob)),
            _ => continue,
        };
        let anchors = known.entry(file).or_insert_with_key(|file| {
            let Some(target) = unit.document(file) else {
                let text =
                    String::from_utf8_lossy(&blob.and_then(|blob| blob.bytes().ok()).unwrap_or_default()).into_owned();
                return (!is_too_large(&text)).then(|| anchors(&text, &Outline::of(&text)));
            };
            (!is_too_large(target.text())).then(|| anchors(target.text(), &target.outline))
        });
        if let Some(anchors) = anchors.as_ref().filter(|anchors| !anchors.contains(&anchor.to_lowercase())) {
            let fault = document.fault(RULE.name, link.span.clone(), format!("no heading has the anchor `#{anchor}`"));
            let meant = text::closest(
                &anchor,
                anchors.iter().take(if found.len() < targets::GUESSES { 500 } else { 0 }).map(String::as_str),
            );
            found.push(fault.help(
                meant.map_or("link to a heading that exists".into(), |meant| format!("did you mean `#{meant}`?")),
            ));
        }
    }
}

fn anchors(text: &str, outline: &Outline) -> BTreeSet<String> {
    let (mut anchors, mut repeats) = (BTreeSet::new(), HashMap::new());
    for heading in &outline.headings {
        let kept = heading.text.trim().chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
        let slug = kept.collect::<String>().to_lowercase().replace(' ', "-");
        let earlier = repeats.entry(slug.clone()).and_modify(|count| *count += 1).or_insert(0);
        anchors.insert(if *earlier == 0 { slug } else { format!("{slug}-{earlier}") });
    }
    for (opening, closing) in [(" id=\"", '"'), (" name=\"", '"'), (" id='", '\''), (" name='", '\''), ("{#", '}')] {
        anchors.extend(text.split(opening).skip(1).filter_map(|rest| Some(rest.split_once(closing)?.0.to_lowercase())));
    }
    anchors
}
