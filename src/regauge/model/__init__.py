"""Normal mean-variance mixtures, their mixing laws, expectations and gauges."""
