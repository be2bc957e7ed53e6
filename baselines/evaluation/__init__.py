"""What judges policies and models: the evaluator, statistics, reports and the viewer."""
