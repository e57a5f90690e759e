"""Statistics of plain arrays: edge tests, permutations, similarity, reliability and clusters."""
