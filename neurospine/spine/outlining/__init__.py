"""From a CT to named bones: `survey`, `bones` along a `chain`, `numbering`, then `settle` at their edges.

Without the prior, `plain` does it all.
"""
