# For https://pre-commit.com. It runs the schema-lab on your PATH; see docs/ci.md.
- id: schema-lab
  name: Avro schemas stay compatible
  entry: schema-lab check --staged
  language: system
  stages: [pre-commit, pre-merge-commit]
  # A commit that only deletes a file has no names to pass, and one edit can reach files that it does not name.
  always_run: true
  pass_filenames: false
