"""The logic and the panel of SpineHMRF."""
