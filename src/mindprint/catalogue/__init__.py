"""The models and features that can be asked for by name, and the pipelines that they make."""
