//! Reads a harness's skills, linked ones too. A skill is the same in a pack as in a harness.

use anyhow::{Context, Result, ensure};

use super::scan::{Decoded, Scan, refuse_credentials, whole_file};
use crate::files::{RelPath, join};
use crate::install::unmanaged::Spot;
use crate::originals::Role;
use crate::pack::{self, Definition, ENTRY_FILE, Header, Kind, SPEC_FILE, Substance};
use crate::text;

pub fn add(scan: &mut Scan, spot: &Spot) -> Result<()> {
    let real = spot.resolve(&scan.session.store)?;
    let (files, notes) = pack::read_skill_files(&real, &scan.session.cache)?;
    let is_a_pack = pack::has_manifest(&real)
        || files.iter().any(|(path, _)| path == SPEC_FILE || path.ends_with(&format!("/{ENTRY_FILE}")));
    ensure!(!is_a_pack, "it is a pack of its own, to be installed as one");
    for (path, blob) in &files {
        if let Ok(text) = text::decode(&blob.bytes()?) {
            refuse_credentials(text).with_context(|| path.clone())?;
        }
    }
    let at = files.iter().position(|(path, _)| path == ENTRY_FILE).context("git ignores it")?;
    let header = Header::parse(ENTRY_FILE, &files[at].1.bytes()?)?;
    let name = header.get("name").filter(|name| pack::is_valid_name(name)).unwrap_or(&spot.name);

    let mut places = Vec::new();
    for (path, blob) in &files {
        places.push(whole_file(RelPath::try_from(join(spot.file.as_str(), path))?.into(), blob.hashes.lf));
    }
    // An original is known by its first place, which for a skill is the entry file.
    places.swap(0, at);
    let (path, substance) = (format!("skills/{name}"), Substance::Skill(files));
    let item = Definition { kind: Kind::Skill, name: name.into(), path, substance };
    scan.add(spot, Role::Adopted, places, vec![Decoded { item, dropped: Vec::new() }]);
    for note in notes {
        scan.note(note);
    }
    Ok(())
}
