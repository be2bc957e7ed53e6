M: 4
N: 5
recipe_ids: [hinge]
max_wip: 3
spawn_interval: 6
