"""`validate`: whether one program is legal, and defined for every input."""
