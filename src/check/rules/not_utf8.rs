use crate::check::unit::Unit;
use crate::diagnostic::Diagnostic;

rule! {
    /// A Markdown file is not UTF-8.
    ///
    /// Harnesses replace each stray byte, or refuse the file. Save it with the encoding UTF-8.
    ///
    /// Bad, in `skills/pdf/references/forms.md`:
    ///
    /// ```markdown
    /// # Caf⟨byte E9⟩ orders
    /// ```
    ///
    /// Good:
    ///
    /// ```markdown
    /// # Café orders
    /// ```
    name: "not-utf8", Error, check
}

fn check(unit: &Unit, found: &mut Vec<Diagnostic>) {
    for document in &unit.documents {
        let may_be_damaged = document.text().contains(['\0', char::REPLACEMENT_CHARACTER]);
        // `unreadable-header` reports an entry file whose header cannot be read.
        let is_reported = document.path == crate::pack::ENTRY_FILE && unit.entry().is_none();
        if !may_be_damaged || is_reported {
            continue;
        }
        let Some(bytes) = unit.files.get(&document.path).and_then(|blob| blob.bytes().ok()) else { continue };
        found.extend(Diagnostic::decode(RULE.name, &document.source.name, &bytes).err());
    }
}
