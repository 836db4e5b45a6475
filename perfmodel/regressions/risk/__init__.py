"""Which traits of a commit go with a loss of speed. docs/regression-risk.md has the plan.

The evidence is of two kinds. `ranges` gathers what benchmarks saw, and `measured` fits it. `fixes`
gathers what later fixes blame, and `traced` fits that. `study` gives both as one table.
"""
