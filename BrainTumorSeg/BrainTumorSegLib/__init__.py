"""The logic and the panel of BrainTumorSeg."""
