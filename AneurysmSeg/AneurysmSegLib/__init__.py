"""The logic and the panel of AneurysmSeg."""
