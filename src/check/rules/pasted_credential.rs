use crate::check::unit::Unit;
use crate::diagnostic::Diagnostic;
use crate::secrets;

rule! {
    /// A text file holds what looks like a real API key, access token or private key.
    ///
    /// A skill is published, and sent to a model provider. Revoke the credential, and read it from the environment instead.
    /// Placeholders such as `ghp_xxxx…` are left alone, and no report shows the value.
    name: "pasted-credential", Error, check
}

fn check(unit: &Unit, found: &mut Vec<Diagnostic>) {
    for page in unit.texts() {
        for span in secrets::find(page.text()) {
            let message = format!(
                "this looks like a real credential, starting with `{}`",
                &page.text()[span.start..span.start + 4]
            );
            found.push(page.fault(RULE.name, span, message).help("revoke it, and read it from the environment"));
        }
    }
}
