# The paper's algorithms and scenarios, with three seeds and a sixth of the steps.
algorithms: [ippo, mappo, qmix]
scenarios:
  - AssemblyGrid-Flow-easy-v1
  - AssemblyGrid-Flow-medium-v1
  - AssemblyGrid-Flow-hard-v1
  - AssemblyGrid-Coalition-easy-v1
  - AssemblyGrid-Coalition-medium-v1
  - AssemblyGrid-Coalition-hard-v1
  - AssemblyGrid-Concurrency-easy-v1
  - AssemblyGrid-Concurrency-medium-v1
  - AssemblyGrid-Concurrency-hard-v1
seeds: [0, 1, 2]
steps: 256_000
