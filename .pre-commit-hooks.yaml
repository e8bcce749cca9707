- id: vexillum-check
  name: keep vexillum's forum pages out of git
  description: Fails if .vexillum/forum/ is not ignored, or if the commit adds or changes a file in it.
  entry: vx check
  language: system
  pass_filenames: false
  always_run: true
