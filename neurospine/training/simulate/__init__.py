"""Simulators of what the training scans lack: small foci, plaques, skulls, angiograms, CT and metal."""
