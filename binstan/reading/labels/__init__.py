"""Text to a Span."""
