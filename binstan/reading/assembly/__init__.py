"""A Layout to Records, and Records to Tables or Cells."""
