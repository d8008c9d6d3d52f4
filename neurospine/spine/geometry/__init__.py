"""A vertebra's body and its regions, worked out from its mask. Nothing here runs a network."""
