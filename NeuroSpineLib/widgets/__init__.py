"""The parts that the panels are made of. They display and forward; the logic does the work."""
