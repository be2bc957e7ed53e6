cell: ../cells/bench.yaml
recipes: [../recipes/hinge.yaml]
