cell: cell.yaml
recipes: [recipe.yaml]
num_envs: 2
actor_width: 4
validations: 2
