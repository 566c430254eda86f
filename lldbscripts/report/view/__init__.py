"""What a report says and in which order, as blocks that each renderer only has to draw."""
