//! Recognises the files that hold credentials by their names.
//!
//! A pack leaves out only what [`is_secret_file`] and [`is_secret_folder`] are sure of, since a skill may need any other
//! file. A subagent is also kept from all that [`may_be_secret`].

use camino::Utf8Path;

const FOLDERS: [&str; 5] = [".ssh", ".aws", ".gnupg", ".kube", ".secrets"];
const NAMES: [&str; 9] =
    [".env", ".envrc", ".dev.vars", ".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials", "credentials"];
const STARTS: [&str; 6] = [".env.", ".dev.vars.", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"];
const EXTENSIONS: [&str; 9] = ["env", "key", "pem", "p12", "pfx", "jks", "keystore", "kdbx", "tfstate"];
/// These count only in the name of a file of data, and not in that of a script or a page.
const DATA_STARTS: [&str; 6] =
    ["credentials", ".credentials", "secrets", "client_secret", "service-account", "service_account"];
const DATA_EXTENSIONS: [&str; 4] = ["json", "yaml", "yml", "toml"];

pub fn is_secret_folder(name: &str) -> bool {
    FOLDERS.contains(&name)
}

pub fn is_secret_file(name: &str) -> bool {
    const HARMLESS: [&str; 6] = ["example", "sample", "template", ".dist", ".pub", ".d.ts"];
    let name = name.to_ascii_lowercase();
    is_usual_for_secrets(&name) && !HARMLESS.iter().any(|part| name.contains(part))
}

/// `path` is from the root of its project. This errs on the side of secrecy.
pub fn may_be_secret(path: &Utf8Path) -> bool {
    const HARMLESS_EXTENSIONS: [&str; 5] = ["example", "sample", "template", "dist", "pub"];
    let name = path.file_name().unwrap_or_default().to_ascii_lowercase();
    let extension = extension_of(&name);
    if HARMLESS_EXTENSIONS.contains(&extension) {
        return false;
    }
    // A copy such as `.npmrc.bak` holds what the original does.
    let is_a_copy = NAMES.iter().any(|usual| usual.starts_with('.') && name.starts_with(usual));
    is_usual_for_secrets(&name)
        || is_a_copy
        || extension == "tfvars"
        || is_private_settings(&name)
        || path.iter().any(|part| is_secret_folder(part) || part == "secrets")
}

/// `name` is in small letters.
fn is_usual_for_secrets(name: &str) -> bool {
    let starts_with_any = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    NAMES.contains(&name)
        || starts_with_any(&STARTS)
        || EXTENSIONS.contains(&extension)
        || (starts_with_any(&DATA_STARTS) && DATA_EXTENSIONS.contains(&extension))
}

/// Whether it is a file of settings whose name speaks of a secret, or of one person's machine.
fn is_private_settings(name: &str) -> bool {
    const WORDS: [&str; 8] =
        ["secret", "secrets", "credential", "credentials", "password", "passwords", "token", "kubeconfig"];
    const PARTS: [&str; 3] = [".local.", "service-account", "service_account"];
    const MORE_EXTENSIONS: [&str; 5] = ["", "ini", "conf", "properties", "txt"];
    let extension = extension_of(name);
    let says_so = name.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| WORDS.contains(&word))
        || PARTS.iter().any(|part| name.contains(part));
    says_so && (DATA_EXTENSIONS.contains(&extension) || MORE_EXTENSIONS.contains(&extension))
}

/// A name such as `.token` has none.
fn extension_of(name: &str) -> &str {
    Utf8Path::new(name).extension().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_subagent_is_kept_from_more_than_a_pack_leaves_out() {
        for (name, is_sure, may_be) in [
            (".env", true, true),
            (".ENV.production", true, true),
            (".dev.vars", true, true),
            ("id_ed25519", true, true),
            ("release.keystore", true, true),
            ("vault.kdbx", true, true),
            ("client_secret_1.json", true, true),
            ("secretstore.yaml", true, true),
            (".npmrc.bak", false, true),
            ("example.env", false, true),
            ("prod.tfvars", false, true),
            ("settings.local.json", false, true),
            ("get-token", false, true),
            (".env.example", false, false),
            ("id_rsa.pub", false, false),
            ("credentials.py", false, false),
            ("secrets.md", false, false),
            ("tokens.json", false, false),
        ] {
            assert_eq!((super::is_secret_file(name), super::may_be_secret(name.into())), (is_sure, may_be), "{name}");
        }
    }
}
