"""The rule-based controllers of the AssemblyGrid paper, compiled."""
