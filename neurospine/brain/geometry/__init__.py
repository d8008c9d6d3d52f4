"""Diameters, worked out from masks alone. Nothing here runs a network."""
