"""The units and sizes that the motion channel's columns are stated in."""

CELLS_PER_SECOND = 5
STEPS_PER_CELL = 2
"""A step is the flow between two frames."""
STEPS_PER_SECOND = CELLS_PER_SECOND * STEPS_PER_CELL

TRAJECTORIES_PER_STEP = 24
TRAJECTORIES_PER_CELL = TRAJECTORIES_PER_STEP * STEPS_PER_CELL
"""The most that a cell holds."""

DESCRIPTORS = ("shape", "hog", "hof", "mbh")
WORDS_PER_DESCRIPTOR = 1000
WORDS = len(DESCRIPTORS) * WORDS_PER_DESCRIPTOR
