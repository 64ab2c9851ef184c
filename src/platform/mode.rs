//! Who may read, write and run a file.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode(pub(super) u32);

impl Mode {
    /// Of a new file, before the umask.
    pub const ORDINARY: Self = Self(0o666);
    pub const EXECUTABLE: Self = Self(0o777);
    pub const PRIVATE: Self = Self(0o600);

    pub fn is_executable(self) -> bool {
        self.0 & 0o100 != 0
    }

    /// The mode for a copy of a file with this one: writable by its owner, and closed to whoever cannot read the source.
    pub fn for_a_copy(self) -> Self {
        let open = if self.is_executable() { Self::EXECUTABLE } else { Self::ORDINARY };
        open.for_those_with(0o004, self)
    }

    /// Closed to whoever cannot enter a folder with the mode `folder`.
    pub fn inside(self, folder: Self) -> Self {
        self.for_those_with(0o001, folder)
    }

    /// Without the reading and writing that `other` denies.
    pub fn within(self, other: Self) -> Self {
        Self(self.0 & (other.0 | 0o111)).for_those_with(0o004, other)
    }

    /// Whether it lets the group or others read where `other` does not.
    pub fn is_more_readable_than(self, other: Self) -> bool {
        self.0 & !other.0 & 0o044 != 0
    }

    /// Takes every right from the group, and from others, unless `other` gives them `right`.
    fn for_those_with(self, right: u32, other: Self) -> Self {
        let group = if other.0 & (right << 3) == 0 { 0 } else { 0o070 };
        let others = if other.0 & right == 0 { 0 } else { 0o007 };
        Self(self.0 & (0o700 | group | others))
    }
}
