"""What every layer needs in order to run: its allocation, workers, signals and safe writing."""
