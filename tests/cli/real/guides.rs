//! The guide whose commands start real harnesses.

use super::{Reply, World};
use crate::guides::follow;

#[test]
#[ignore = "needs the real harnesses"]
fn writing_a_pack_shows_real_output() {
    let world = World::new(&["claude", "codex"], |_| Reply::text("Nothing to do."));
    follow("docs/guides/write-a-pack.md", &world, |_| Some(world.program("sh")));
}
