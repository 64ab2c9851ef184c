rule! {
    /// A template has a syntax error, uses a name that is not defined, or would lose text.
    ///
    /// ```markdown
    /// runs-on: ${{ matrix.os }}
    /// ```
    ///
    /// Put literal braces between `{% raw %}` and `{% endraw %}`. Guard an optional value with `{% if vars.name is defined %}`.
    name: crate::diagnostic::fault::TEMPLATE_ERROR, Error
}
