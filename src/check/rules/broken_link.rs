use crate::check::unit::{Destination, Unit};
use crate::diagnostic::Diagnostic;

rule! {
    /// A relative link leads to no installed file.
    ///
    /// The model follows the link, finds nothing, and carries on without the page.
    name: "broken-link", ErrorInRouter, check
}

fn check(unit: &Unit, found: &mut Vec<Diagnostic>) {
    for document in &unit.documents {
        for link in &document.outline.links {
            let Some((path, _)) = link.relative().filter(|(path, _)| !path.is_empty()) else { continue };
            if matches!(unit.follow(document.folder(), &path), Destination::Nothing) {
                found.push(document.fault(
                    RULE.name,
                    link.span.clone(),
                    format!("the link to `{path}` leads to no file"),
                ));
            }
        }
    }
}
