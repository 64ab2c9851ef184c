rule! {
    /// A template calls a function that is not one of the five verbs: `spawn`, `todo`, `ask`, `wake` and `transcript`.
    ///
    /// Only these have a mapping in every harness. Say anything else in plain words.
    name: crate::diagnostic::fault::UNKNOWN_VERB, Error
}
