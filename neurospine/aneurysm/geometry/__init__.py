"""Necks, surfaces and arteries, worked out from masks alone. Nothing here runs a network."""
