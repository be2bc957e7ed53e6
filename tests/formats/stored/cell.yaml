M: 2
N: 2
recipe_ids: [hinge]
horizon_T: 30
