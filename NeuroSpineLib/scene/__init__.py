"""Between the engine's images and results and the nodes of the scene."""
