"""Tables, as people type and save them: participants, events, regions and plain numbers."""
