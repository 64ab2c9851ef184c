//! The schemas and frozen samples in `manifests/`.

use crate::support::{Sandbox, repository};

/// Compares generated text with its file in the repository. `UPDATE_GENERATED=1` rewrites the file.
#[track_caller]
pub fn assert_generated(path: &str, text: &str) {
    let file = repository().join(path);
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        std::fs::write(&file, text).unwrap();
    }
    assert!(
        std::fs::read_to_string(&file).is_ok_and(|old| old == text),
        "{path} is out of date: run UPDATE_GENERATED=1 cargo test"
    );
}

pub fn sample(name: &str) -> Vec<u8> {
    std::fs::read(repository().join("manifests/samples").join(name)).unwrap()
}

#[test]
fn the_schemas_are_those_of_the_types() {
    let sandbox = Sandbox::new();
    let help = sandbox.run("schema -h").stdout;
    let names = help.split_once("[possible values:").unwrap().1.split_once(']').unwrap().0;
    for name in names.split(',').map(str::trim) {
        assert_generated(&format!("manifests/{name}.schema.json"), &sandbox.run(&format!("schema {name}")).ok().stdout);
    }
}

#[test]
fn a_version_1_manifest_opens_whole() {
    let sandbox = Sandbox::new();
    sandbox.write(".g-stack/manifest.json", sample("manifest-v1.json"));
    sandbox.write(".pi/skills/a/SKILL.md", "one\n");
    sandbox.write(".pi/skills/a/adopted.md", "one\n");
    sandbox.write(".pi/skills/a/run.bat", "one\n");
    sandbox.write(".pi/skills/acme/SKILL.md", "edited\n");
    let run = sandbox.run("uninstall --project --json").ok();
    let actions = ["a/SKILL.md", "adopted.md", "run.bat", "acme/SKILL.md"].map(|path| run.action(path));
    assert_eq!(actions, ["remove", "unchanged", "remove", "edited"]);
}
