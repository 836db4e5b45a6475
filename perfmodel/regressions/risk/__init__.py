"""Which traits of a commit go with a loss of speed. docs/studies.md has the results.

The evidence is of two kinds. `ranges` gathers what benchmarks saw, and `measured` fits it. `fixes`
gathers what later fixes blame, and `traced` fits that. `study` gives both as one table.

The hypotheses are that a trait raises the risk of losing speed, and for fixes also that it raises
it more than that of an ordinary bug. Each trait and outcome has its own fit. A hypothesis is
supported if its ratio is above 1 with a two-sided p-value, after Holm's correction for the four
traits, under 0.05 for benchmarks, or under 0.025 for each of ``mended`` and ``sped_up``. Shuffles
deal the outcomes anew within ten bands of like risk.
"""
