"""Scans, as pipelines write them: finding the files, reading them, and saying whose they are."""
