# Three models of robot take turns along the rows. It needs configs/recipes/frame.yaml.
M: 4
N: 5
recipe_ids: [frame]
max_wip: 2
spawn_interval: 6
robot_model_assignment: round_robin
robot_models:
  - {name: carrier, speed: 1.5, joint_speed: 1.5}
  - {name: welder, tools: [gripper, torch], speed: 0.8}
  - {name: inspector, tools: [gripper, camera], payload: 3}
