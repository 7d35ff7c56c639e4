"""One module a model structure: Stan data in, named draws out."""
