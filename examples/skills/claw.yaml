# One skill in each format. From the repository's root:
#
#   claw --config examples/skills/claw.yaml tools list
#   claw --config examples/skills/claw.yaml call word-count --param text='one two'

sandbox:
  # The others get none of your files. This one asks to read the project's.
  notes: workspace
