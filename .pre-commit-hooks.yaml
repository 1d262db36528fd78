# These run the `aura` that is on the PATH. A change to an imported file can break any policy, so the first two hooks look at
# all of them: those under the folder in `args`.

- id: aura-check
  name: aura check
  description: Checks and proves every policy.
  entry: aura check --strict
  args: [.]
  language: system
  files: (?i)\.(aura|json)$
  pass_filenames: false

- id: aura-test
  name: aura test
  description: Runs every policy's traces.
  entry: aura test
  args: [.]
  language: system
  files: (?i)\.(aura|jsonl?)$
  pass_filenames: false

- id: aura-fmt
  name: aura fmt
  description: Gives policy files the one layout.
  entry: aura fmt --
  language: system
  files: (?i)\.aura$
