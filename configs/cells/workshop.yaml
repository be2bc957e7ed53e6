# A small cell that makes two products. It needs configs/recipes/bracket.yaml.
M: 4
N: 6
recipe_ids: [bracket, pair_assembly]
max_wip: 3
spawn_interval: 6
reach_extra_prob: 0.5
resource_capacities:
  jig: 1
