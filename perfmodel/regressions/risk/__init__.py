"""Which traits of a commit go with causing a regression. docs/regression-risk.md has the plan.

`traits` says what was known of each commit, `ranges` what happened between measured commits, and
`rates` fits the one to the other. `study` asks the four questions, and `pooling` joins projects.
"""
