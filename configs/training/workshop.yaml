# Train on a cell of your own, with the id AssemblyGrid-Custom-v1. Paths are relative to this file.
cell: ../cells/workshop.yaml
recipes: [../recipes/bracket.yaml]
