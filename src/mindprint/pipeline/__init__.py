"""Everything that is fitted on a training set, as one thing."""
