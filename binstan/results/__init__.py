"""What a fit returns: summaries, derived quantities, checks and comparisons."""
