"""Files to upright frames on the player's clock; pictures; clips."""
