"""A cohort becomes samples: rows of features, each from one person alone."""
