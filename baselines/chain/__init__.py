"""CHAIN's baselines: its players, its prompts, its report and its page in the viewer."""
