algorithms: [mappo, qmix]
scenarios: [AssemblyGrid-Custom-v1]
seeds: [0]
steps: 120
settings:
  cell: cell.yaml
  recipes: [recipe.yaml]
  num_envs: 2
  actor_width: 4
  validations: 2
algorithm_settings:
  mappo: {critic_width: 2}
  qmix: {mixer_width: 2, hypernetwork_width: 2, final_epsilon: 0.9}
