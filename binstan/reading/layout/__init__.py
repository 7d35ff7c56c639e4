"""A Grid to the roles of its rows and columns."""
