"""What every layer shares: errors, options, names, text, and where files go."""
