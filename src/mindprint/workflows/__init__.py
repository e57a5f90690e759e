"""Commands that make data rather than analyse it: `extract` with its report, and `fetch`."""
