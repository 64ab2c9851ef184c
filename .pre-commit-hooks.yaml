- id: gstack-check
  name: gstack check
  description: Lint agent skills as they would be installed in every harness
  entry: gstack check
  language: rust
  # A deleted or renamed file can break a link in any other, so the whole pack is checked.
  pass_filenames: false
  always_run: true
