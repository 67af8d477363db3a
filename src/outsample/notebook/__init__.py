"""What Python users are handed: results that show themselves in a notebook, and figures.

Each result adds only its display to the one in `study`, which may not import `report`. They have
a module each, so that opening a run does not wait for the imports that predicting needs.
"""
