"""AssemblyGrid's baselines: the controllers, the planner, the studies and the evaluator."""
