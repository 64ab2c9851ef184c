//! Times `gstack` beside its peers, and prints the tables of `docs/performance.md`.
//!
//! `benches/run [SECTION]...` installs the peers and runs this.

mod corpus;
mod install;
mod measure;

const SECTIONS: &[(&str, fn())] = &[("install", install::run)];

fn main() {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    for name in &chosen {
        assert!(SECTIONS.iter().any(|(section, _)| section == name), "no section is named {name}");
    }
    for (name, run) in
        SECTIONS.iter().filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|chosen| chosen == name))
    {
        println!("\n## {name}\n");
        run();
    }
}
