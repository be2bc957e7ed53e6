# The paper's reward and its full action masks, for any of the three algorithms.
reward: coalition_milestone_v1
prune_actions: false
