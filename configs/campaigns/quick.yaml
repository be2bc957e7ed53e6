# A few minutes' check that all three algorithms learn.
algorithms: [ippo, mappo, qmix]
scenarios: [AssemblyGrid-Flow-easy-v1]
seeds: [0, 1, 2, 3, 4]
steps: 64_000
