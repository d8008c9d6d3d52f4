"""A stand-in for the 3D Slicer application, for tests, benchmarks and pictures.

The scene, its logics, the views and `slicer.util` are Slicer's own, from slicer-core. The widgets are Qt's,
held to PythonQt's rules. `application.start()` sets it all up and loads the modules; `user` works them as a
person would; `views` draws them.
"""
