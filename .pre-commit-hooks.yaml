- id: evalstream-healthcheck
  name: evalstream healthcheck
  description: Check an agent's instructions, skills, wiki and tools.
  entry: evalstream healthcheck
  language: python
  # Deleting or moving any file can break a link, so the whole folder is checked on every commit.
  pass_filenames: false
  always_run: true
