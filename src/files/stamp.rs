//! A file's identity in 16 bytes, for where one is kept for every file of a pack.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde::{Deserialize, Serialize};

use crate::platform::Identity;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    /// It stays the same when the file is written.
    pub file: u64,
    /// A hash of the whole identity, which any write changes.
    #[serde(with = "postcard::fixint::le")]
    state: u64,
}

impl Stamp {
    pub fn of(identity: &Identity) -> Self {
        let (device, inode) = identity.file_id();
        let state = BuildHasherDefault::<DefaultHasher>::default().hash_one(identity);
        Self { file: device.rotate_left(32) ^ inode, state }
    }
}
