# The cell of bench.yaml on a bad day. It needs configs/recipes/hinge.yaml.
M: 4
N: 5
recipe_ids: [hinge]
max_wip: 3
spawn_interval: 6
operation_failure_prob: 0.1
handoff_failure_prob: 0.05
robot_failure_prob: 0.005
repair_duration: 12
stockout_prob: 0.02
duration_noise: 0.2
