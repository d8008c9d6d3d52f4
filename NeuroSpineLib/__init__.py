"""What the NeuroSpineSeg modules share. Slicer imports this at start-up, so it imports nothing itself."""
