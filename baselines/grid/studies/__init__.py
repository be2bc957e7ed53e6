"""Looking into AssemblyGrid: the paper's mechanism studies, timelines of episodes, and charts."""
