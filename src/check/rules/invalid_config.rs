rule! {
    /// `pack.toml` is not valid TOML, has an unknown key or rule, or names a router that does not exist.
    ///
    /// `gstack schema pack` prints what it may hold.
    name: crate::diagnostic::fault::INVALID_CONFIG, Error
}
