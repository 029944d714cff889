"""Online EM for heavy-tailed, skewed returns."""
