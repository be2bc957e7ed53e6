"""What users write down: recipes and cell settings, validated and frozen."""
