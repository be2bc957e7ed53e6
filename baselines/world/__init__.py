"""AssemblyWorld's baselines: its players, its prompt, its report and its page in the viewer."""
