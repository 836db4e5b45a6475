- id: cochange-check
  name: cochange (files that you probably forgot)
  description: Name the files that history says belong with the staged ones. Add --fail-above=0.8 to args to block the commit.
  entry: cochange check --staged
  language: python
  pass_filenames: false
  always_run: true
  verbose: true
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
